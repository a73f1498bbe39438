package server

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"termux-mcp/internal/base/filesync"
	"termux-mcp/server/tools"
)

// serveSync serves a laptop's push or pull.
func (h *HTTP) serveSync(w http.ResponseWriter, r *http.Request, caller tools.Caller) {
	ctx, done := h.syncs.begin(tools.WithCaller(r.Context(), caller))
	defer done()
	accepted := false
	err := h.Tools.Sync(ctx, filesync.ParseRequest(r.URL.Query()), &h.syncs.pushes, func() (io.ReadWriteCloser, error) {
		_, err := upgrade(w)
		accepted = err == nil
		return &syncConn{Conn: connOf(r), tcp: connOf(r).tcp, lock: lockChecker{locked: h.Tools.Locked}}, err
	})
	if accepted {
		connOf(r).Close()
	} else if err != nil {
		writeError(w, statusOf(err), h.Tools.Explain(err))
	}
}

// syncConn fails when the laptop stalls, or the owner locks.
type syncConn struct {
	net.Conn
	tcp  net.Conn
	lock lockChecker
}

func (c *syncConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(stallTimeout)) // If it is closed, the read fails too.
	return io.TeeReader(c.Conn, &c.lock).Read(p)
}

func (c *syncConn) Write(p []byte) (int, error) { return io.MultiWriter(&c.lock, c.Conn).Write(p) }

// Close sends no TLS close alert, as the link may be dead.
func (c *syncConn) Close() error { return c.tcp.Close() }

// syncs tracks the pushes and pulls under way, since net/http forgets a connection once it is hijacked.
type syncs struct {
	pushes  filesync.Pushes
	running sync.Map // from a channel that is closed at the end, to what cancels it
}

func (s *syncs) begin(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	s.running.Store(ended, cancel)
	return ctx, func() {
		cancel()
		s.running.Delete(ended)
		close(ended)
	}
}

// stop cancels them, and waits until they have cleaned up or ctx ends. A laptop goes on with the next daemon by itself.
func (s *syncs) stop(ctx context.Context) {
	for ended, cancel := range s.running.Range {
		cancel.(context.CancelFunc)()
		select {
		case <-ended.(chan struct{}):
		case <-ctx.Done():
		}
	}
}
