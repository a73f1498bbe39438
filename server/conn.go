package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// conn is one accepted connection, with any TLS already taken off.
type conn struct {
	net.Conn
	tcp      *watched             // beneath any TLS
	tls      *tls.ConnectionState // nil for plain HTTP
	listener *listener

	broken       atomic.Bool // by a reset or a timeout, as opposed to an orderly close
	readsStopped atomic.Bool

	mu      sync.Mutex
	pending []func(delivery) // callbacks that wait for the delivery of the latest reply
}

// delivery is what is known of a reply that has been written. The write alone proves nothing, as one into a dead link succeeds too.
type delivery int

const (
	arrived delivery = iota
	lost             // the client's TCP never acknowledged it
	unsure           // it did, but the connection was then reset, as when a program closes it with a reply unread
)

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, c)
}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

func (c *conn) Read(p []byte) (int, error) {
	if c.readsStopped.Load() {
		return 0, net.ErrClosed
	}
	n, err := c.Conn.Read(p)
	// net/http uses deadlines to interrupt its own reads.
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.broken.Store(true)
	}
	return n, err
}

// stopReading ends the read under way and every later one. An answer can still be written.
// The connection counts as broken, so that this is not taken for a client that hangs up to cancel its command.
func (c *conn) stopReading() {
	c.broken.Store(true)
	c.readsStopped.Store(true)
	_ = c.SetReadDeadline(time.Now()) // if closed, reads fail already
}

// Write gives up on a peer that has stopped reading, but not on a slow one.
func (c *conn) Write(p []byte) (written int, err error) {
	for written < len(p) {
		_ = c.SetWriteDeadline(time.Now().Add(stallTimeout)) // if closed, the write fails too
		n, err := c.Conn.Write(p[written:min(len(p), written+64<<10)])
		written += n
		if err != nil {
			c.broken.Store(true)
			return written, err
		}
	}
	return written, nil
}

// CloseWrite lets net/http get a refusal across before it closes on an unread body.
func (c *conn) CloseWrite() error { return closeWrite(c.Conn) }

func (c *conn) Close() error {
	c.listener.dropUnauthenticated(c)
	c.reportDelivery(c.delivery)
	return c.Conn.Close()
}

// markAuthenticated marks a connection that has shown the token. Its new request also proves that the last reply arrived.
func (c *conn) markAuthenticated() {
	c.listener.dropUnauthenticated(c)
	c.reportDelivery(func() delivery { return arrived })
}

// onDelivery reports the delivery of the reply that is being written, once the next request or the close has shown it.
func (c *conn) onDelivery(report func(delivery)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = append(c.pending, report)
}

func (c *conn) reportDelivery(outcome func() delivery) {
	c.mu.Lock()
	pending := c.pending
	c.pending = nil
	c.mu.Unlock()
	for _, report := range pending {
		report(outcome())
	}
}

func (c *conn) delivery() delivery {
	waiting := 0
	c.tcp.control(func(fd int) { waiting = unacknowledged(fd) }) // if closed, the delivery has been reported already
	switch {
	case !c.broken.Load() && c.tcp.RemoteAddr().(*net.TCPAddr).IP.IsLoopback():
		return arrived // loopback loses nothing, though it too delays its acknowledgements
	case waiting > 0:
		return lost
	case c.broken.Load():
		return unsure
	}
	return arrived
}

// peeked is a connection whose first bytes have been looked at, and are read again.
type peeked struct {
	net.Conn
	unread []byte
}

func (c *peeked) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		c.unread = nil // frees a large head
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *peeked) CloseWrite() error { return closeWrite(c.Conn) }

func closeWrite(c net.Conn) error { return c.(interface{ CloseWrite() error }).CloseWrite() }
