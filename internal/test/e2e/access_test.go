package e2e

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func (d *daemon) accepted() bool { return d.pingStatus() == 200 }

func TestATokenThatEndsStopsItsWaitAndLeavesItsCommand(t *testing.T) {
	d := start(t)
	for name, end := range map[string][]string{"guest": {"token", "revoke", "guest"}, "owner": {"token", "rotate"}} {
		client := d
		if name != "owner" {
			client = d.withNamedToken(name)
		}
		// In this revision, a client that hangs up kills its command.
		body, headers := modernCall(1, "run_command", args{"command": "echo $$ >" + name + "; echo secret; exec sleep 600", "wait": 300})
		answered := make(chan response)
		go func() { answered <- d.request("POST", "/mcp", body, append(headers, client.bearer())...) }()
		equal(t, d.alive(name), true)
		d.cli(0, end...)
		got := <-answered
		equal(t, got.status, 401)
		lacks(t, got.body, "secret")
		equal(t, d.alive(name), true)
	}
}

func TestATokenStopsWorkingWhenItExpires(t *testing.T) {
	d := start(t)
	lasting, brief := d.withNamedToken("lasting", "--expires", "8h"), d.withNamedToken("brief", "--expires", "1s")
	eventually(t, "the token has expired", func() bool { return !brief.accepted() })
	equal(t, lasting.accepted(), true)
}

func TestTokensAreRevokedAndRotatedOnAFullDisk(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.smallDisk(h.state(""))
	d := h.serve()
	leaving, staying := d.withNamedToken("leaving"), d.withNamedToken("staying")
	h.sh(`! cat /dev/zero >"$1" 2>/dev/null`, h.state("filler"))
	h.cli(0, "token", "revoke", "leaving")
	equal(t, leaving.accepted(), false)
	equal(t, staying.accepted(), true)
	listed, _ := h.cli(0, "token", "list")
	lacks(t, listed, "leaving")

	token, _ := h.cli(0, "token", "rotate")
	equal(t, d.accepted(), false)
	d.auth = strings.TrimSpace(token)
	equal(t, d.accepted(), true)
}

func TestADeletedStateFolderBringsBackNoTokenThatWasOverwritten(t *testing.T) {
	d := start(t)
	revoked := d.withNamedToken("revoked")
	equal(t, revoked.accepted(), true)
	// While the daemon is frozen, it cannot see the changes before the deletion.
	must(t, d.cmd.Process.Signal(syscall.SIGSTOP))
	const token = "a-token-of-the-owners-own"
	must(t, os.WriteFile(d.state("token"), []byte(token), 0o600))
	d.cli(0, "token", "revoke", "revoked")
	must(t, os.RemoveAll(d.state("")))
	must(t, d.cmd.Process.Signal(syscall.SIGCONT))

	equal(t, d.accepted(), false)
	equal(t, revoked.accepted(), false)
	d.auth = token
	equal(t, d.accepted(), true)
}

func TestADeletedStateFolderBringsBackNoFileThatWasReplaced(t *testing.T) {
	d := start(t)
	revoked := d.withNamedToken("revoked")
	equal(t, revoked.accepted(), true)
	d.stop(syscall.SIGTERM)
	d = d.serve("--port", d.port) // which holds both files open from its start
	must(t, d.cmd.Process.Signal(syscall.SIGSTOP))
	eventually(t, "the daemon is frozen", func() bool { return processState(d.cmd.Process.Pid) == "T" })
	d.cli(0, "token", "rotate")
	d.cli(0, "token", "add", "later")
	d.cli(0, "token", "revoke", "revoked")
	must(t, os.RemoveAll(d.state("")))
	must(t, d.cmd.Process.Signal(syscall.SIGCONT))

	equal(t, d.accepted(), false)
	equal(t, revoked.accepted(), false)
	d.auth = strings.TrimSpace(d.read(".local/state/termux-mcp/token"))
	equal(t, d.accepted(), true)
}

func TestAFolderTokenCannotReplaceTheProgram(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.sh(`mkdir -p apps/mcp; cp "$1" apps/mcp/termux-mcp`, program)
	h.program = []string{h.path("apps/mcp/termux-mcp")}
	_, warning := h.cli(0, "token", "add", "warned", "--folder", "apps")
	contains(t, warning, "can get a shell")
	client := h.serve().withNamedToken("apps", "--folder", "apps")
	client.call("write_file", args{"path": "mcp/notes", "content": "x"})
	client.fails("write_file", args{"path": "mcp/termux-mcp", "content": "x"}, "outside")
	client.fails("move_path", args{"source": "mcp/notes", "destination": "mcp/termux-mcp", "overwrite": true}, "outside")
	client.fails("move_path", args{"source": "mcp", "destination": "aside"})
	client.fails("delete_path", args{"path": "mcp", "recursive": true})
	h.cli(0, "version")
}

func TestEachClientHasItsOwnCurrentFolder(t *testing.T) {
	d := start(t)
	other := d.withNamedToken("other")
	d.write("a/f", "")
	d.write("b/f", "")
	d.call("terminal_cd", args{"path": "a"})
	equal(t, other.call("terminal_pwd", nil).Cwd, d.dir)
	other.call("terminal_cd", args{"path": "b"})
	d.call("terminal_delete", args{"path": "f"})
	equal(t, exists(d.path("a/f")), false)
	equal(t, exists(d.path("b/f")), true)
}

func TestACommandRunsInTheFolderThatWasJudged(t *testing.T) {
	d := start(t)
	d.sh("mkdir a b")
	var moving sync.WaitGroup
	done := make(chan struct{})
	for _, dir := range []string{"a", "b"} {
		moving.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					d.call("terminal_cd", args{"path": d.path(dir)})
				}
			}
		})
	}
	var ran []string
	for range 40 {
		// The long line keeps the guard busy between the judging and the run.
		ran = append(ran, strings.TrimSpace(d.call("terminal_execute", args{"command": "pwd" + strings.Repeat("; :", 500)}).Stdout))
	}
	close(done)
	moving.Wait()
	var judged []string
	for line := range strings.Lines(d.sh(`cat "$1"*`, d.state("audit.log"))) {
		if entry := decode[struct{ Tool, Path, Outcome string }](t, line); entry.Tool == "terminal_execute" && entry.Outcome == "started" {
			judged = append(judged, entry.Path)
		}
	}
	equal(t, strings.Join(judged, "\n"), strings.Join(ran, "\n"))
}

func TestAScriptIsToldThatItGetsTheResultOfAnEarlierRun(t *testing.T) {
	d := start(t)
	call := args{"command": "echo $$ >pid; until [ -e go ]; do sleep 0.02; done; echo A >f"}
	hangUp := d.background(toolCall(1, "run_command", call))
	equal(t, d.alive("pid"), true)
	hangUp()
	eventually(t, "the daemon has seen the script go", func() bool {
		return strings.Count(d.sh(`cat "$1"`, d.state("audit.log")), "\n") == 2
	})
	d.write("go", "")
	d.awaitDeath("pid")
	d.write("f", "B")

	contains(t, d.text("run_command", call), "exit_code=0", "nothing ran again")
	equal(t, d.read("f"), "B")
	lacks(t, d.text("run_command", call), "nothing ran again")
	equal(t, d.read("f"), "A\n")
}
