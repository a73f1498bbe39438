// Package spool keeps one stream of a command's output: in memory while small, in a file
// beyond that, and as a head and a tail with a gap between once it may not grow.
package spool

import (
	"errors"
	"fmt"
	"os"
	"sync"
)

const (
	memoryLimit = 64 << 10
	tailLimit   = 256 << 10
)

// Options say where a Buffer may put its bytes.
type Options struct {
	Path  string // the head's file; the tail's has ".tail" added
	Limit int64  // most bytes of the head
	// Reserve asks for disk space, or with a negative n gives it back.
	Reserve func(n int64) bool
}

// Buffer is one stream. It is safe for one writer and many readers.
type Buffer struct {
	opts Options

	mu       sync.Mutex
	head     part
	tail     part // used once the head may not grow
	total    int64
	writer   *os.File // of the head, while the stream is open and on disk
	durable  bool     // even a small head belongs on disk
	closed   bool
	deleted  bool // someone else removed its files
	reserved int64
}

// part is a run of bytes, in mem or else in the file at path.
type part struct {
	mem  []byte
	path string
	size int64
}

// New returns an empty buffer. It touches the disk only when it has to.
func New(opts Options) *Buffer { return &Buffer{opts: opts} }

// Append adds output. It cannot fail: what finds no room goes into the gap.
func (b *Buffer) Append(p []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.head.size == b.total {
		n := b.extendHead(p[:min(int64(len(p)), max(0, b.opts.Limit-b.head.size))])
		b.head.size += int64(n)
		b.total += int64(n)
		p = p[n:]
	}
	if len(p) == 0 {
		return
	}
	b.total += int64(len(p))
	// Sliding only at twice the limit keeps the copying linear.
	if len(b.tail.mem)+len(p) > 2*tailLimit {
		b.tail.mem = append(b.tail.mem[:0], last(b.tail.mem, tailLimit)...)
	}
	b.tail.mem = append(b.tail.mem, last(p, tailLimit)...)
	b.tail.size = int64(min(len(b.tail.mem), tailLimit))
}

// Splice moves what waits in a pipe straight to the head's file, so that each byte is in one or the
// other whenever this process is killed. Where it cannot, the caller reads the pipe and uses Append.
func (b *Buffer) Splice(pipe int) (moved bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	size := min(unread(pipe), b.opts.Limit-b.head.size)
	if size <= 0 || b.head.size != b.total {
		return false
	}
	b.openHead()
	if b.writer == nil || !b.reserve(size) {
		return false
	}
	n := splice(pipe, b.writer, size)
	b.reserve(n - size)
	b.head.size += n
	b.total += n
	return n > 0
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }

// extendHead returns how much of p it kept.
func (b *Buffer) extendHead(p []byte) int {
	if b.durable || len(b.head.mem)+len(p) > memoryLimit {
		b.openHead()
	}
	if b.head.path != "" {
		if n := b.writeHead(p); n > 0 || b.head.size > 0 {
			return n
		}
		// The disk had room for the file's name only, and the start of the output matters too much to lose.
		b.closeWriter()
		os.Remove(b.head.path)
		b.head.path = ""
	}
	p = p[:min(len(p), memoryLimit-len(b.head.mem))]
	b.head.mem = append(b.head.mem, p...)
	return len(p)
}

func (b *Buffer) writeHead(p []byte) int {
	if b.writer == nil || !b.reserve(int64(len(p))) {
		return 0
	}
	n, _ := b.writer.Write(p) // a short write is a full disk, and starts the tail
	b.reserve(int64(n - len(p)))
	return n
}

func (b *Buffer) reserve(n int64) bool {
	ok := b.opts.Reserve(n)
	if ok {
		b.reserved += n
	}
	return ok
}

// Total is the number of bytes that the command has written, kept or not.
func (b *Buffer) Total() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.total
}

// Overflowed reports whether some output is not in the head's file, so that the file's size is not the total.
func (b *Buffer) Overflowed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.head.size < b.total || len(b.head.mem) > 0
}

// gap is the range of bytes that were not kept.
func (b *Buffer) gap() (from, to int64) { return b.head.size, b.total - b.tail.size }

// read returns the bytes of [from, to) up to the gap, or those after it if from lies inside.
// The caller holds the lock.
func (b *Buffer) read(from, to int64) (data []byte, start int64, err error) {
	gapFrom, gapTo := b.gap()
	if from >= gapFrom {
		from = max(from, gapTo)
	} else if gapFrom < gapTo {
		to = min(to, gapFrom)
	}
	data = make([]byte, max(0, min(to, b.total)-from))
	n := max(0, min(int64(len(data)), gapFrom-from))
	err = errors.Join(b.head.readAt(b.writer, data[:n], from), b.tail.readAt(nil, data[n:], from+n-gapTo))
	if err != nil {
		return nil, from, fmt.Errorf("cannot read the stored output: %w", err)
	}
	return data, from, nil
}

// readAt uses the part's file f if that is open, which works even after it was deleted.
func (p *part) readAt(f *os.File, data []byte, offset int64) (err error) {
	if len(data) == 0 {
		return nil
	}
	if p.path == "" {
		copy(data, last(p.mem, int(p.size))[offset:])
		return nil
	}
	if f == nil {
		f, err = os.Open(p.path)
		if err != nil {
			return err
		}
		defer f.Close()
	}
	_, err = f.ReadAt(data, offset)
	return err
}
