package e2e

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/base/quote"
)

// stubbornBuild ignores SIGTERM, and has a child that does too.
func stubbornBuild(pidFile string) args {
	return args{"command": "trap '' TERM; sleep 300 & echo $! >" + pidFile + "; wait", "wait": 0}
}

// withNamedToken is the daemon as a new client sees it.
func (d *daemon) withNamedToken(name string, flags ...string) *daemon {
	d.t.Helper()
	token, _ := d.cli(0, append([]string{"token", "add", name}, flags...)...)
	client := *d
	client.auth = strings.TrimSpace(token)
	return &client
}

func (d *daemon) pingStatus() int {
	d.t.Helper()
	return d.request("POST", "/mcp", message(1, "ping", args{}), d.bearer()).status
}

func TestANamedTokenIsShownInStatusAndLogUntilItIsRevoked(t *testing.T) {
	d := start(t)
	laptop := d.withNamedToken("laptop")
	id := laptop.call("run_command", args{"command": "echo $$ >pid; exec sleep 300", "wait": 0}).SessionID
	status, _ := d.cli(0, "status")
	log, _ := d.cli(0, "log")
	list, _ := d.cli(0, "token", "list")
	contains(t, status+log, "laptop $ echo", "laptop@127.0.0.1 run_command [running")
	lacks(t, list, "never")

	d.cli(0, "token", "revoke", "laptop")
	equal(t, laptop.pingStatus(), 401)
	equal(t, d.alive("pid"), true)
	d.cli(0, "kill", id)
	equal(t, d.alive("pid"), false)
	equal(t, d.finish(result{Running: true, SessionID: id}).Signal != "", true)
	_, stderr := d.cli(1, "kill", id)
	contains(t, stderr, "no running command")
}

func TestLockEndsEveryCommandAndHoldsAcrossRestarts(t *testing.T) {
	d := start(t)
	local := d.pipe("stdio")
	d.call("run_command", stubbornBuild("daemon.pid"))
	local.call(1, "run_command", stubbornBuild("stdio.pid"))
	equal(t, d.alive("daemon.pid") && d.alive("stdio.pid"), true)

	d.write(".config/termux-mcp/env", "a slip of the thumb")
	d.cli(0, "lock")
	equal(t, d.alive("daemon.pid") || d.alive("stdio.pid"), false)
	d.write(".config/termux-mcp/env", "")
	contains(t, local.call(2, "run_command", args{"command": "touch ran"}), "locked")

	d = d.killAndRestart()
	d.fails("run_command", args{"command": "touch ran"}, "locked")
	d.fails("read_file", args{"path": "daemon.pid"}, "locked")
	contains(t, d.request("PUT", "/files"+d.path("ran"), "x", d.bearer()).body, "locked")
	equal(t, exists(d.path("ran")), false)
	status, _ := d.cli(0, "status")
	contains(t, status, "LOCKED")

	d.cli(0, "unlock")
	equal(t, d.run("echo again").Stdout, "again\n")
	contains(t, local.call(3, "run_command", args{"command": "echo again"}), "again")
}

func TestTheOwnerEndsWhatAKilledDaemonHasLeft(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"lock", "stop", "kill", "SIGINT", "SIGTERM"} {
		t.Run(way, func(t *testing.T) {
			d := start(t)
			id := d.call("run_command", args{"command": "sleep 300 & echo $! >pid; wait", "wait": 0}).SessionID
			d.alive("pid") // waits until it has begun
			d.stop(syscall.SIGKILL)
			equal(t, d.alive("pid"), true)
			status, _ := d.cli(1, "status")
			contains(t, status, id)
			switch way {
			case "SIGINT":
				d.serve().stop(syscall.SIGINT)
			case "SIGTERM":
				d.serve().stop(syscall.SIGTERM)
			case "kill":
				d.cli(0, way, id)
			default:
				d.cli(0, way)
			}
			equal(t, d.alive("pid"), false)
		})
	}
}

