package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

// gated is a command that says its pid, waits for the file `go`, and then leaves a line in `ran`.
const gated = "echo $$ > pid; until [ -e go ]; do sleep 0.05; done; echo x >> ran; echo done"

// dialAndSend makes a request by hand, so that the test decides how its connection ends.
func (d *daemon) dialAndSend(body string, headers ...string) *net.TCPConn {
	d.t.Helper()
	return d.dialAndSendTo("/mcp", body, headers...)
}

func (d *daemon) dialAndSendTo(path, body string, headers ...string) *net.TCPConn {
	d.t.Helper()
	c, err := net.Dial("tcp", "127.0.0.1:"+d.port)
	must(d.t, err)
	d.t.Cleanup(func() { c.Close() })
	must(d.t, c.SetDeadline(time.Now().Add(patience)))
	head := strings.Join(append(headers, d.bearer(), "Host: localhost", "Connection: close"), "\r\n")
	_, err = fmt.Fprintf(c, "POST %s HTTP/1.1\r\n%s\r\nContent-Length: %d\r\n\r\n%s", path, head, len(body), body)
	must(d.t, err)
	return c.(*net.TCPConn)
}

// resetAndAwaitLog breaks a connection as a failing link does, and waits until the daemon has noticed.
func (d *daemon) resetAndAwaitLog(c *net.TCPConn) {
	d.t.Helper()
	must(d.t, c.SetLinger(0))
	c.Close()
	eventually(d.t, "the drop is logged", func() bool { return strings.Contains(d.auditLog(), "connection lost") })
}

func readAll(t *testing.T, r io.Reader) string {
	t.Helper()
	data, err := io.ReadAll(r)
	must(t, err)
	return string(data)
}

func TestCancellingKills(t *testing.T) {
	d := start(t)
	defer d.background(toolCall(7, "run_command", args{"command": sleeper, "wait": 300}), "Mcp-Session-Id: mine")()
	equal(t, d.alive("pid"), true)
	equal(t, d.request("POST", "/mcp", cancelMessage(7), d.bearer(), "Mcp-Session-Id: mine").status, 202)
	d.awaitDeath("pid")
}

// A cancellation ends its call before the 202 is sent, so a wrong one shows in the reply without any waiting.
func TestNobodyCancelsAnothersCall(t *testing.T) {
	t.Parallel()
	for _, session := range []string{"Mcp-Session-Id: mine", "Accept: */*"} {
		d := newHome(t).serve()
		c := d.dialAndSend(toolCall(7, "run_command", args{"command": gated, "wait": 300}), session)
		equal(t, d.alive("pid"), true)
		d.request("POST", "/mcp", cancelMessage(7), d.bearer(), "Mcp-Session-Id: other")
		d.request("POST", "/mcp", cancelMessage(7), d.bearer())
		d.request("POST", "/mcp", cancelMessage(8), d.bearer(), session)
		named, _ := d.cli(0, "token", "add", "other")
		d.request("POST", "/mcp", cancelMessage(7), "Authorization: Bearer "+strings.TrimSpace(named), session)
		d.write("go", "")
		contains(t, readAll(t, c), `exit_code=0\ndone`)
	}
}

func TestAResetInTheNewRevisionEndsOnlyTheWait(t *testing.T) {
	d := start(t)
	body, headers := modernCall(1, "run_command", args{"command": gated, "wait": 300})
	c := d.dialAndSend(body, headers...)
	equal(t, d.alive("pid"), true)
	d.resetAndAwaitLog(c)
	id := d.sessions()[0].SessionID
	equal(t, d.call("wait_session", args{"session_id": id, "wait": 0.5}).Running, true)
	d.write("go", "")
	equal(t, d.finish(result{Running: true, SessionID: id}).Stdout, "done\n")
}

func TestHangingUpCancelsNoChangeToFiles(t *testing.T) {
	d := start(t)
	d.sh("mkdir from; cd from; seq 500 | xargs touch")
	modern, headers := modernCall(1, "copy_path", args{"source": "from", "destination": "b"})
	for name, c := range map[string]*net.TCPConn{
		"a": d.dialAndSend(toolCall(1, "copy_path", args{"source": "from", "destination": "a"})),
		"b": d.dialAndSend(modern, headers...),
	} {
		c.Close()
		eventually(t, name+" is whole", func() bool {
			entries, _ := os.ReadDir(d.path(name))
			return len(entries) == 500
		})
	}
}

