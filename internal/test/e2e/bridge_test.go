package e2e

import (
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

func TestTheBridgeSendsNothingToTheWrongCertificate(t *testing.T) {
	t.Parallel()
	impostor := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the impostor got a request") }))
	impostor.Config.ErrorLog = log.New(io.Discard, "", 0)
	impostor.StartTLS()
	defer impostor.Close()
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
