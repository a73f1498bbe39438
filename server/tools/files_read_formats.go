package tools

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/quote"
)

// A viewer is a command that looks into a format that read_file cannot show. FILE stands for the file,
// and FRAME for an image that it writes.
type viewer struct{ mime, kind, command, termuxPackage string }

// viewers are matched by a part of the MIME type, the first that fits.
var viewers = []viewer{
	{"opendocument.text", "OpenDocument text", "pandoc -t plain FILE", "pandoc"},
	{"epub", "EPUB book", "pandoc -t plain FILE", "pandoc"},
	{"opendocument", "OpenDocument file", "unzip -p FILE content.xml", "unzip"},
	{"msword", "Word document in the old binary format", "catdoc FILE", "catdoc"},
	{"sheet.binary", "Excel workbook in the binary format", "unzip -l FILE", "unzip"},
	{"ms-excel", "Excel workbook in the old binary format", "xls2csv FILE", "catdoc"},
	{"ms-powerpoint", "PowerPoint presentation in the old binary format", "catppt FILE", "catdoc"},
	{"ole-storage", "Office document in the old binary format", "catdoc FILE", "catdoc"},
	{"application/zip", "ZIP archive", "unzip -l FILE", "unzip"},
	{"x-tar", "tar archive", "tar -tf FILE", "tar"},
	{"gzip", "gzip archive", "gzip -dc FILE", "gzip"},
	{"bzip2", "bzip2 archive", "bzip2 -dc FILE", "bzip2"},
	{"x-xz", "xz archive", "xz -dc FILE", "xz-utils"},
	{"zstd", "zstd archive", "zstd -dc FILE", "zstd"},
	{"7z", "7z archive", "7zz l FILE", "7zip"},
	{"x-rar", "RAR archive", "unrar l FILE", "unrar"},
	{"sqlite", "SQLite database", "sqlite3 -readonly FILE .schema", "sqlite"},
	{"utf-32", "UTF-32 text", "iconv -f UTF-32 -t UTF-8 FILE", "iconv"},
	{"video/", "video", "ffmpeg -y -i FILE -frames:v 1 FRAME", "ffmpeg"},
}

// binaryRemark names a file that cannot be shown, and a way to look into it that the caller has.
func (b *Box) binaryRemark(ctx context.Context, r fileops.ReadResult, file string) string {
	var v viewer
	has := b.toolsOf(clientOf(ctx))
	if i := slices.IndexFunc(viewers, func(v viewer) bool { return strings.Contains(r.MIME, v.mime) }); i >= 0 {
		v = viewers[i]
	}
	remark := extras{Note: "This is a binary file."}
	switch {
	case v.kind != "":
		remark.Note = "This is a binary file (" + v.kind + ")."
	case isImage(r):
		remark.Note = has.usable("This is an image. read_file shows it.")
	}
	if r.Note != "" {
		remark.note("%s.", strings.ToUpper(r.Note[:1])+r.Note[1:])
	} else if r.MIME == "application/octet-stream" {
		remark.note("If it is UTF-16 text, pass encoding=utf-16le.")
	}
	switch {
	case v.kind == "":
	case has.shell():
		// Spelled out, since read_file expands less than a shell does.
		v.command = strings.Replace(v.command, "FRAME", quote.Shell(filepath.Join(cmp.Or(b.Host.Tmp, os.TempDir()), "frame.jpg")), 1)
		remark.note("To read it, run: %s (pkg install %s)", v.commandFor(file), v.termuxPackage)
	default:
		remark.note("To read it, ask the user for a copy as text, an image, a PDF, .docx, .xlsx or .pptx.")
	}
	return remark.Note
}

func (v viewer) commandFor(file string) string {
	name := strings.ToLower(file)
	if strings.HasSuffix(v.command, "-dc FILE") && (strings.Contains(name, ".tar.") || strings.HasSuffix(name, ".tgz")) {
		v.command = "tar -tf FILE"
	}
	if quote.Terminal(file) != file { // Such a name would not survive being shown.
		return v.command
	}
	return strings.Replace(v.command, "FILE", quote.Shell(file), 1)
}

// isImage includes the formats that are converted first.
func isImage(r fileops.ReadResult) bool {
	return r.Image || r.MIME == "image/heic" || r.MIME == "image/avif"
}
