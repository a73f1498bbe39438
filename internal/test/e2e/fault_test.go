package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

func TestKillsWhileSpoolingLoseNoSession(t *testing.T) {
	d := start(t, "MCP_MAX_SESSIONS=3")
	random, all := rand.New(rand.NewPCG(8, 8)), seq(150_000)
	for i := range 15 {
		id := d.call("run_command", args{"command": "seq 150000", "wait": 0}).SessionID
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond) // the moment of the kill
		d.stop(syscall.SIGKILL)
		d = d.serveRound(i)
		lacks(t, d.output.String(), "warning")
		r := d.call("wait_session", args{"session_id": id})
		kept, _ := os.ReadFile(d.state("sessions/daemon-1/" + id + ".stdout")) // which is quicker than paging through it
		if r.exit() != 0 || r.StdoutTotalBytes != len(all) || string(kept) != all || t.Failed() {
			t.Fatalf("%d of %d bytes, exit %d, cut off %v", len(kept), len(all), r.exit(), r.CutOff)
		}
	}
	eventually(t, "only the ring's records and output are left", func() bool {
		left, _ := filepath.Glob(d.state("sessions/daemon-1/*.*"))
		return len(left) == 3*2
	})
}

// smallDisk mounts a tmpfs of 1 MiB.
func (h *home) smallDisk(dir string) {
	h.t.Helper()
	must(h.t, os.MkdirAll(dir, 0o700))
	if out, err := h.command("mount", "-t", "tmpfs", "-o", "size=1m,mode=700", "tmpfs", dir).CombinedOutput(); err != nil {
		testenv.Missing(h.t, "cannot mount a tmpfs: "+string(out))
	}
	h.t.Cleanup(func() { h.sh(`umount -l "$1"`, dir) })
}

func TestAFullStateFolderStopsNoWork(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.smallDisk(h.state(""))
	d := h.serve()
	all := seq(500_000)
	check := func() {
		r := d.run("seq 500000; exit 3")
		page := d.call("read_output", args{"session_id": r.SessionID, "offset": -(256 << 10), "length": 1 << 20})
		if r.exit() != 3 || !strings.HasPrefix(r.Stdout, "1\n2\n") || page.DroppedBytes == 0 || page.Data != all[len(all)-256<<10:] {
			t.Errorf("exit %d, %d dropped, a tail of %d", r.exit(), page.DroppedBytes, len(page.Data))
		}
	}
	check() // fills the disk half-way through
	d.sh(`rm -f "$1"/sessions/*/*.std*; ! cat /dev/zero > "$1/filler"`, d.state(""))
	d = d.killAndRestart()
	check()
	d.write("f", "old")
	d.call("edit_file", edit("f", "old", "new"))
	equal(t, d.read("f"), "new")
}

// The fixture was written by the first release and never changes; a new format gets one beside it.
// Its token and key guard nothing.
func TestAStateFolderOfTheFirstFormatOpensWhole(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	fixture, _ := filepath.Abs("testdata/state-1")
	must(t, os.CopyFS(h.state(""), os.DirFS(fixture)))
	d := h.serve()
	lacks(t, d.output.String(), "warning")
	equal(t, d.auth, "test-only-token-of-format-1")
	equal(t, d.pin(), "f373322c6a9165915db169d45d36e4ee0caae31cc5c6e4be003e44720f24c2cb")

	sessions := d.sessions()
	if len(sessions) != 3 {
		t.Fatalf("got %+v", sessions)
	}
	equal(t, fmt.Sprint(sessions[0].exit(), d.pages(sessions[0].SessionID, 1000)), fmt.Sprint(3, seq(3000)))
	equal(t, d.call("read_output", args{"session_id": sessions[0].SessionID, "stream": "stderr"}).Data, "bad\n")
	equal(t, d.pages(sessions[1].SessionID, 1000), "on a terminal\r\n")
	equal(t, fmt.Sprint(sessions[2].CutOff, d.pages(sessions[2].SessionID, 1000)), "trueso far\n")
	// The paths in the history are not this test's to write; fileops undoes a history of this format.
	equal(t, len(d.call("undo", nil).Changes), 3)
	log, _ := d.cli(0, "log")
	contains(t, log, "run_command [exit 3", "$ seq 3000", "edit_file [ok", "refused 401")
}
