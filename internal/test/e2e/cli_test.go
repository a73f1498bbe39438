package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func (h *home) auditLog() string {
	log, _ := os.ReadFile(h.state("audit.log"))
	return string(log)
}

func TestABusyPortSaysWhatToDo(t *testing.T) {
	d := start(t)
	_, stderr := d.cli(1, "--port", d.port)
	contains(t, stderr, "in use by termux-mcp", "--port")
	_, stderr = newHome(t).cli(1, "--port", d.port)
	contains(t, stderr, "port "+d.port+" is in use", "MCP_PORT")
}

func TestStatusShowsTheRunningDaemon(t *testing.T) {
	d := start(t)
	id := d.call("run_command", args{"command": "sleep 300 # \x1b[2J", "wait": 0}).SessionID
	d.call("search_files", args{"text": "opens every file in the state folder", "all": true})
	stdout, _ := d.cli(0, "status")
	contains(t, stdout, d.base+"/mcp", "uptime", "1 running", id, `sleep 300 # \x1b[2J`)
	d.call("kill_session", args{"session_id": id})
	d.stop(syscall.SIGKILL)
	_, stderr := d.cli(1, "status")
	contains(t, stderr, "not running")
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

func TestATokenIsNeverSaidToBeGoneWhileItWorks(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	withToken := *h
	withToken.env = append(slices.Clone(h.env), "MCP_AUTH_TOKEN=0123456789abcdef")
	d := withToken.serve()
	_, stderr := h.cli(1, "token", "rotate")
	contains(t, stderr, "MCP_AUTH_TOKEN", "not rotated")

	named, _ := h.cli(0, "token", "add", "guest")
	h.write(".config/termux-mcp/env", "MCP_WAIT=soon\n")
	h.cli(0, "token", "revoke", "guest")
	equal(t, d.request("POST", "/mcp", touch, "X-API-Key: "+strings.TrimSpace(named)).status, 401)
}
