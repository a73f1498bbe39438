package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

// The fixture was written by the first version with this format, and never changes.
func TestSessionsOfTheSecondFormatOpenWhole(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	fixture, _ := filepath.Abs("testdata/state-2")
	must(t, os.CopyFS(h.state(""), os.DirFS(fixture)))
	d := h.serve()
	lacks(t, d.output.String(), "warning")
	equal(t, d.auth, "test-only-token-of-format-2")
	const read, unread, endedUnwatched = "aa3d8d8n", "a1m63wss", "dxn42rwq"
	contains(t, d.text("wait_session", args{"session_id": read}), "exit_code=0", "earlier replies")
	equal(t, d.pages(read, 100), "\x1b[1mread\n")
	equal(t, d.text("wait_session", args{"session_id": unread}), "exit_code=3 session_id="+unread+"\nunread\n")
	contains(t, d.text("wait_session", args{"session_id": endedUnwatched}), "exit_code=5", "so far", "may be cut off")
	log, _ := d.cli(0, "log")
	contains(t, log, "[exit 3", "$ echo unread")
}

func TestFiftyColouredWordsEvictNoUnreadJob(t *testing.T) {
	d := start(t, "MCP_MAX_SESSIONS=5")
	id := d.job("echo built; exit 3")
	eventually(t, "the job has ended", func() bool { return !d.sessions()[0].Running })
	colour := func(times int) {
		for range times {
			d.run(`printf '\033[32mok\033[0m'`)
		}
	}
	colour(50)
	equal(t, d.text("wait_session", args{"session_id": id}), "exit_code=3 session_id="+id+"\nbuilt\n")
	colour(5)
	d.fails("wait_session", args{"session_id": id}, "evicted")
}

func TestTheResultsOfAStdioClientThatDiedAreKeptForTheNext(t *testing.T) {
	t.Parallel()
	h := newHome(t, "MCP_MAX_SESSIONS=2")
	cmd := h.mcp("stdio")
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	fmt.Fprintln(in, toolCall(1, "run_command", args{"command": untilGo + `printf '\033[1mdone'; exit 9`}))
	equal(t, h.alive("pid"), true)
	out.Close()
	h.write("go", "")
	h.awaitDeath("pid")
	in.Close()
	_ = cmd.Wait() // it may report the broken pipe

	p := h.pipe("stdio")
	for range 3 {
		p.call(1, "run_command", args{"command": "seq 9999"})
	}
	id := regexp.MustCompile(`session_id=(\w+)`).FindStringSubmatch(p.call(2, "list_sessions", nil))[1]
	equal(t, p.call(3, "wait_session", args{"session_id": id}), "exit_code=9 session_id="+id+"\ndone")
}

func TestALinkCutAtAnyMomentAroundACommandsEndLosesNoResult(t *testing.T) {
	slow(t)
	t.Parallel()
	h, curl := newHome(t), testenv.Need(t, "curl")
	phone, laptop := twoHosts(h)
	h.below(phone...)
	d := h.serve("--host", "0.0.0.0", "--port", "8088")
	const url = "http://192.0.2.1:8088/mcp?replies=json"
	request := func(tool string, a args) []string {
		return slices.Concat(laptop, []string{curl, "-sS", "-H", d.bearer(), "-d", toolCall(1, tool, a), url})
	}
	call := func(tool string, a args) result {
		return decode[result](t, decode[reply](t, h.sh(`"$@"`, request(tool, a)...)).text())
	}
	random, lost := rand.New(rand.NewPCG(20, 20)), 0
	for i := range 20 {
		command := fmt.Sprintf("echo %d >> runs; echo $$ > pid%[1]d; sleep 0.15; echo result %[1]d; exit %[1]d", i)
		client, answer := h.command(request("run_command", args{"command": command})...), &transcript{}
		client.Stdout = answer
		must(t, client.Start())
		eventually(t, "the command runs", func() bool { return exists(h.path(fmt.Sprint("pid", i))) })
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		// The laptop goes deaf and mute without losing its carrier, and its client gives up.
		h.sh(`"$@" ip route add blackhole 192.0.2.1/32; "$@" ip address delete 192.0.2.2/24 dev wlan0`, laptop...)
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		(&daemon{cmd: client}).stop(syscall.SIGKILL)
		h.sh(`"$@" ip address add 192.0.2.2/24 dev wlan0; "$@" ip route delete blackhole 192.0.2.1/32`, laptop...)
		if answer.String() == "" {
			lost++
		}

		listed := call("list_sessions", nil).Sessions
		if len(listed) == 0 || listed[len(listed)-1].Command != command {
			t.Fatalf("moment %d: listed %+v", i, listed)
		}
		id := args{"session_id": listed[len(listed)-1].SessionID}
		equal(t, fmt.Sprint(call("wait_session", id).exit(), call("read_output", id).Data), fmt.Sprintf("%dresult %[1]d\n", i))
	}
	equal(t, h.read("runs"), "0\n"+seq(19))
	if lost == 0 {
		t.Error("every reply arrived, so nothing was shown")
	}
}
