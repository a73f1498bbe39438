package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"
)

func TestAFileIsWrittenEditedAndRead(t *testing.T) {
	d := start(t, "MCP_UNDO_BYTES=0")
	equal(t, d.text("write_file", args{"path": "a b/x.txt", "content": ""}), fmt.Sprintf("path=%q bytes_written=0", d.path("a b/x.txt")))
	equal(t, d.text("read_file", args{"path": "a b/x.txt"}), "total_lines=0 size_bytes=0")
	d.call("write_file", args{"file_path": "$HOME/a b/x.txt", "content": "“one” \r\ntwo\r\n", "append": "true", "description": "x"})
	r := d.call("edit_file", args{"filePath": "~/a b/x.txt", "old_string": "two\n", "new_string": "$1\n2\n"})
	contains(t, r.Diff, "+++ ", "b/a b/x.txt", "-two\r\n+$1\r\n+2\r\n")
	equal(t, d.call("edit_file", edit("a b/x.txt", `"one"`, "1")).Fuzzy, true)
	equal(t, d.read("a b/x.txt"), "1 \r\n$1\r\n2\r\n")
	equal(t, d.text("read_file", args{"path": "a b/x.txt", "offset": "2", "limit": 1.0}),
		"start_line=2 end_line=2 total_lines=3 size_bytes=11 truncated=true next_offset=3\n2\t$1\r\n[more: read_file offset=3]")
}

func TestOddlySavedTextIsStillText(t *testing.T) {
	d := start(t)
	const log = "started the service\n\x00\x00\x00\x00started it again after the power cut\n"
	d.write("log", log)
	contains(t, d.call("read_file", args{"path": "log"}).Content, "2\t\x00\x00\x00\x00started it again")
	d.call("edit_file", edit("log", "again", "anew"))
	equal(t, d.read("log"), strings.Replace(log, "again", "anew", 1))
	d.write("mac", "one\rtwo\r")
	r := d.call("read_file", args{"path": "mac"})
	contains(t, r.Content+r.Note, "1\tone\rtwo\r", "lone CR")
}

func TestALongLineIsContinued(t *testing.T) {
	d := start(t, "MCP_READ_MAX_BYTES=1000")
	line := strings.Repeat("日本語", 1000)
	d.write("f", line)
	got := ""
	for r := (result{}); got == "" || r.NextByteOffset > 0; got += strings.TrimPrefix(r.Content, "1\t") {
		r = d.call("read_file", args{"path": "f", "byte_offset": r.NextByteOffset})
	}
	equal(t, got, line)
}

func TestImagesAreKnownByContent(t *testing.T) {
	d := start(t)
	var shot bytes.Buffer
	must(t, png.Encode(&shot, image.NewGray(image.Rect(0, 0, 1080, 2400))))
	d.write("shot.txt", shot.String())
	d.write("a.png", "text\n")
	d.write("broken.png", shot.String()[:100])
	d.write("blob", "\x00\x01\x02\x00")
	content := d.expect(false, "/mcp", "read_file", args{"path": "shot.txt"}).Result.Content
	size, kind, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(content[1].Data)))
	must(t, err)
	equal(t, fmt.Sprint("image/"+kind, size.Height), content[1].MimeType+"1568")
	equal(t, d.call("read_file", args{"path": "a.png"}).Content, "1\ttext\n")
	d.fails("read_file", args{"path": "broken.png"}, "broken.png")
	contains(t, d.text("read_file", args{"path": "blob"}), "size_bytes=4", "binary")
}
