package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"
)

// maxStrangers bounds the connections that have not shown the token. One more closes the
// oldest, so that idle ones can neither fill memory nor keep a real client out.
const maxStrangers = 256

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

	mu        sync.Mutex
	strangers []*conn // oldest first
}

func newListener(l net.Listener, certificate func() (tls.Certificate, error)) *listener {
	sorter := &listener{Listener: l, ready: make(chan net.Conn), closed: make(chan struct{})}
	sorter.tls = &tls.Config{
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			cert, err := certificate()
			return &cert, err
		},
	}
	go sorter.acceptAll()
	return sorter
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
		c := &conn{Conn: raw, listener: l}
		if oldest := l.addStranger(c); oldest != nil {
			oldest.Close()
		}
		go l.sort(c)
	}
}

// sort waits for the first byte in a goroutine of its own, so a silent peer delays no other.
func (l *listener) sort(c *conn) {
	const tlsHandshake = 0x16
	first := make([]byte, 1)
	_ = c.SetReadDeadline(time.Now().Add(headerTimeout)) // if closed, the read fails too
	if _, err := io.ReadFull(c.Conn, first); err != nil {
		c.Close()
		return
	}
	c.unread = first
	var sorted net.Conn = c
	if first[0] == tlsHandshake {
		sorted = tls.Server(c, l.tls)
	}
	select {
	case l.ready <- sorted:
	case <-l.closed:
		c.Close()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.ready:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) addStranger(c *conn) (oldest *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.strangers = append(l.strangers, c); len(l.strangers) > maxStrangers {
		return l.strangers[0]
	}
	return nil
}

func (l *listener) dropStranger(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.strangers, c); i >= 0 {
		l.strangers = slices.Delete(l.strangers, i, i+1)
	}
}
