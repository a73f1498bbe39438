package fileops

import (
	"bytes"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/document"
)

const unknownType = "application/octet-stream"

func describeBinary(t *textFile, name string) ReadResult {
	result := ReadResult{Size: t.size, Binary: true, MIME: mimeOf(t.head), TotalLines: -1}
	result.Image = slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp", "image/tiff"}, result.MIME)
	// Documents are archives or containers inside, whose first bytes do not tell which kind.
	if kind, ok := documentTypes[result.MIME+strings.ToLower(filepath.Ext(name))]; ok {
		result.MIME = kind
	}
	if result.MIME == unknownType {
		result.Note = strings.TrimPrefix(perhapsText(t.Decision), "; ")
	}
	return result
}

// perhapsText is a clause to add where a file that was taken for binary data may be text.
func perhapsText(d textenc.Decision) string {
	if d.Perhaps == "" {
		return ""
	}
	return "; it may be text without a byte order mark, which encoding=" + string(d.Perhaps) + " reads"
}

var documentTypes = map[string]string{
	"application/zip.docx":          document.Word.MIME(),
	"application/zip.xlsx":          document.Excel.MIME(),
	"application/zip.pptx":          document.PowerPoint.MIME(),
	"application/zip.odt":           "application/vnd.oasis.opendocument.text",
	"application/zip.ods":           "application/vnd.oasis.opendocument.spreadsheet",
	"application/zip.odp":           "application/vnd.oasis.opendocument.presentation",
	"application/zip.epub":          "application/epub+zip",
	"application/zip.xlsb":          "application/vnd.ms-excel.sheet.binary.macroEnabled.12",
	"application/x-ole-storage.doc": "application/msword",
	"application/x-ole-storage.xls": "application/vnd.ms-excel",
	"application/x-ole-storage.ppt": "application/vnd.ms-powerpoint",
}

// signatures are those that net/http does not know.
var signatures = []struct {
	at          int
	bytes, mime string
}{
	{0, "\x7fELF", "application/x-elf"},
	{0, "II*\x00", "image/tiff"},
	{0, "MM\x00*", "image/tiff"},
	{0, "\xd0\xcf\x11\xe0", "application/x-ole-storage"},
	{0, "7z\xbc\xaf", "application/x-7z-compressed"},
	{0, "\xfd7zXZ\x00", "application/x-xz"},
	{0, "\x28\xb5\x2f\xfd", "application/zstd"},
	{4, "1AY&SY", "application/x-bzip2"},
	{257, "ustar", "application/x-tar"},
	{0, "SQLite format 3\x00", "application/vnd.sqlite3"},
	{0, "\xff\xfe\x00\x00", "text/plain; charset=utf-32"},
	{0, "\x00\x00\xfe\xff", "text/plain; charset=utf-32"},
}

func mimeOf(head []byte) string {
	for _, s := range signatures {
		if bytes.HasPrefix(head[min(s.at, len(head)):], []byte(s.bytes)) {
			return s.mime
		}
	}
	if mime := document.HEIFType(head); mime != "" {
		return mime
	}
	mime := http.DetectContentType(head)
	// Two letters are too little to know a BMP by. The size of its second header is a small number.
	if strings.HasPrefix(mime, "text/") || mime == "image/bmp" && (len(head) < 18 || string(head[15:18]) != "\x00\x00\x00") {
		return unknownType
	}
	return mime
}
