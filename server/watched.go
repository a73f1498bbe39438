package server

import (
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/rawfd"
)

// watched is a socket that knows since when the next move has been its peer's: since a read found nothing, or since
// something was written. The time in which a busy daemon leaves a request unread does not count against the peer.
type watched struct {
	net.Conn
	since atomic.Pointer[time.Time] // nil while the next move is ours
}

func (w *watched) Read(p []byte) (int, error) {
	if w.since.Load() == nil && w.empty() {
		w.since.Store(new(time.Now()))
	}
	return w.Conn.Read(p)
}

func (w *watched) Write(p []byte) (int, error) {
	w.since.CompareAndSwap(nil, new(time.Now()))
	return w.Conn.Write(p)
}

func (w *watched) CloseWrite() error { return closeWrite(w.Conn) }

// ourMove stops the clock, until the next write or the next read that finds nothing.
func (w *watched) ourMove() { w.since.Store(nil) }

func (w *watched) waitedFor(limit time.Duration) bool {
	since := w.since.Load()
	return since != nil && time.Since(*since) >= limit
}

func (w *watched) empty() (empty bool) {
	w.control(func(fd int) {
		// A peek would use up the error of a reset, which the read must report.
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) //nolint:gosec // A descriptor.
		empty = ready <= 0
	})
	return empty
}

// control runs do on the socket's descriptor, unless it is closed.
func (w *watched) control(do func(fd int)) { rawfd.Control(w.Conn.(syscall.Conn), do) }
