// Package spool keeps one stream of a command's output: in memory while small, in a file
// beyond that, and as a head and a tail with a gap between once it may not grow.
package spool

import (
	"fmt"
	"io"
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

// Load opens what an earlier process left of a stream of total bytes, and returns the disk
// space that it takes. Whatever is missing reads as a gap.
func Load(opts Options, total int64) (*Buffer, int64) {
	b := &Buffer{opts: opts, head: existing(opts.Path), tail: existing(opts.Path + ".tail"), closed: true}
	b.reserved = b.head.size + b.tail.size
	if total < b.reserved {
		b.tail = part{} // killed before the total was recorded, so the tail's place is unknown
	}
	b.total = max(total, b.head.size)
	return b, b.reserved
}

func existing(path string) part {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return part{path: path, size: info.Size()}
	}
	return part{}
}

// Append adds output. It cannot fail: what finds no room goes into the gap.
func (b *Buffer) Append(p []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.head.size == b.total {
		n := b.extendHead(p[:min(int64(len(p)), b.opts.Limit-b.head.size)])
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

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }

// extendHead returns how much of p it kept.
func (b *Buffer) extendHead(p []byte) int {
	if b.writer == nil && (b.durable || len(b.head.mem)+len(p) > memoryLimit) {
		b.writer = b.spill(&b.head, b.opts.Path)
	}
	if b.writer == nil {
		p = p[:min(len(p), memoryLimit-len(b.head.mem))]
		b.head.mem = append(b.head.mem, p...)
		return len(p)
	}
	if !b.reserve(int64(len(p))) {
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

// spill moves a part to a file, which it leaves open. Without room it returns nil,
// and the part stays in memory.
func (b *Buffer) spill(p *part, path string) *os.File {
	if !b.reserve(p.size) {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err == nil {
		if _, err = f.Write(last(p.mem, int(p.size))); err == nil {
			p.mem, p.path = nil, path
			return f
		}
		f.Close()
		os.Remove(path)
	}
	b.reserve(-p.size)
	return nil
}

// Save puts the stream on disk, from now on, so that it outlives this process.
// The tail moves too once the stream is closed.
func (b *Buffer) Save() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.durable = true
	if len(b.head.mem) > 0 {
		b.writer = b.spill(&b.head, b.opts.Path)
	}
	if !b.closed {
		return
	}
	b.closeWriter()
	if len(b.tail.mem) > 0 {
		b.writer = b.spill(&b.tail, b.opts.Path+".tail")
		b.closeWriter()
	}
}

// Close ends the stream. It can still be read.
func (b *Buffer) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.closeWriter()
}

func (b *Buffer) closeWriter() {
	if b.writer != nil {
		b.writer.Close()
		b.writer = nil
	}
}

// Remove deletes the files of a closed stream.
func (b *Buffer) Remove() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reserved > 0 || b.head.path != "" {
		os.Remove(b.opts.Path)
		os.Remove(b.opts.Path + ".tail")
		b.reserve(-b.reserved)
	}
	b.head, b.tail = part{}, part{}
}

// Total is the number of bytes that the command has written, kept or not.
func (b *Buffer) Total() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.total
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
	if err = b.head.readAt(data[:n], from); err == nil {
		err = b.tail.readAt(data[n:], from+n-gapTo)
	}
	if err != nil {
		return nil, from, fmt.Errorf("cannot read the stored output: %w", err)
	}
	return data, from, nil
}

func (p *part) readAt(data []byte, offset int64) error {
	if len(data) == 0 {
		return nil
	}
	if p.path == "" {
		copy(data, last(p.mem, int(p.size))[offset:])
		return nil
	}
	f, err := os.Open(p.path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.ReadFull(io.NewSectionReader(f, offset, int64(len(data))), data)
	return err
}
