package server

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"syscall"
	"time"
)

// conn is one accepted connection.
type conn struct {
	net.Conn
	listener *listener
	unread   []byte // what the listener looked at
}

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return context.WithValue(ctx, connKey{}, c)
}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

func (c *conn) Read(p []byte) (int, error) {
	if len(c.unread) > 0 {
		n := copy(p, c.unread)
		c.unread = c.unread[n:]
		return n, nil
	}
	return c.Conn.Read(p)
}

// Write gives up on a peer that has stopped reading, but not on a slow one.
func (c *conn) Write(p []byte) (written int, err error) {
	for n := 0; len(p) > 0 && err == nil; p, written = p[n:], written+n {
		_ = c.SetWriteDeadline(time.Now().Add(stallTimeout)) // if closed, the write fails too
		n, err = c.Conn.Write(p[:min(len(p), 64<<10)])
	}
	return written, err
}

// CloseWrite lets net/http get a refusal across before it closes on an unread body.
func (c *conn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c *conn) Close() error {
	c.listener.dropStranger(c)
	return c.Conn.Close()
}

// trust marks a connection that has passed the checks.
func (c *conn) trust() { c.listener.dropStranger(c) }

// delivered reports whether the peer acknowledges the reply that is about to be written.
// A write into a link that has gone dead succeeds all the same.
func (c *conn) delivered() bool {
	raw, err := c.Conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return true
	}
	for pause := 200 * time.Millisecond; pause < 2*time.Second; pause *= 2 {
		time.Sleep(pause)
		waiting := 0 // stays so if the connection has closed in good order
		_ = raw.Control(func(fd uintptr) { waiting = unacknowledged(int(fd)) })
		if waiting == 0 {
			return true
		}
	}
	return false
}
