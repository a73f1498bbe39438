package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// changeReply is what the tools that change files add to result.
type changeReply struct {
	Count, Files  int
	ChangeID      string `json:"change_id"`
	ReplacedBytes *int   `json:"replaced_bytes"`
	NextOffset    int    `json:"next_offset"`
	Diff, Note    string
	Changes       []struct{ Op, Path, Client string }
}

func (d *daemon) change(tool string, a args) changeReply {
	d.t.Helper()
	return decode[changeReply](d.t, d.expect(false, "/mcp?replies=json", tool, a).text())
}

func TestThreeHundredPhotosGoAndComeBackInTwoCalls(t *testing.T) {
	for _, place := range []string{"home", "shared storage"} {
		t.Run(place, func(t *testing.T) {
			d := start(t)
			if place != "home" {
				must(t, os.Symlink(testenv.SharedStorage(t), d.path("sd")))
			}
			count := 300
			if testing.Short() {
				count = 20
			}
			edited := d.call("write_file", args{"path": "notes", "content": "x"}).ChangeID
			var paths []string
			for i := range count {
				paths = append(paths, fmt.Sprintf("sd/DCIM/Camera/IMG_%04d.jpg", i))
				d.write(paths[i], paths[i])
				must(t, os.Truncate(d.path(paths[i]), 3_000_000))
			}
			const listing = "cd sd/DCIM/Camera; wc -c *; head -c 27 *"
			before := d.sh(listing)

			d.fails("delete_path", args{"paths": append(paths[:count:count], "~")}, "guard")
			d.fails("delete_path", args{"paths": append(paths[:count:count], "sd/none.jpg")}, "none.jpg")
			deleted := d.change("delete_path", args{"paths": paths})
			equal(t, deleted.Count, count)
			contains(t, deleted.Note, "frees no space")
			equal(t, d.sh("ls -A sd/DCIM/Camera"), "")
			lacks(t, d.text("search_files", args{"path": "sd/", "name": "*.jpg", "all": true}), "IMG_")

			d = d.killAndRestart()
			equal(t, d.change("undo", args{"change_id": deleted.ChangeID}).Count, count)
			equal(t, d.sh(listing), before)
			equal(t, d.sh("ls -A sd/"), "DCIM\n")
			d.call("undo", args{"change_id": edited})
		})
	}
}

func TestGroupsThroughTheTools(t *testing.T) {
	d := start(t)
	d.write("src/a.txt", "old a\n")
	d.write("b.txt", "old b\n")
	edited := d.change("edit_file", args{"path": "b.txt", "edits": []args{
		{"old_text": "old", "new_text": "new"}, {"old_text": "old", "new_text": "new", "path": "src/a.txt"},
	}})
	equal(t, edited.Files, 2)
	contains(t, edited.Diff, "--- a/b.txt", "+++ b/src/a.txt")
	equal(t, d.change("copy_path", args{"sources": []string{"src", "b.txt"}, "destination": "copies"}).Count, 2)
	equal(t, d.change("move_path", args{"sources": []string{"copies/src/a.txt"}, "destination": "moved"}).Count, 1)
	equal(t, d.read("moved/a.txt")+d.read("copies/b.txt"), "new a\nnew b\n")
	d.call("undo", args{"path": "src/a.txt"})
	equal(t, d.read("src/a.txt")+d.read("b.txt"), "old a\nold b\n")

	d.write("b.txt", "by hand")
	written := d.change("write_file", args{"path": "b.txt", "content": "mine"})
	equal(t, *written.ReplacedBytes, len("by hand"))
	contains(t, written.Note, "changed since")
	equal(t, d.change("write_file", args{"path": "new", "content": ""}).ReplacedBytes, nil)
}

func TestTheListOfChangesPagesAndNamesTheClient(t *testing.T) {
	d := start(t)
	token, _ := d.cli(0, "token", "add", "laptop")
	d.auth = strings.TrimSpace(token)
	for i := range 52 {
		d.call("write_file", args{"path": fmt.Sprint(i), "content": ""})
	}
	first := d.change("undo", nil)
	equal(t, first.Changes[0].Client, "laptop")
	rest := d.change("undo", args{"offset": first.NextOffset})
	equal(t, len(first.Changes)+len(rest.Changes), 52)
	equal(t, rest.Changes[1].Path, d.path("0"))
	equal(t, rest.NextOffset, 0)
}

func TestTheOwnerGetsFilesBackWithoutADaemon(t *testing.T) {
	d := start(t)
	d.write("a\x1b[2J", "first")
	d.write("b", "second")
	d.write("c", "third")
	group := d.call("delete_path", args{"paths": []string{"a\x1b[2J", "b"}}).ChangeID
	single := d.call("delete_path", args{"path": "c"}).ChangeID
	d.stop(os.Kill)
	run := func(want int, args ...string) string {
		t.Helper()
		stdout, stderr := d.cli(want, args...)
		lacks(t, stdout+stderr, "\x1b")
		return stdout + stderr
	}
	contains(t, run(0, "undo"), group, "delete", "(and 1 more)", single)
	contains(t, run(0, "trash"), group, single, "until", "in all")

	d.write("b", "newer")
	contains(t, run(1, "undo", group), d.path("b"), "--force")
	contains(t, run(0, "undo", "b", "--force"), "restored", "To redo it")
	equal(t, d.read("a\x1b[2J")+d.read("b"), "firstsecond")
	contains(t, run(0, "undo", group), "already")

	contains(t, run(0, "trash", "empty"), "Emptied")
	contains(t, run(0, "trash"), "is empty")
	contains(t, run(1, "undo", single), "dropped")
	contains(t, run(2, "trash", "everything"), "everything")
	contains(t, run(0, "log"), "undo", "trash")
}
