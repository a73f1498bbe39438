package process

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	chunkSize = 64 << 10
	// maxFlushSteps is more than a full pipe takes, and bounds a flush while a child writes for ever.
	maxFlushSteps = 64
)

// chunks are borrowed only while there is something to read, so an idle command holds none.
var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// pump passes on the output of one pipe or terminal.
type pump struct {
	file   *os.File
	conn   syscall.RawConn
	stream int
	pipe   bool
	events Events
	ended  chan struct{} // closed at the end of the output, or after stop

	mu sync.Mutex // keeps chunks in order between run and flush
}

func startPump(f *os.File, stream int, pipe bool, events Events) *pump {
	conn, _ := f.SyscallConn() // fails only for a nil file
	p := &pump{file: f, conn: conn, stream: stream, pipe: pipe, events: events, ended: make(chan struct{})}
	go p.run()
	return p
}

func (p *pump) run() {
	defer close(p.ended)
	for eof := false; !eof; {
		err := p.conn.Read(func(fd uintptr) (moved bool) {
			moved, eof = p.step(int(fd))
			return moved || eof
		})
		eof = eof || err != nil
	}
}

// stop leaves what has not been passed on in the pipe.
func (p *pump) stop() {
	_ = p.file.SetReadDeadline(time.Unix(1, 0)) // fails only once closed, which ends run too
	<-p.ended
}

// flush passes on what has been written so far without waiting for more, and reports whether the output has ended.
func (p *pump) flush() (eof bool) {
	_ = p.conn.Control(func(fd uintptr) { // fails only once closed
		// Nothing can follow a hang-up, but the rest may take any number of steps on a terminal.
		for i, moved := 0, true; moved && (i < maxFlushSteps || poll(int(fd))&unix.POLLHUP != 0); i++ {
			moved, eof = p.step(int(fd))
		}
	})
	return eof
}

func (p *pump) step(fd int) (moved, eof bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pipe {
		// Bytes that we have read but not yet written die with us, so no read may get ahead of a splice.
		state := poll(fd)
		if state&unix.POLLIN == 0 {
			return false, state != 0
		}
		if p.events.Splice(p.stream, fd) {
			return true, false
		}
	}
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	for {
		n, err := syscall.Read(fd, chunk[:])
		switch {
		case n > 0:
			p.events.Output(p.stream, chunk[:n])
			return true, false
		case !errors.Is(err, syscall.EINTR):
			return false, !errors.Is(err, syscall.EAGAIN) // a terminal ends with EIO
		}
	}
}

// poll returns the state of a descriptor now. If that fails it says readable, so that a read finds out.
func poll(fd int) int16 {
	for {
		fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		_, err := unix.Poll(fds, 0)
		switch {
		case err == nil:
			return fds[0].Revents
		case !errors.Is(err, syscall.EINTR):
			return unix.POLLIN
		}
	}
}

// hungUp reports whether a pipe has no writer left, even if it still has output.
func hungUp(pipe *os.File) bool { return poll(int(shared(pipe)))&unix.POLLHUP != 0 }
