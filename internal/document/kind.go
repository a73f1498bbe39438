package document

import (
	"bytes"
	"encoding/binary"
	"io"
	"path/filepath"
	"strings"
)

// Kind is a kind of document, as a person would call it.
type Kind string

// The kinds that have text.
const (
	Word       Kind = "Word document"
	PowerPoint Kind = "PowerPoint presentation"
	Excel      Kind = "Excel workbook"
	PDF        Kind = "PDF document"
	ZIP        Kind = "ZIP archive"
)

const officeXML = "application/vnd.openxmlformats-officedocument."

// MIME is the kind's media type.
func (k Kind) MIME() string {
	return map[Kind]string{
		Word: officeXML + "wordprocessingml.document", PowerPoint: officeXML + "presentationml.presentation",
		Excel: officeXML + "spreadsheetml.sheet", PDF: "application/pdf", ZIP: "application/zip",
	}[k]
}

var extensions = map[string]Kind{
	".docx": Word, ".docm": Word, ".dotx": Word, ".doc": Word, ".pptx": PowerPoint, ".ppsx": PowerPoint, ".ppt": PowerPoint,
	".xlsx": Excel, ".xlsm": Excel, ".xlsb": Excel, ".xls": Excel, ".pdf": PDF, ".zip": ZIP,
}

// KindByName is the kind that a file's extension stands for, or "".
func KindByName(name string) Kind { return extensions[strings.ToLower(filepath.Ext(name))] }

// peek returns up to size bytes.
func peek(r io.ReaderAt, offset int64, size int) []byte {
	b := make([]byte, size)
	n, _ := r.ReadAt(b, offset)
	return b[:n]
}

// sniff gives PDF, or ZIP for an archive that may yet turn out to be a document.
func sniff(r io.ReaderAt) (Kind, error) {
	const oleHeader = 512
	switch head := peek(r, 0, oleHeader); {
	// Some web servers put a byte order mark or blank lines before a PDF.
	case bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff \t\r\n"), []byte("%PDF-")):
		return PDF, nil
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		return ZIP, nil
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		head = append(head, make([]byte, oleHeader)...)
		// An encrypted .docx is wrapped in the same container as an old .doc. The names in its directory tell them apart.
		sector, sectorBits := int64(binary.LittleEndian.Uint32(head[0x30:])), head[0x1e]&15
		names := bytes.ReplaceAll(peek(r, (sector+1)<<sectorBits, 4096), []byte{0}, nil)
		if bytes.Contains(names, []byte("Encrypt")) || bytes.Contains(names, []byte("DataSpaces")) {
			return "", ErrEncrypted
		}
		return "", ErrOldFormat
	}
	return "", ErrNotDocument
}

// IsPDF reports whether the content is that of a PDF.
func IsPDF(r io.ReaderAt) bool {
	kind, _ := sniff(r)
	return kind == PDF
}

// HEIFType gives the media type of a HEIC or AVIF image that starts with head, or "".
func HEIFType(head []byte) string {
	if len(head) < 12 || string(head[4:8]) != "ftyp" {
		return ""
	}
	// The first box lists the file's brands. Its size is its first four bytes.
	switch brands := string(head[8:max(12, min(len(head), int(head[3])))]); {
	case strings.Contains(brands, "avif"), strings.Contains(brands, "avis"):
		return "image/avif"
	case strings.Contains(brands, "hei"), strings.Contains(brands, "mif1"), strings.Contains(brands, "msf1"):
		return "image/heic"
	}
	return ""
}
