package e2e

import (
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func (h *home) auditLog() string {
	log, _ := os.ReadFile(h.state("audit.log"))
	return string(log)
}

func TestTheLogShowsActionsButNoContentsInputOrToken(t *testing.T) {
	d := start(t)
	d.call("write_file", args{"path": "f", "content": "PRIVATE"})
	d.fails("edit_file", edit("f", "PRIVATe", "PRIVATE2"), "PRIVATE")
	d.call("run_command", args{"command": "cat f - # " + d.auth + "\x1b[2J\nexit 3", "stdin": "PRIVATE"})
	d.call("send_input", args{"session_id": d.open("echo ready; read x", "ready"), "text": "PRIVATE\n"})
	d.request("POST", "/mcp/PRIVATE", touch)
	stdout, _ := d.cli(0, "log")
	contains(t, stdout, "127.0.0.1 write_file [ok, ", "~/f", "edit_file [error", "[exit 3",
		`$ cat f - # ***\x1b[2J\nexit 3`, "send_input", "refused 401")
	lacks(t, d.auditLog()+stdout, "PRIVATE", d.auth, "\x1b")

	follower := d.pipe("log", "-f", "-n", "1")
	for _, want := range []string{"refused 401", "get_env"} {
		line, _ := follower.out.ReadString('\n')
		contains(t, line, want)
		d.call("get_env", nil)
	}
}

func TestAnUnwritableLogWarnsOnceAndStopsNoWork(t *testing.T) {
	d := start(t)
	must(t, os.Mkdir(d.state("audit.log"), 0o700))
	equal(t, d.run("true").exit()+d.run("true").exit(), 0)
	d.stop(syscall.SIGTERM)
	equal(t, strings.Count(d.output.String(), "audit log cannot be written"), 1)
}

func TestPromisedCommandsAndFlagsStay(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	help, _ := h.cli(0, "help")
	var offered []string
	for _, command := range regexp.MustCompile(`(?m)^  ([a-z]+) `).FindAllStringSubmatch(help, -1) {
		offered = append(offered, command[1])
		details, _ := h.cli(0, "help", command[1])
		for _, flag := range regexp.MustCompile(`(?m)^  (--?[a-z-]+) `).FindAllStringSubmatch(details, -1) {
			said, _ := h.mcp(command[1], flag[1]+"=1", "--help").CombinedOutput()
			lacks(t, string(said), "not defined")
			offered = append(offered, command[1]+" "+flag[1])
		}
	}
	testenv.Promised(t, "testdata/promised.txt", offered)
}

func TestATokenIsRevokedWhateverIsWrongWithTheSettings(t *testing.T) {
	d := start(t)
	guest := d.withNamedToken("guest")
	d.write(".config/termux-mcp/env", "MCP_WAIT=soon\n")
	d.cli(0, "token", "revoke", "guest")
	equal(t, guest.accepted(), false)
}

func TestGoingBackTakesNoChangeThatItsSummaryLacked(t *testing.T) {
	d := start(t)
	d.call("write_file", args{"path": "seen", "content": "x"})
	undo := d.pipe("undo", "--since", "1h")
	_, err := undo.out.ReadString('?')
	must(t, err)
	d.call("write_file", args{"path": "unseen", "content": "x"})
	_, err = io.WriteString(undo.in, "y\n")
	must(t, err)
	equal(t, undo.cmd.Wait() != nil, true)
	equal(t, d.read("seen")+d.read("unseen"), "xx")
}
