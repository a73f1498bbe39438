package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func edit(path, old, replacement string) args {
	return args{"path": path, "edits": []args{{"old_text": old, "new_text": replacement}}}
}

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

func TestBadFileCallsSayWhyAndChangeNothing(t *testing.T) {
	d := start(t)
	const text = "aaa\n\tindented\n"
	d.write("f", text)
	d.write("dir/g", "")
	must(t, syscall.Mkfifo(d.path("fifo"), 0o600))
	d.fails("write_file", args{"path": "f"}, "content is missing")
	d.fails("write_file", args{"path": "f", "content": nil}, "content is missing")
	d.fails("write_file", args{"path": "f", "content": args{"a": 1}}, "content must be a string")
	d.fails("write_file", args{"path": "", "content": "x"}, "path is empty")
	d.fails("edit_file", args{"path": "f", "edits": []args{{"old_text": "aaa"}}}, "edits[0].new_text is missing")
	d.fails("edit_file", args{"path": "f", "edits": []args{}}, "edit")
	d.fails("edit_file", edit("f", "", "x"), "empty")
	d.fails("edit_file", edit("f", "aa", "b"), "replace_all")
	d.fails("edit_file", edit("f", d.call("read_file", args{"path": "f"}).Content, "x"), "line numbers")
	d.fails("read_file", args{"path": "missing"}, d.path("missing"), "list_dir")
	for _, path := range []string{"fifo", "/dev/zero", "dir"} {
		d.fails("read_file", args{"path": path}, path)
	}
	d.fails("copy_path", args{"source": "dir", "destination": "dir/inner"}, "itself")
	d.write("other/dir/g", "")
	d.fails("copy_path", args{"source": "dir", "destination": "other", "overwrite": true}, "never replaced", "another destination")
	d.fails("move_path", args{"source": "dir/g", "destination": "f"}, "overwrite=true")
	d.fails("delete_path", args{"path": "dir", "recursive": false}, "recursive=true")
	d.fails("search_files", args{"text": "(", "regex": true}, "(")
	d.fails("list_dir", args{"path": ""}, "path is empty")
	d.fails("undo", args{"change_id": "nope"}, "nope", "lists the changes")
	equal(t, d.read("f")+d.read("dir/g"), text)
}

