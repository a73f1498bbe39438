package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"
)

// maxUnauthenticated bounds the connections that have not shown the token. One more closes the oldest, so that idle ones
// can neither fill memory nor keep a real client out. It must have kept us waiting for tokenGrace: in a burst, it may only be unread.
const (
	maxUnauthenticated = 256
	tokenGrace         = 500 * time.Millisecond
)

// The limits on a request's head. net/http counts only bytes, but a short header takes a hundred times its size.
const (
	maxHeaderBytes = 32 << 10
	maxHeaderLines = 100
)

// Listen binds the daemon's port.
func Listen(host string, port int) (net.Listener, error) {
	if host == "localhost" {
		host = "127.0.0.1" // Go has no working resolver on Android
	}
	// Left to itself, Go takes 0.0.0.0 to include IPv6, where a phone's address is often public.
	network := "tcp"
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is4() {
		network = "tcp4"
	}
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), network, net.JoinHostPort(host, strconv.Itoa(port)))
}

// listener serves HTTP and HTTPS on one port, told apart by the first byte.
type listener struct {
	net.Listener
	tls    *tls.Config
	ready  chan net.Conn
	closed chan struct{}

	mu              sync.Mutex
	unauthenticated []*conn // oldest first
}

func newListener(l net.Listener, certificate func() (tls.Certificate, error)) *listener {
	accepting := &listener{Listener: l, ready: make(chan net.Conn), closed: make(chan struct{})}
	accepting.tls = &tls.Config{
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			cert, err := certificate()
			return &cert, err
		},
	}
	go accepting.acceptAll()
	return accepting
}

func (l *listener) acceptAll() {
	defer close(l.closed)
	for {
		raw, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors, or the peer has already gone
			continue
		}
		tcp := &watched{Conn: raw}
		c := &conn{Conn: tcp, tcp: tcp, listener: l}
		for !l.admit(c) {
			time.Sleep(10 * time.Millisecond) // Later ones wait in the kernel's queue.
		}
		go l.receive(c)
	}
}

// receive reads a connection's first head in a goroutine of its own, so a silent peer delays no other.
// Only that head can be unauthenticated, as a request without the token ends its connection.
func (l *listener) receive(c *conn) {
	_ = c.SetDeadline(time.Now().Add(headerTimeout)) // if closed, the read fails too
	err := l.startTLS(c)
	if err == nil {
		err = readHead(c)
	}
	if err != nil {
		c.Close()
		return
	}
	_ = c.SetDeadline(time.Time{})
	c.tcp.ourMove()
	select {
	case l.ready <- c:
	case <-l.closed:
		c.Close()
	}
}

// startTLS looks at the first byte, and shakes hands if it begins a handshake.
func (l *listener) startTLS(c *conn) error {
	const tlsHandshake = 0x16
	first := make([]byte, 1)
	if _, err := io.ReadFull(c.tcp, first); err != nil {
		return err
	}
	c.Conn = &peeked{c.tcp, first}
	if first[0] != tlsHandshake {
		return nil
	}
	secure := tls.Server(c.Conn, l.tls)
	if err := secure.Handshake(); err != nil {
		return err
	}
	c.Conn, c.tls = secure, new(secure.ConnectionState())
	return nil
}

// readHead reads up to the empty line that ends the headers, and leaves it all for net/http to read again.
func readHead(c *conn) error {
	var head []byte
	chunk := make([]byte, 1024)
	for {
		lines, size := 0, 0
		for line := range bytes.Lines(head) {
			if string(line) == "\r\n" || string(line) == "\n" {
				c.Conn = &peeked{c.Conn, head}
				return nil
			}
			lines, size = lines+1, size+len(line)
			if lines > maxHeaderLines || size > maxHeaderBytes {
				return refuseHead(c)
			}
		}
		n, err := c.Conn.Read(chunk)
		if err != nil {
			return err
		}
		head = append(head, chunk[:n]...)
	}
}

func refuseHead(c *conn) error {
	why := fmt.Sprintf("a request may have %d headers, of %d KiB in all", maxHeaderLines, maxHeaderBytes>>10)
	fmt.Fprintf(c, "HTTP/1.1 431 Request Header Fields Too Large\r\n"+
		"Content-Type: application/json\r\nConnection: close\r\n\r\n{\"error\":%q}\n", why)
	// Closing on unread bytes would send a reset, which can overtake the refusal.
	_ = c.CloseWrite()
	_ = c.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = io.CopyN(io.Discard, c.Conn, 1<<20)
	return errors.New(why)
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.ready:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// admit counts c among the unauthenticated, if there is room or room can be made.
func (l *listener) admit(c *conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unauthenticated) == maxUnauthenticated {
		oldest := l.unauthenticated[0]
		if !oldest.tcp.waitedFor(tokenGrace) {
			return false
		}
		oldest.tcp.Close() // The goroutine that reads it then fails, and cleans up.
		l.unauthenticated = l.unauthenticated[1:]
	}
	l.unauthenticated = append(l.unauthenticated, c)
	return true
}

func (l *listener) dropUnauthenticated(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.unauthenticated, c); i >= 0 {
		l.unauthenticated = slices.Delete(l.unauthenticated, i, i+1)
	}
}
