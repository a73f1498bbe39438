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

func TestLinesAreChosenAsOtherAgentsDo(t *testing.T) {
	d := start(t)
	d.write("f", seq(9))
	for want, a := range map[string]args{
		"2\t2\n3\t3\n": {"start_line": 2, "end_line": 3}, "1\t1\n": {"endLine": 1}, "4\t4\n": {"view_range": []int{4, 4}},
		"8\t8\n9\t9\n": {"view_range": "[8, -1]"}, "5\t5\n": {"start_line": 5, "limit": 1}, "9\t9\n": {"start_line": 9, "end_line": 99},
	} {
		a["path"] = "f"
		equal(t, d.call("read_file", a).Content, want)
	}
	d.fails("read_file", args{"path": "f", "start_line": 3, "end_line": 2}, "before the first")
	d.fails("read_file", args{"path": "f", "start_line": 3, "offset": 2}, "twice")
	d.fails("read_file", args{"path": "f", "view_range": []int{1}}, "view_range")
	list := d.request("POST", "/mcp", message(1, "tools/list", args{}), d.bearer())
	lacks(t, list.body, "view_range", "start_line")
}

func TestALongScreenshotIsReadInCrops(t *testing.T) {
	d := start(t)
	var shot bytes.Buffer
	must(t, png.Encode(&shot, image.NewGray(image.Rect(0, 0, 270, 4000))))
	d.write("shot.png", shot.String())
	d.write("text", "a\n")
	contains(t, d.text("read_file", args{"path": "shot.png"}), "height=1568", "270x4000", "crop")
	equal(t, d.text("read_file", args{"path": "shot.png", "crop": []int{0, 3000, 270, 1000}}),
		fmt.Sprintf("size_bytes=%d mime_type=image/png width=270 height=1000", shot.Len()))
	d.fails("read_file", args{"path": "shot.png", "crop": []int{0, 3500, 270, 1000}}, "crop", "270x4000")
	d.fails("read_file", args{"path": "shot.png", "crop": []int{-1, 0, 5, 5}}, "outside")
	d.fails("read_file", args{"path": "shot.png", "crop": []int{1, 2, 3}}, "four numbers")
	d.fails("read_file", args{"path": "text", "crop": []int{0, 0, 1, 1}}, "crop is for an image")
}

func TestFormatsThatCannotBeShownAreNamedWithACommand(t *testing.T) {
	d := start(t)
	for _, c := range []struct{ name, start, kind, command string }{
		{"e.xls", "\xd0\xcf\x11\xe0\x00", "Excel", "xls2csv"},
		{"g.log.gz", "\x1f\x8b\x08\x00", "gzip", "gzip -dc"},
		{"h", utf16Of("你好，世界\n"), "text", "encoding=utf-16le"},
	} {
		d.write(c.name, c.start)
		contains(t, d.call("read_file", args{"path": c.name}).Note, c.kind, c.command)
	}
	const odd = "it's $(a) b.tar.gz"
	d.write("inside", "")
	d.sh(`cd; tar -czf "$1" inside`, odd)
	_, command, _ := strings.Cut(d.call("read_file", args{"path": odd}).Note, "run: ")
	command, _, _ = strings.Cut(command, " (pkg install")
	equal(t, d.run(command).Stdout, "inside\n")
}

func utf16Of(text string) string {
	var data []byte
	for _, r := range text {
		data = append(data, byte(r), byte(r>>8))
	}
	return string(data)
}

func TestTheLegacyEncodingSettingReachesEveryTool(t *testing.T) {
	d := start(t, "MCP_LEGACY_ENCODING=GBK")
	d.write("f", "\xc4\xe3\xba\xc3\n")
	d.call("edit_file", edit("f", "好", "们好"))
	d.call("write_file", args{"path": "f", "content": "加\n", "append": true})
	equal(t, d.read("f"), "\xc4\xe3\xc3\xc7\xba\xc3\n\xbc\xd3\n")
	contains(t, d.text("read_file", args{"path": "f"}), "encoding=gbk", "1\t你们好\n2\t加\n", "MCP_LEGACY_ENCODING")
	contains(t, d.text("search_files", args{"text": "们"}), "你们好")
	contains(t, d.text("read_file", args{"path": "f", "encoding": "latin1"}), "ÄãÃÇ")
	d.fails("read_file", args{"path": "f", "encoding": "chinese-ish"}, "chinese-ish", "WHATWG")
}
