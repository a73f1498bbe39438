package spool

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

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

// Reopen lets a loaded stream go on.
func (b *Buffer) Reopen() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed, b.durable = false, true
	// The tail slides in memory, and a file of it would soon be out of date.
	tail := make([]byte, min(b.tail.size, tailLimit))
	if b.tail.readAt(nil, tail, b.tail.size-int64(len(tail))) != nil {
		tail = nil
	}
	os.Remove(b.opts.Path + ".tail")
	b.reserve(b.head.size - b.reserved)
	b.tail = part{mem: tail, size: int64(len(tail))}
}

// openHead gives the head an open file, if there is room for one.
func (b *Buffer) openHead() {
	switch {
	case b.writer != nil:
	case b.head.path == "":
		b.writer = b.spill(&b.head, b.opts.Path)
	default:
		// splice refuses a file that is opened to append.
		if f, err := os.OpenFile(b.head.path, os.O_RDWR, 0); err == nil {
			_, _ = f.Seek(b.head.size, io.SeekStart) // cannot fail on a regular file
			b.writer = f
		}
	}
}

// spill moves a part to a file, which it leaves open. Without room it returns nil,
// and the part stays in memory.
func (b *Buffer) spill(p *part, path string) *os.File {
	if !b.reserve(p.size) {
		return nil
	}
	f := create(path, bytes.NewReader(last(p.mem, int(p.size))))
	if f == nil {
		b.reserve(-p.size)
		return nil
	}
	p.mem, p.path = nil, path
	return f
}

// create returns a new open file with the content, or nil. It makes the folder again if that was deleted.
func create(path string, content io.Reader) *os.File {
	const flags = os.O_RDWR | os.O_CREATE | os.O_TRUNC
	f, err := os.OpenFile(path, flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		f, err = os.OpenFile(path, flags, 0o600)
	}
	if err != nil {
		return nil
	}
	if _, err := io.Copy(f, content); err != nil {
		f.Close()
		os.Remove(path)
		return nil
	}
	return f
}

// Save puts the stream on disk, from now on, so that it outlives this process.
// The tail moves too once the stream is closed.
func (b *Buffer) Save() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.save(b.closed)
}

// Suspend saves all of a stream that has not ended, for another process to Load and Reopen.
func (b *Buffer) Suspend() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.save(true)
}

func (b *Buffer) save(withTail bool) {
	b.durable = true
	b.restoreHead()
	if len(b.head.mem) > 0 {
		b.openHead()
	}
	if !withTail {
		return
	}
	b.closeWriter()
	if len(b.tail.mem) > 0 {
		if f := b.spill(&b.tail, b.opts.Path+".tail"); f != nil {
			f.Close()
		}
	}
}

// restoreHead writes the head's file again if it was deleted while we have it open.
func (b *Buffer) restoreHead() {
	if b.writer == nil || !missing(b.head.path) {
		return
	}
	if f := create(b.head.path, io.NewSectionReader(b.writer, 0, b.head.size)); f != nil {
		b.writer.Close()
		b.writer = f
	}
}

// noticeDeletion turns the parts whose files were deleted into a gap.
func (b *Buffer) noticeDeletion() {
	if b.writer == nil && missing(b.head.path) || missing(b.tail.path) {
		b.deleted = true
		b.remove()
	}
}

func missing(path string) bool {
	if path == "" {
		return false
	}
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Close ends the stream. It can still be read.
func (b *Buffer) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.restoreHead()
	b.closeWriter()
}

func (b *Buffer) closeWriter() {
	if b.writer != nil {
		b.writer.Close()
		b.writer = nil
	}
}

// Remove deletes the files of a closed stream, which then reads as one gap.
func (b *Buffer) Remove() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remove()
}

func (b *Buffer) remove() {
	if b.reserved > 0 || b.head.path != "" {
		os.Remove(b.opts.Path)
		os.Remove(b.opts.Path + ".tail")
		b.reserve(-b.reserved)
	}
	b.head, b.tail = part{}, part{}
}
