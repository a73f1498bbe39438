package e2e

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"
	"golang.org/x/sys/unix"
)

// inNetwork makes a socket in the namespace of a home from pairedHosts. The socket stays there, whichever thread uses it.
func inNetwork[Socket any](h *home, open func(network, address string) (Socket, error), address string) (socket Socket, err error) {
	opened := make(chan struct{})
	go func() {
		defer close(opened)
		runtime.LockOSThread() // and never unlocked, so that the thread ends with the goroutine
		var namespace *os.File
		if namespace, err = os.Open("/run/netns/" + h.program[3]); err != nil {
			return
		}
		defer namespace.Close()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			socket, err = open("tcp", address)
		}
	}()
	<-opened
	return socket, err
}

func TestAWebServerAndAWebSocketWorkThroughForward(t *testing.T) {
	t.Parallel()
	d, laptop, _, _ := pairedHosts(t, "ip link set lo up")
	forward := laptop.mcp("forward", "8000:3000")
	printed := &transcript{}
	forward.Stdout, forward.Stderr = printed, printed
	must(t, forward.Start())
	defer (&daemon{cmd: forward}).stop(os.Interrupt)
	eventually(t, "it serves", func() bool { return strings.Contains(printed.String(), "port 3000 is at 127.0.0.1:8000") })
	contains(t, printed.String(), "nothing listens on port 3000")
	_, errs := laptop.cli(1, "forward", "8000")
	contains(t, errs, "port 8000 of this computer is taken")
	for _, bad := range []string{"", "0", "70000", "8001:192.0.2.2:80", "0.0.0.0:3000"} {
		laptop.cli(2, "forward", bad)
	}
	if _, err := inNetwork(d.home, net.Dial, "192.0.2.2:8000"); err == nil {
		t.Error("the forwarded port is open to the network")
	}

	photo := make([]byte, 3<<20)
	_, _ = rand.Read(photo)
	site := http.NewServeMux()
	site.HandleFunc("/photo", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(photo) })
	site.Handle("/echo", websocket.Handler(func(c *websocket.Conn) { _, _ = io.Copy(c, c) }))
	listener, err := inNetwork(d.home, net.Listen, "[::1]:3000") // where Node puts "localhost"
	must(t, err)
	defer listener.Close()
	go func() { _ = http.Serve(listener, site) }()

	dial := func() net.Conn {
		c, err := inNetwork(laptop, net.Dial, "127.0.0.1:8000")
		must(t, err)
		t.Cleanup(func() { c.Close() })
		must(t, c.SetDeadline(time.Now().Add(patience)))
		return c
	}
	browser := http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return dial(), nil },
	}}
	response, err := browser.Get("http://localhost:8000/photo")
	must(t, err)
	defer response.Body.Close()
	equal(t, sha256.Sum256([]byte(readAll(t, response.Body))), sha256.Sum256(photo))

	openSocket := func() *websocket.Conn {
		config, err := websocket.NewConfig("ws://localhost:8000/echo", "http://localhost:8000")
		must(t, err)
		socket, err := websocket.NewClient(config, dial())
		must(t, err)
		for n := range 3 {
			var echo string
			must(t, websocket.Message.Send(socket, fmt.Sprint("reload ", n)))
			must(t, websocket.Message.Receive(socket, &echo))
			equal(t, echo, fmt.Sprint("reload ", n))
		}
		return socket
	}
	socket := openSocket()
	d.cli(0, "lock")
	equal(t, readAll(t, socket), "")
	equal(t, readAll(t, dial()), "")
	eventually(t, "the lock is named", func() bool { return strings.Contains(printed.String(), "locked") })
	d.cli(0, "unlock")

	socket = openSocket()
	d.cli(0, "token", "revoke", "laptop")
	equal(t, readAll(t, socket), "")
	equal(t, readAll(t, dial()), "")
	_ = forward.Wait()
	equal(t, forward.ProcessState.ExitCode(), 1)
	contains(t, printed.String(), "refused the token")
	contains(t, d.auditLog(), `"forward"`, "port 3000")
}

func TestForwardPassesOnTheEndOfOneDirection(t *testing.T) {
	d := start(t)
	counter, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer counter.Close()
	go func() {
		for c, err := counter.Accept(); err == nil; c, err = counter.Accept() {
			n, _ := io.Copy(io.Discard, c)
			fmt.Fprint(c, n)
			c.Close()
		}
	}()
	line, err := d.pairedLaptop().pipe("forward", fmt.Sprint("0:", counter.Addr().(*net.TCPAddr).Port)).out.ReadString('\n')
	must(t, err)
	c, err := net.Dial("tcp", strings.TrimSuffix(strings.Fields(line)[6], ","))
	must(t, err)
	defer c.Close()
	must(t, c.SetDeadline(time.Now().Add(patience)))
	fmt.Fprint(c, strings.Repeat("x", 100_000))
	must(t, c.(*net.TCPConn).CloseWrite())
	equal(t, readAll(t, c), "100000")
}
