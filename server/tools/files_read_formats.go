package tools

import (
	"fmt"
	"strings"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/quote"
)

// A converter makes a binary format readable. In its command, FILE stands for the file.
type converter struct{ mime, kind, command, termuxPackage string }

const toJPEG = `magick FILE "${TMPDIR:-/tmp}/view.jpg"`

// converters are matched by a part of the MIME type, the first that fits.
var converters = []converter{
	{"image/heic", "HEIC image", toJPEG, "imagemagick"},
	{"image/avif", "AVIF image", toJPEG, "imagemagick"},
	{"application/pdf", "PDF document", "pdftotext -layout FILE -", "poppler"},
	{"wordprocessingml", "Word document", "pandoc -t plain FILE", "pandoc"},
	{"opendocument.text", "OpenDocument text", "pandoc -t plain FILE", "pandoc"},
	{"epub", "EPUB book", "pandoc -t plain FILE", "pandoc"},
	{"spreadsheetml", "Excel workbook", "unzip -p FILE xl/sharedStrings.xml 'xl/worksheets/*.xml'", "unzip"},
	{"presentationml", "PowerPoint presentation", "unzip -p FILE 'ppt/slides/*.xml'", "unzip"},
	{"opendocument", "OpenDocument file", "unzip -p FILE content.xml", "unzip"},
	{"msword", "Word document", "catdoc FILE", "catdoc"},
	{"ms-excel", "Excel workbook", "xls2csv FILE", "catdoc"},
	{"ms-powerpoint", "PowerPoint presentation", "catppt FILE", "catdoc"},
	{"ole-storage", "Office document", "catdoc FILE", "catdoc"},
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
	{"video/", "video", `ffmpeg -y -i FILE -frames:v 1 "${TMPDIR:-/tmp}/view.jpg"`, "ffmpeg"},
}

// binaryRemark names a file that cannot be shown, and a way to look into it.
func binaryRemark(r fileops.ReadResult, file string) string {
	for _, c := range converters {
		if !strings.Contains(r.MIME, c.mime) {
			continue
		}
		name := strings.ToLower(file)
		if strings.HasSuffix(c.command, "-dc FILE") && (strings.Contains(name, ".tar.") || strings.HasSuffix(name, ".tgz")) {
			c.command = "tar -tf FILE"
		}
		if quote.Terminal(file) == file { // Any other name would not survive being shown.
			c.command = strings.Replace(c.command, "FILE", quote.Shell(file), 1)
		}
		return fmt.Sprintf("This is a binary file (%s). To read it, run: %s (pkg install %s)", c.kind, c.command, c.termuxPackage)
	}
	if r.Note != "" {
		return "This seems to be a binary file, but " + r.Note + "."
	}
	remark := "This is a binary file. Inspect it with a command, or download it with GET /files/ABSOLUTE/PATH."
	if r.MIME == "application/octet-stream" {
		remark += " If it is UTF-16 text, pass encoding=utf-16le."
	}
	return remark
}