func TestADeletedStateFolderComesBackAsItWasLast(t *testing.T) {
	d := start(t)
	pin, kept, revoked := d.pin(), d.withNamedToken("kept"), d.withNamedToken("revoked")
	equal(t, revoked.pingStatus(), 200)
	id := d.call("run_command", args{"command": "until [ -e go ]; do sleep 0.1; done; echo done", "wait": 0}).SessionID
	// No request comes between these changes and the deletion.
	d.cli(0, "token", "revoke", "revoked")
	token, _ := d.cli(0, "token", "rotate")
	d.auth = strings.TrimSpace(token)
	d.cli(0, "token", "list")
	must(t, os.RemoveAll(d.state("")))

	equal(t, [3]int{d.pingStatus(), kept.pingStatus(), revoked.pingStatus()}, [3]int{200, 200, 401})
	equal(t, d.pin(), pin)
	status, _ := d.cli(0, "status")
	contains(t, status, id)
	d.write("go", "")
	equal(t, d.finish(result{Running: true, SessionID: id}).Stdout, "done\n")

	d.cli(0, "lock")
	must(t, os.RemoveAll(d.state("")))
	eventually(t, "the folder is back unasked", func() bool { return exists(d.state("format")) })
	d.fails("run_command", args{"command": "true"}, "locked")
	again, _ := d.cli(0, "token")
	equal(t, again, token)
}

func TestATokenFileDeletedAloneIsReplaced(t *testing.T) {
	d := start(t)
	must(t, os.Remove(d.state("token")))
	equal(t, d.pingStatus(), 401)
}

// Package instance tests the rest of the notification, without the wait.
func TestTheNotificationsButtonLocksWithTheDaemonDead(t *testing.T) {
	t.Parallel()
	h, phone := onPhone(t)
	h.env = append(h.env, "MCP_STATE_DIR=it's elsewhere", "MCP_AUTH_TOKEN=0123456789abcdef")
	d := h.serve()
	d.auth = "0123456789abcdef"
	d.run("true")
	equal(t, len(phone.Calls()), 0)
	id := d.call("run_command", args{"command": "echo $$ >pid; exec sleep 300", "wait": 0}).SessionID
	// The next daemon goes by the stored start, which spares the wait until a command counts as long.
	record := "it's elsewhere/sessions/daemon-1/" + id + ".json"
	h.write(record, regexp.MustCompile(`"started":"\d{4}`).ReplaceAllString(h.read(record), `"started":"2020`))
	d = d.killAndRestart()
	var action string
	eventually(t, "the notification shows the command", func() bool {
		shown := phone.Notifications()["termux-mcp-daemon-1"]
		action = shown.Action
		return strings.Contains(shown.Text, "sleep 300")
	})
	d.stop(syscall.SIGKILL)
	// The button's shell has only Termux's own variables, and starts anywhere.
	h.sh("unset MCP_STATE_DIR; cd /; " + strings.Replace(action, programOf(t), program, 1))
	equal(t, exists(h.path("it's elsewhere/locked")), true)
	equal(t, d.alive("pid"), false)
	eventually(t, "the notification is gone", func() bool { return len(phone.Notifications()) == 0 })
}

// programOf is the path by which the daemon knows itself. Under that name, this binary would run the tests.
func programOf(t *testing.T) string {
	self, err := os.Executable()
	must(t, err)
	return quote.Shell(self)
}

func TestASettingsFileLinkedIntoAClientsFolderStaysClosed(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.write("dotfiles/env", "# PRIVATE\n")
	h.write("dotfiles/vimrc", "set number\n")
	h.sh("mkdir -p .config/termux-mcp; ln -s ~/dotfiles/env .config/termux-mcp/env")
	d := h.serve()
	token, _ := d.cli(0, "token", "add", "dotfiles", "--folder", "dotfiles")
	d.auth = strings.TrimSpace(token)
	contains(t, d.text("read_file", args{"path": d.path("dotfiles/vimrc")}), "set number")
	d.fails("read_file", args{"path": d.path("dotfiles/env")})
}
