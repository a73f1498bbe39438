package e2e

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// newImpostor is a server with a certificate of its own, which must never get a request.
func newImpostor(t *testing.T) *httptest.Server {
	impostor := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the impostor got a request")
	}))
	impostor.Config.ErrorLog = log.New(io.Discard, "", 0)
	impostor.StartTLS()
	t.Cleanup(impostor.Close)
	return impostor
}

func TestTheBridgeSendsNothingToTheWrongCertificate(t *testing.T) {
	t.Parallel()
	impostor := newImpostor(t)
	h := newHome(t, "MCP_AUTH_TOKEN=0123456789abcdef")
	contains(t, h.pipe("bridge", impostor.URL, "--pin", strings.Repeat("AB", 32)).call(1, "get_env", nil), "Error: ", "token was not sent")
	contains(t, h.pipe("bridge", impostor.URL).call(1, "get_env", nil), "--pin")
	for _, pin := range []string{"", "abc"} {
		h.cli(2, "bridge", impostor.URL, "--pin", pin)
	}
}

func TestTheBridgeOutlivesTheDaemonAndNamesAWrongToken(t *testing.T) {
	d := start(t)
	contains(t, d.bridge("0123456789abcdef", d.pin()).call(1, "get_env", nil), "refused the token", "MCP_AUTH_TOKEN")
	p := d.bridge(d.auth, d.pin())
	d.stop(syscall.SIGTERM)
	contains(t, p.call(1, "get_env", nil), "cannot reach", "nothing ran")
	d.serve("--port", d.port)
	equal(t, p.call(2, "run_command", args{"command": "true"}), "exit_code=0")
}

func TestTheBridgeNeverSendsACallTwice(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		c, _, _ := http.NewResponseController(w).Hijack()
		_ = c.(*net.TCPConn).SetLinger(0)
		c.Close()
	}))
	defer flaky.Close()
	contains(t, newHome(t).pipe("bridge", flaky.URL).call(1, "run_command", args{"command": "true"}), "may have run", "list_sessions")
	equal(t, calls.Load(), 1)
}

// eachRevision gives a test a call of sleeper, with the id 1, in the old style and in that of 2026-07-28.
func eachRevision(t *testing.T, test func(t *testing.T, call string)) {
	t.Parallel()
	sleep := args{"command": sleeper, "wait": 300}
	modern, _ := modernCall(1, "run_command", sleep)
	t.Run("legacy", func(t *testing.T) { test(t, toolCall(1, "run_command", sleep)) })
	t.Run("modern", func(t *testing.T) { test(t, modern) })
}

func TestTheBridgePassesACancellationOnBeforeItObeysSIGTERM(t *testing.T) {
	eachRevision(t, func(t *testing.T, call string) {
		d := start(t)
		p := d.bridge(d.auth, d.pin())
		p.send(call)
		equal(t, d.alive("pid"), true)
		p.send(cancelMessage(1))
		must(t, p.cmd.Process.Signal(syscall.SIGTERM))
		must(t, p.cmd.Wait())
		d.awaitDeath("pid")
	})
}

func TestABridgeThatDiesKillsNoCommand(t *testing.T) {
	eachRevision(t, func(t *testing.T, call string) {
		d := start(t)
		p := d.bridge(d.auth, d.pin())
		p.send(call)
		equal(t, d.alive("pid"), true)
		must(t, p.cmd.Process.Kill())
		eventually(t, "the drop is logged", func() bool { return strings.Contains(d.auditLog(), "connection lost") })
		equal(t, d.call("wait_session", args{"session_id": d.sessions()[0].SessionID, "wait": 0.5}).Running, true)
	})
}

func TestAMalformedMessageGetsTheSameErrorThroughTheBridgeAsOverStdio(t *testing.T) {
	d := start(t)
	direct, bridged := newHome(t).pipe("stdio"), d.bridge(d.auth, d.pin())
	for _, line := range []string{
		`{"jsonrpc":"2.0","id":1}`,
		`{"jsonrpc":"2.0","id":1,"method":5}`,
		`{"jsonrpc":"1.0","id":1,"method":"ping"}`,
		`{"id":1,"method":"ping"}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":[]}`,
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":"x"}`,
		`{"jsonrpc":"2.0","id":1,"method":"no/such"}`,
		`{"hello":"world"}`,
	} {
		var codes [2]string
		for i, p := range []*piped{direct, bridged} {
			p.send(line)
			answer, err := p.out.ReadString('\n')
			must(t, err)
			contains(t, answer, `"error"`)
			codes[i] = fmt.Sprint(line, decode[struct{ Error struct{ Code int } }](t, answer))
		}
		equal(t, codes[1], codes[0])
	}
}
