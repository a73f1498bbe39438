package e2e

import (
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func TestAHomeOfTheSecondFormatOpensWholeAndEveryChangeComesBack(t *testing.T) {
	t.Parallel()
	h := newHome(t, "MCP_TRASH_DAYS=3650")
	testenv.HomeOfFormat2(t, h.dir)
	d := h.serve()
	lacks(t, d.output.String(), "warning")
	equal(t, d.auth, "test-only-token-of-format-2")
	equal(t, d.pin()+"\n", h.read("tokens/pin"))

	as := func(name string) *daemon {
		client := *d
		client.auth = strings.TrimSpace(h.read("tokens/" + name))
		return &client
	}
	equal(t, len(as("guest").call("undo", nil).Changes), 1)
	as("guest").fails("read_file", args{"path": h.path("work/one")})
	contains(t, as("reader").text("read_file", args{"path": h.path("work/one")}), "1 one")
	as("reader").fails("write_file", args{"path": "new", "content": ""}, "read-only")

	output := map[string]string{}
	for _, s := range d.sessions() {
		output[s.Command] = d.pages(s.SessionID, 50_000)
	}
	equal(t, output["seq 3000; echo bad >&2; exit 3"], seq(3000))
	equal(t, output["sleep 0.2; echo unread; exit 4"], "unread\n")
	equal(t, output["echo on a terminal"], "on a terminal\r\n")
	log, _ := d.cli(0, "log", "-n", "200")
	contains(t, log, "seq 4000", "guest", "401")

	// Change 19 is an undo, and undoing it would redo change 18.
	for _, change := range d.call("undo", nil).Changes {
		if !strings.HasPrefix(change.ChangeID, "19-") {
			d.call("undo", args{"change_id": change.ChangeID})
		}
	}
	h.sh(`diff -r original/work work; diff -r -x '.termux-mcp-trash*' original/sdcard sdcard`)
}

func TestAHomeOfTheSecondFormatWithATrashOnAnotherDiskGoesBackInOneStep(t *testing.T) {
	t.Parallel()
	h := newHome(t, "MCP_TRASH_DAYS=3650")
	h.smallDisk(h.path("sdcard"))
	testenv.HomeOfFormat2(t, h.dir)
	h.sh(`mkdir now; cp -a work sdcard now`)
	out, _ := h.cli(0, "undo", "--since", "2020-01-01", "--yes")
	h.sh(`diff -r original/work work; diff -r -x '.termux-mcp-trash*' original/sdcard sdcard`)
	words := strings.Fields(out)
	h.cli(0, "undo", words[len(words)-1])
	h.sh(`diff -r now/work work; diff -r -x '.termux-mcp-trash*' now/sdcard sdcard`)
}
