package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// piped is a running `stdio` or `bridge`.
type piped struct {
	t   *testing.T
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func (h *home) pipe(argv ...string) *piped {
	h.t.Helper()
	cmd, stderr := h.mcp(argv...), &transcript{}
	cmd.Stderr = stderr
	in, err := cmd.StdinPipe()
	must(h.t, err)
	out, err := cmd.StdoutPipe()
	must(h.t, err)
	must(h.t, cmd.Start())
	watchdog := time.AfterFunc(2*patience, func() { _ = cmd.Process.Kill() })
	h.t.Cleanup(func() {
		watchdog.Stop()
		(&daemon{cmd: cmd}).stop(syscall.SIGTERM)
		lacks(h.t, stderr.String(), "DATA RACE", "panic")
	})
	return &piped{h.t, cmd, in, bufio.NewReader(out)}
}

func (p *piped) send(line string) { fmt.Fprintln(p.in, line) }

// next fails on anything in stdout that is not a message.
func (p *piped) next() reply {
	p.t.Helper()
	line, err := p.out.ReadString('\n')
	must(p.t, err)
	return decode[reply](p.t, line)
}

func (p *piped) call(id int, tool string, a args) string {
	p.t.Helper()
	p.send(toolCall(id, tool, a))
	r := p.next()
	equal(p.t, string(r.ID), fmt.Sprint(id))
	return r.text()
}

func (d *daemon) bridge(token, pin string) *piped {
	return newHome(d.t, "MCP_AUTH_TOKEN="+token).pipe("bridge", d.base, "--pin", pin)
}

// bothPipes runs a test against `stdio`, and against a bridge to a daemon.
func bothPipes(t *testing.T, test func(*testing.T, *home, *piped)) {
	const limit = "MCP_MAX_REQUEST_BYTES=100K"
	t.Parallel()
	t.Run("stdio", func(t *testing.T) {
		h := newHome(t, limit)
		test(t, h, h.pipe("stdio"))
	})
	t.Run("bridge", func(t *testing.T) {
		d := start(t, limit)
		test(t, d.home, d.bridge(d.auth, d.pin()))
	})
}

func TestSlowCallsOnAPipeBlockNoOtherAndAreAnsweredAfterItsEnd(t *testing.T) {
	bothPipes(t, func(t *testing.T, h *home, p *piped) {
		for id := 10; id < 20; id++ {
			p.send(toolCall(id, "run_command", args{"command": "until [ -e go ]; do sleep 0.1; done; echo slow"}))
		}
		equal(t, p.call(1, "run_command", args{"command": "cat; echo quick"}), "exit_code=0\nquick\n")
		p.in.Close()
		h.write("go", "")
		for range 10 {
			equal(t, p.next().text(), "exit_code=0\nslow\n")
		}
		must(t, p.cmd.Wait())
	})
}

func TestProgressAndCancellingPassThroughAPipe(t *testing.T) {
	bothPipes(t, func(t *testing.T, h *home, p *piped) {
		p.send(message(1, "tools/call", args{"name": "run_command", "arguments": args{"command": sleeper}, "_meta": args{"progressToken": 1}}))
		equal(t, p.next().Method, "notifications/progress")
		p.send(cancelMessage(1))
		h.awaitDeath("pid")

		modern, _ := modernCall(2, "run_command", args{"command": "echo $$ > pid2; exec sleep 300", "wait": 300})
		p.send(modern)
		equal(t, h.alive("pid2"), true)
		p.send(cancelMessage(2))
		h.awaitDeath("pid2")
		p.in.Close()
		rest, _ := io.ReadAll(p.out)
		lacks(t, string(rest), `"id"`) // a cancelled request gets no reply
	})
}

func TestBadLinesOnAPipeGetErrorsAndItServesOn(t *testing.T) {
	bothPipes(t, func(t *testing.T, _ *home, p *piped) {
		p.send("\r\nnonsense")
		contains(t, p.next().text(), "not valid JSON")
		contains(t, p.call(1, "write_file", args{"path": "f", "content": strings.Repeat("x", 1<<20)}), "MCP_MAX_REQUEST_BYTES")
		equal(t, p.call(2, "run_command", args{"command": "true"}), "exit_code=0")
	})
}

func TestStdioBesideTheDaemonHasItsOwnSessionsAndEndsItsCommands(t *testing.T) {
	d := start(t)
	d.call("run_command", args{"command": "sleep 300", "wait": 0})
	p := d.pipe("stdio")
	equal(t, p.call(1, "list_sessions", nil), "count=0")
	p.call(2, "run_command", args{"command": sleeper, "wait": 0})
	equal(t, d.alive("pid"), true)
	p.in.Close()
	must(t, p.cmd.Wait())
	equal(t, fmt.Sprint(d.alive("pid"), len(d.sessions()), d.sessions()[0].Running), "false 2 true") // the daemon now lists its result too
}
