package e2e

import (
	"strings"
	"syscall"
	"testing"
)

func edit(path, old, replacement string) args {
	return args{"path": path, "edits": []args{{"old_text": old, "new_text": replacement}}}
}

func TestBadFileCallsSayWhyAndChangeNothing(t *testing.T) {
	d := start(t)
	const text = "aaa\n\tindented\n"
	d.write("f", text)
	d.write("dir/g", "")
	must(t, syscall.Mkfifo(d.path("fifo"), 0o600))
	d.fails("write_file", args{"path": "f"}, "content is missing")
	d.fails("write_file", args{"path": "f", "content": nil}, "content is missing")
	d.fails("write_file", args{"path": args{"a": 1}, "content": "x"}, "path must be a string")
	d.fails("delete_path", args{"paths": []string{}}, "path is missing")
	d.fails("move_path", args{"destination": "dir"}, "source is missing")
	d.fails("edit_file", args{"edits": []args{{"old_text": "aaa", "new_text": "b"}}}, "path is missing", "edits[0]")
	d.fails("undo", args{"offset": -1}, "offset")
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

func TestADeleteThatCannotBeKeptMustBeMeant(t *testing.T) {
	d := start(t)
	for _, name := range []string{"a", "b"} {
		d.write(name, strings.Repeat("x", 1<<20))
	}
	d.write(".local/state/termux-mcp/undo/changes", "a file, where the journals belong")
	d.fails("delete_path", args{"path": "a"}, "permanent=true")
	d.call("delete_path", args{"path": "a", "permanent": true})
	contains(t, d.call("terminal_delete", args{"path": "b"}).Note, "undo")
	equal(t, exists(d.path("a")) || exists(d.path("b")), false)
}

func TestAFullDiskUnderTheTargetLeavesTheOldFile(t *testing.T) {
	d := start(t)
	d.smallDisk(d.path("disk"))
	d.write("disk/f", "old")
	big := strings.Repeat("x", 2<<20)
	d.fails("write_file", args{"path": "disk/f", "content": big}, "Free some space")
	const upload = `head -c 2000000 /dev/zero > big; curl -s -o /dev/null -w '%{http_code}' -H "$1" -T big "$2"`
	equal(t, d.sh(upload, d.bearer(), d.base+"/files"+d.path("disk/f")), "507")
	d.fails("move_path", args{"source": "big", "destination": "disk"}, "Free some space")
	equal(t, d.sh("ls -A disk; cat disk/f; wc -c < big"), "f\nold2000000\n")
}
