package session

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

const chunkSize = 64 << 10

// chunks are borrowed only while there is something to read, so an idle session holds none.
var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// pump moves one pipe's or terminal's output into the session.
type pump struct {
	conn  syscall.RawConn
	sink  func([]byte)
	ended chan struct{} // closed at the end of the output, or once the file is closed

	mu sync.Mutex // keeps chunks in order between run and flush
}

func (s *Session) addPump(f *os.File, stream Stream) {
	conn, _ := f.SyscallConn() // fails only for a nil file
	s.pumps = append(s.pumps, &pump{conn: conn, sink: func(data []byte) { s.receive(stream, data) }, ended: make(chan struct{})})
}

func (p *pump) run() {
	defer close(p.ended)
	for eof := false; !eof; {
		err := p.conn.Read(func(fd uintptr) (moved bool) {
			moved, eof = p.step(fd)
			return moved || eof
		})
		eof = eof || err != nil
	}
}

// flush moves what has been written so far without waiting for more, and reports whether the
// output has ended. It is bounded, since a child may write for ever.
func (p *pump) flush() (eof bool) {
	_ = p.conn.Control(func(fd uintptr) { // fails only once closed
		for i, moved := 0, true; moved && i < 64; i++ {
			moved, eof = p.step(fd)
		}
	})
	return eof
}

func (p *pump) step(fd uintptr) (moved, eof bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	for {
		n, err := syscall.Read(int(fd), chunk[:])
		switch {
		case n > 0:
			p.sink(chunk[:n])
			return true, false
		case !errors.Is(err, syscall.EINTR):
			return false, !errors.Is(err, syscall.EAGAIN) // a terminal ends with EIO
		}
	}
}
