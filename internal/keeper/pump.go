package keeper

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/keeper/store"
)

const (
	chunkSize = 64 << 10
	// maxFlushSteps is more than a full pipe takes, and bounds a flush while a child writes for ever.
	maxFlushSteps = 64
	// A pipe that has been emptied busySteps times grows to busyPipe, so that a flood takes fewer switches between processes.
	busySteps, busyPipe = 100, 256 << 10
)

// chunks are borrowed only while there is something to read, so an idle command holds none.
var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// pump stores the output of one pipe or terminal. Bytes that we have read but not yet written would die
// with us, so it has the kernel move them wherever it can.
type pump struct {
	file   *os.File
	conn   syscall.RawConn
	relay  []*os.File // the two ends of a pipe for a terminal's output, which cannot move straight to a file
	entry  *store.Entry
	stream int
	stored func()        // is called after each piece
	ended  chan struct{} // closed at the end of the output, or after stop

	mu    sync.Mutex // keeps pieces in order between run and flush
	steps int
}

func startPump(f *os.File, relay []*os.File, entry *store.Entry, stream int, stored func()) *pump {
	conn, _ := f.SyscallConn() // fails only for a nil file
	p := &pump{file: f, conn: conn, relay: relay, entry: entry, stream: stream, stored: stored, ended: make(chan struct{})}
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
	if p.relay == nil {
		if p.steps++; p.steps == busySteps {
			growPipe(fd, busyPipe)
		}
		moved, eof = p.fromPipe(fd)
	} else {
		moved, eof = p.fromTerminal(fd)
	}
	if moved {
		p.stored()
	}
	return moved, eof
}

func (p *pump) fromPipe(fd int) (moved, eof bool) {
	// No read may get ahead of a splice.
	if state := poll(fd); state&unix.POLLIN == 0 {
		return false, state != 0
	}
	if p.entry.Output[p.stream].Splice(fd) {
		return true, false
	}
	return p.read(fd)
}

func (p *pump) fromTerminal(fd int) (moved, eof bool) {
	if moved, _ := p.fromPipe(descriptor(p.relay[0])); moved {
		return true, false
	}
	switch n, err := splice(fd, descriptor(p.relay[1]), chunkSize); {
	case n > 0:
		return p.fromPipe(descriptor(p.relay[0]))
	case errors.Is(err, syscall.EAGAIN):
		return false, false
	}
	return p.read(fd) // the terminal has ended, or this kernel cannot splice from one
}

func (p *pump) read(fd int) (moved, eof bool) {
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	for {
		n, err := syscall.Read(fd, chunk[:])
		switch {
		case n > 0:
			p.entry.Append(p.stream, chunk[:n])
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

// hungUp reports whether nothing more can be written to a pipe or terminal, even if it still has output.
func hungUp(fd int) bool { return poll(fd)&unix.POLLHUP != 0 }