func TestDotDotAfterALinkMeansWhatItDoesInAShell(t *testing.T) {
	d := start(t)
	d.write("real/inner/x", "")
	must(t, os.Symlink("real/inner", d.path("link")))
	equal(t, d.call("write_file", args{"path": "link/../f", "content": ""}).Path, d.path("real/f"))
	d.call("delete_path", args{"path": "link/"})
	equal(t, fmt.Sprint(exists(d.path("link")), exists(d.path("real/inner/x"))), "false true")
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

func TestFoldersAreListedAndSearched(t *testing.T) {
	d := start(t)
	d.write("p/.gitignore", "built\n")
	d.write("p/built", "needle\n")
	d.write("p/src/Main.go", "one\nneedle\nthree\n")
	d.call("write_file", args{"path": "p/src/Main.go", "content": "one\nneedle\nthree\n"})
	equal(t, len(d.call("search_files", args{"text": "needle"}).Matches), 1) // not the copy kept for undo
	d.write("p/two\nlines", "")
	contains(t, d.text("list_dir", args{"path": "p", "depth": 2}), "count=5\n", " src/Main.go\n", ` "two\nlines"`)
	equal(t, d.text("search_files", args{"path": "p", "text": "needle", "context": 1}), "count=1\n"+d.path("p/src/Main.go")+"\n1-one\n2:needle\n3-three\n")
	equal(t, d.call("search_files", args{"path": "p", "text": "needle", "all": true, "max_results": 1}).Capped, true)
	equal(t, d.call("search_files", args{"path": "p", "name": "main*"}).Matches[0].Path, d.path("p/src/Main.go"))
}

func TestASearchReplyIsBounded(t *testing.T) {
	d := start(t)
	d.write("f", strings.Repeat("needle"+strings.Repeat(".", 280)+"\n", 4900))
	if text := d.text("search_files", args{"path": "f", "text": "needle", "max_results": 5000}); len(text) > 1<<20 || !strings.Contains(text, "capped=true") {
		t.Errorf("%d bytes: %.100s", len(text), text)
	}
}

func TestUndoWorksAfterARestartAndFromAnotherProcess(t *testing.T) {
	d := start(t)
	d.write("dir/f", "old")
	edited := d.call("edit_file", edit("dir/f", "old", "new")).ChangeID
	d.call("copy_path", args{"source": "dir", "destination": "copy"})
	d.call("move_path", args{"source": "copy", "destination": "moved"})
	d.call("delete_path", args{"path": "moved"})
	d = d.killAndRestart()
	changes := d.call("undo", nil).Changes
	equal(t, len(changes), 4)
	contains(t, d.pipe("stdio").call(1, "undo", args{"path": "moved"}), "restored")
	equal(t, d.read("moved/f"), "new")

	d.write("dir/f", "by hand")
	d.fails("undo", args{"change_id": edited}, "force=true")
	forced := d.call("undo", args{"change_id": edited, "force": true}).ChangeID
	equal(t, d.read("dir/f"), "old")
	contains(t, d.text("undo", args{"change_id": edited}), "already")
	d.call("undo", args{"change_id": forced})
	equal(t, d.read("dir/f"), "by hand")
}

func TestADeleteTooLargeToKeepMustBeMeant(t *testing.T) {
	d := start(t, "MCP_UNDO_BYTES=64K")
	for _, name := range []string{"a", "b"} {
		d.write(name, strings.Repeat("x", 1<<20))
	}
	d.fails("delete_path", args{"path": "a"}, "permanent=true")
	d.call("delete_path", args{"path": "a", "permanent": true})
	contains(t, d.call("terminal_delete", args{"path": "b"}).Note, "undo")
	equal(t, exists(d.path("a")) || exists(d.path("b")), false)
}

// The refused commands are harmless even if they ran: the shell here only prints its arguments,
// and the file tools are aimed at a destination that cannot exist.
func TestTheGuardStandsBeforeCommandsAndFileTools(t *testing.T) {
	d := start(t, "MCP_SHELL=echo")
	d.fails("run_command", args{"command": "rm -rf *"}, "wipe-home", "ALLOW_DANGEROUS", "Nothing ran")
	d.fails("run_command", args{"command": "sh", "stdin": "reboot"}, "power")
	d.fails("terminal_execute", args{"command": "reboot"}, "power")
	d.fails("move_path", args{"source": "~", "destination": "/dev/null/x"}, "wipe-home")
	d.fails("delete_path", args{"path": "~", "recursive": false}, "wipe-home")
	equal(t, newHome(t, "MCP_SHELL=echo", "ALLOW_DANGEROUS=1").serve().run("reboot").Stdout, "-c reboot\n")
}

func TestFilesMoveWholeOverHTTP(t *testing.T) {
	d := start(t)
	testenv.Need(t, "curl")
	url := d.base + "/files" + d.dir
	d.sh(`head -c 3000000 /dev/urandom > source
		curl -fsS -H "$1" -T source "$2/new%20dir/a.html"
		cmp source "new dir/a.html"
		head -c 1000 source > resumed
		curl -fsS -H "$1" -C - -o resumed "$2/new%20dir/a.html"
		cmp source resumed`, d.bearer(), url)
	head := d.request("HEAD", "/files"+d.path("new%20dir/a.html"), "", d.bearer()).header
	equal(t, head.Get("Content-Type")+head.Get("Content-Disposition")+head.Get("X-Content-Type-Options"), "application/octet-streamattachment; filename=a.htmlnosniff")
	equal(t, d.request("PUT", "/files"+d.path("source"), "short", d.bearer()).status, 200)
	d.call("undo", args{"path": "source"})
	d.sh("cmp source resumed")
	contains(t, d.auditLog(), `"tool":"upload"`, `"tool":"download"`)
}

func TestABadTransferLeavesTheOldFile(t *testing.T) {
	d := start(t)
	testenv.Need(t, "curl")
	d.write("dir/f", "old")
	must(t, syscall.Mkfifo(d.path("fifo"), 0o600))
	for _, method := range []string{"GET", "PUT"} {
		for name, want := range map[string]int{"dir": 409, "fifo": 409, "dir/f/x": 409, "dir/../dir/f": 400} {
			equal(t, fmt.Sprint(method, name, d.request(method, "/files"+d.dir+"/"+name, "new", d.bearer()).status), fmt.Sprint(method, name, want))
		}
	}
	equal(t, d.request("GET", "/files"+d.path("missing"), "", d.bearer()).status, 404)
	equal(t, d.request("PUT", "/files"+d.path("dir/f"), "x", d.bearer(), "Content-Range: bytes 2-2/3").status, 400)
	d.sh(`! curl -sS -m 1 -X PUT -H "$1" -H 'Content-Length: 99' -d half "$2"`, d.bearer(), d.base+"/files"+d.path("dir/f"))
	eventually(t, "the upload has failed", func() bool { return strings.Count(d.auditLog(), `dir/f","outcome"`) == 4 })
	equal(t, d.sh("ls -A dir; cat dir/f"), "f\nold")
}
