package audit

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"time"
)

const followEvery = 250 * time.Millisecond

// Calls returns one entry for each call that matches, oldest first, with the latest that is known of its outcome.
// It decodes from the log's end, so its cost follows the answer and not the log.
func Calls(path string, q Query) ([]Entry, error) {
	r := reader{path: path}
	defer r.close()
	return r.calls(q)
}

// Follow passes on what Calls would return, and then each batch of new entries, across rotations, until ctx ends.
// A call that outlasts a batch comes twice: as started, and with its outcome.
func Follow(ctx context.Context, path string, q Query, each func([]Entry)) error {
	r := reader{path: path}
	defer r.close()
	calls, err := r.calls(q)
	q.Last = 0
	for err == nil {
		each(calls)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followEvery):
		}
		var lines []byte
		lines, err = r.next()
		calls = joinLines(q, newestFirst(lines))
	}
	return err
}

// reader reads a log that is being written. It takes a file whole, since one stops growing at maxFileBytes.
type reader struct {
	path    string
	file    *os.File
	partial []byte // the start of a line
}

func (r *reader) calls(q Query) ([]Entry, error) {
	current, err := r.next()
	if err != nil {
		return nil, err
	}
	calls := joinLines(q, func(yield func([]byte) bool) {
		for line := range newestFirst(current) {
			if !yield(line) {
				return
			}
		}
		var older []byte
		older, err = os.ReadFile(r.path + olderSuffix)
		newestFirst(older)(yield)
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return calls, err
}

// next returns the whole lines that have been written since it was last called.
func (r *reader) next() (lines []byte, err error) {
	if r.file == nil {
		if r.file, err = os.Open(r.path); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	opened, err := r.file.Stat()
	if err != nil {
		return nil, err
	}
	now, _ := os.Stat(r.path)
	buffer := bytes.NewBuffer(r.partial)
	offset, _ := r.file.Seek(0, io.SeekCurrent)
	buffer.Grow(int(max(0, opened.Size()-offset)) + bytes.MinRead)
	_, err = buffer.ReadFrom(r.file)
	lines = buffer.Bytes()
	end := bytes.LastIndexByte(lines, '\n') + 1
	r.partial = bytes.Clone(lines[end:])
	if !os.SameFile(opened, now) {
		r.close() // it was rotated away before we read it, so we have all of it
	}
	return lines[:end], err
}

func (r *reader) close() {
	if r.file != nil {
		r.file.Close()
	}
	r.file, r.partial = nil, nil
}

func newestFirst(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := data; len(rest) > 0; {
			start := bytes.LastIndexByte(rest[:len(rest)-1], '\n') + 1
			if !yield(rest[start:]) {
				return
			}
			rest = rest[:start]
		}
	}
}