func TestACancellationAfterHangingUpStillKills(t *testing.T) {
	d := start(t)
	hangUp := d.background(toolCall(7, "run_command", args{"command": sleeper}), "Mcp-Session-Id: mine")
	equal(t, d.alive("pid"), true)
	hangUp()
	eventually(t, "the drop is logged", func() bool { return strings.Contains(d.auditLog(), "connection lost") })
	equal(t, d.alive("pid"), true)
	d.request("POST", "/mcp", cancelMessage(7), d.bearer(), "Mcp-Session-Id: mine")
	d.awaitDeath("pid")
}

func TestClosingTheStreamKillsInTheNewRevision(t *testing.T) {
	d := start(t)
	body, headers := modernCall(1, "run_command", args{"command": sleeper, "wait": 300})
	hangUp := d.background(body, headers...)
	equal(t, d.alive("pid"), true)
	hangUp()
	d.awaitDeath("pid")
}

func TestADroppedConnectionLosesNoResult(t *testing.T) {
	d := start(t)
	hangUp := d.background(toolCall(1, "run_command", args{"command": "mkfifo go; echo $$ > pid; read x < go; echo done; exit 4"}))
	equal(t, d.alive("pid"), true)
	d.request("POST", "/mcp", cancelMessage(1), d.bearer()) // without a session it could be anyone's
	hangUp()
	eventually(t, "the drop is logged", func() bool { return strings.Contains(d.auditLog(), "connection lost") })
	d.sh("echo > go")
	d.awaitDeath("pid")
	r := d.call("wait_session", args{"session_id": d.sessions()[0].SessionID})
	equal(t, fmt.Sprint(r.Stdout, r.exit()), "done\n4")
}

func TestProgressGoesOnlyToThoseWhoAsk(t *testing.T) {
	d := start(t)
	// The calls that must get none run until the one that asks has had some.
	call := func(id int, meta args) string {
		command := fmt.Sprintf("echo $$ >pid%d; until [ -e go ]; do sleep 0.05; done", id)
		return message(id, "tools/call", args{"name": "run_command", "arguments": args{"command": command}, "_meta": meta})
	}
	asks := args{"progressToken": "p"}
	var silent sync.WaitGroup
	for id, c := range []struct {
		path string
		meta args
	}{{"/mcp", args{}}, {"/mcp?progress=off", asks}} {
		silent.Go(func() {
			equal(t, d.request("POST", c.path, call(id, c.meta), d.bearer()).header.Get("Content-Type"), "application/json")
		})
		equal(t, d.alive(fmt.Sprint("pid", id)), true)
	}
	stream, err := http.Post(d.base+"/mcp/"+d.auth, "application/json", strings.NewReader(call(2, asks)))
	must(t, err)
	defer stream.Body.Close()
	d.write("go", "")
	equal(t, stream.Header.Get("Content-Type"), "text/event-stream")
	contains(t, readAll(t, stream.Body), `"progressToken":"p"`, "\n\nevent: message\ndata: {", "exit_code=0")
	silent.Wait()
}

func TestAResentCommandRunsOnceAndGetsItsResult(t *testing.T) {
	t.Parallel()
	call := toolCall(1, "run_command", args{"command": gated, "wait": 300})
	for _, c := range []struct {
		session string
		noticed bool // by the daemon, that the first connection broke
	}{{"Mcp-Session-Id: s", true}, {"Mcp-Session-Id: s", false}, {"Accept: */*", true}} {
		d := newHome(t).serve()
		first := d.dialAndSend(call, c.session)
		equal(t, d.alive("pid"), true)
		if c.noticed {
			d.resetAndAwaitLog(first)
		}
		second := d.dialAndSend(call, c.session)
		eventually(t, "the second has arrived", func() bool { return strings.Count(d.auditLog(), `"started"`) == 2 })
		d.write("go", "")
		contains(t, readAll(t, second), "exit_code=0", `done\n`, "the earlier run's result")
		equal(t, d.read("ran"), "x\n")
		contains(t, d.request("POST", "/mcp", call, d.bearer(), c.session).body, "exit_code=0")
		equal(t, d.read("ran"), "x\nx\n")
	}
}
