package e2e

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// unsteadyLink relays connections to a daemon, and fails those that are open as a network does.
type unsteadyLink struct {
	net.Listener
	mu   sync.Mutex
	made []*relayed
}

// relayed is one connection. Whoever holds up or down stalls that direction.
type relayed struct {
	near, far net.Conn
	up, down  sync.Mutex
	ended     atomic.Bool // the daemon has closed it
}

func (d *daemon) unsteadyLink() *unsteadyLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(d.t, err)
	d.t.Cleanup(func() { listener.Close() })
	l := &unsteadyLink{Listener: listener}
	pass := func(to, from net.Conn, gate *sync.Mutex) {
		_, _ = io.Copy(gatedWriter{to, gate}, from)
		_ = to.(*net.TCPConn).CloseWrite()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", "127.0.0.1:"+d.port)
			if err != nil {
				near.Close()
				continue
			}
			c := &relayed{near: near, far: far}
			l.mu.Lock()
			l.made = append(l.made, c)
			l.mu.Unlock()
			go pass(far, near, &c.up)
			go func() {
				pass(near, far, &c.down)
				_, _ = io.Copy(io.Discard, far)
				c.ended.Store(true)
			}()
		}
	}()
	return l
}

type gatedWriter struct {
	to   io.Writer
	gate *sync.Mutex
}

func (w gatedWriter) Write(p []byte) (int, error) {
	w.gate.Lock()
	defer w.gate.Unlock()
	return w.to.Write(p)
}

func (l *unsteadyLink) connections() []*relayed {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.made
}

// warmBridge has made one call, over the connection that it returns.
func warmBridge(t *testing.T) (*daemon, *unsteadyLink, *piped, *relayed) {
	d := start(t)
	l := d.unsteadyLink()
	p := newHome(t, "MCP_AUTH_TOKEN="+d.auth).pipe("bridge", "https://"+l.Addr().String(), "--pin", d.pin())
	equal(t, p.call(1, "run_command", args{"command": "true"}), "exit_code=0")
	return d, l, p, l.connections()[0]
}

var appendX = args{"command": "echo x >> ran"}

func TestTheBridgeKeepsItsConnection(t *testing.T) {
	d, l, p, _ := warmBridge(t)
	for range 10 {
		equal(t, p.call(2, "run_command", appendX), "exit_code=0")
	}
	equal(t, d.read("ran"), strings.Repeat("x\n", 10))
	if made := len(l.connections()); made > 5 { // on a busy machine a late confirmation costs two
		t.Errorf("11 calls took %d connections", made)
	}
}

func TestACallHeldUpInAKeptConnectionRunsOnceThoughItArrivesLate(t *testing.T) {
	d, _, p, kept := warmBridge(t)
	kept.up.Lock()
	equal(t, p.call(2, "run_command", appendX), "exit_code=0")
	equal(t, p.call(3, "run_command", args{"command": "true"}), "exit_code=0") // the daemon now forgets call 2
	kept.up.Unlock()
	eventually(t, "the daemon has dealt with the first sending", kept.ended.Load)
	equal(t, strings.Count(d.auditLog(), `"started"`), 3)
	equal(t, d.read("ran"), "x\n")
}

func TestACallWhoseConfirmationIsLostIsNotSentAgain(t *testing.T) {
	d, l, p, kept := warmBridge(t)
	kept.down.Lock()
	p.send(toolCall(2, "run_command", appendX))
	eventually(t, "the bridge has asked after its ticket", func() bool {
		made := l.connections()
		return len(made) > 1 && made[1].ended.Load()
	})
	kept.down.Unlock()
	equal(t, p.next().text(), "exit_code=0")
	equal(t, d.read("ran"), "x\n")
}

func TestACallIntoAKeptConnectionFailsSoonWhenThePhoneHasGone(t *testing.T) {
	_, l, p, kept := warmBridge(t)
	kept.up.Lock()
	l.Close()
	contains(t, p.call(2, "run_command", appendX), "cannot reach", "has not confirmed", "list_sessions")
}

func TestAClientStartsWhileThePhoneIsAway(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	tools := d.post("/mcp", message(1, "tools/list", args{})).Result.Tools
	d.stop(syscall.SIGTERM)

	p := laptop.pipe("bridge")
	ask := func(line string) string {
		p.send(line)
		answer, err := p.out.ReadString('\n')
		must(t, err)
		return answer
	}
	contains(t, ask(message(1, "initialize", args{"protocolVersion": "2025-06-18"})),
		`"protocolVersion":"2025-06-18"`, "The starting folder is", " push LOCAL REMOTE", " pull REMOTE LOCAL")
	equal(t, string(decode[reply](t, ask(message(2, "tools/list", args{}))).Result.Tools), string(tools))
	contains(t, ask(message(3, "ping", args{})), `"result":{}`)
	contains(t, p.call(4, "get_env", nil), "cannot reach", "nothing ran")

	// The phone's word counts whenever it is there, and is what the next start gets.
	d = d.serve("--port", d.port, "--toolsets", "shell")
	equal(t, p.call(5, "run_command", args{"command": "true"}), "exit_code=0")
	eventually(t, "the phone's list has come", func() bool { return !strings.Contains(ask(message(6, "tools/list", args{})), "read_file") })
	d.cli(0, "token", "revoke", "laptop")
	eventually(t, "a refusal is shown", func() bool { return strings.Contains(ask(message(7, "tools/list", args{})), "refused the token") })
	d.stop(syscall.SIGTERM)
	list := ask(message(8, "tools/list", args{}))
	contains(t, list, "run_command")
	lacks(t, list, "read_file")
}

func TestALaptopAndAPhoneOfDifferentReleasesWorkTogether(t *testing.T) {
	slow(t)
	t.Parallel()
	released := []string{testenv.Release(t, testenv.Release2)}
	for name, programs := range map[string][2][]string{"old phone": {released, {program}}, "old laptop": {{program}, released}} {
		t.Run(name, func(t *testing.T) {
			phone, laptop := newHome(t), newHome(t)
			phone.program, laptop.program = programs[0], programs[1]
			d := phone.serve()
			address, code := d.offerPairing()
			laptop.cli(0, "pair", address, code)
			p := laptop.pipe("bridge")
			for id := range 3 {
				equal(t, p.call(id, "run_command", appendX), "exit_code=0")
			}
			equal(t, d.read("ran"), "x\nx\nx\n")
			p.send(toolCall(7, "run_command", args{"command": sleeper, "wait": 300}))
			equal(t, d.alive("pid"), true)
			p.send(cancelMessage(7))
			d.awaitDeath("pid")
		})
	}
}
