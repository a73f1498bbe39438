package fileops

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"

	"termux-mcp/fileops/internal/textenc"
)

// scanSize is small enough to stay in the processor's cache between the read and the count.
const scanSize = 128 << 10

// A textFile finds lines by streaming. Its text lies between start and size; what is appended later is not seen.
type textFile struct {
	ctx         context.Context
	file        io.ReaderAt
	start, size int64
	head        []byte
	hints       textenc.Hints
	buffer      []byte
	textenc.Decision
}

func (t *textFile) bytesAt(at int64, into []byte) ([]byte, error) {
	if err := t.ctx.Err(); err != nil {
		return nil, err
	}
	n, err := t.file.ReadAt(into, at)
	if n == len(into) {
		return into, nil
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it shrank while it was read; try again")
	}
	return nil, err
}

func (t *textFile) chunk(from, to int64) ([]byte, error) {
	if t.buffer == nil {
		t.buffer = make([]byte, min(t.size, scanSize))
	}
	return t.bytesAt(from, t.buffer[:min(to-from, scanSize)])
}

// forward skips up to n line feeds between from and to. It returns the offset where it stopped and how many it skipped.
func (t *textFile) forward(from, to int64, n int) (at int64, passed int, err error) {
	for at = from; at < to && passed < n; {
		chunk, err := t.chunk(at, to)
		if err != nil {
			return 0, 0, err
		}
		count := t.Encoding.CountLines(chunk)
		if count >= n-passed {
			return at + int64(t.Encoding.AfterLines(chunk, n-passed)), n, nil
		}
		at, passed = at+int64(len(chunk)), passed+count
	}
	return at, passed, nil
}

// lastUnit is the offset of the last code unit. A line feed there starts no further line.
func (t *textFile) lastUnit() int64 {
	width := int64(t.Encoding.Width())
	return (t.size - 1) / width * width
}

// backward finds the start of the nth line before end, or of the file. It returns how many lines follow.
func (t *textFile) backward(end int64, n int) (at int64, lines int, err error) {
	for end > t.start {
		from := max(t.start, end-scanSize)
		chunk, err := t.chunk(from, end)
		if err != nil {
			return 0, 0, err
		}
		count := t.Encoding.CountLines(chunk)
		if lines+count >= n {
			return from + int64(t.Encoding.AfterLines(chunk, lines+count-n+1)), n, nil
		}
		end, lines = from, lines+count
	}
	return t.start, lines + 1, nil
}

// locate gives the offset and the number of the line at which the page starts, and sets total where lines are counted.
func (t *textFile) locate(options ReadOptions, total *int) (at int64, line int, err error) {
	if options.ByteOffset < 0 || options.ByteOffset > t.size {
		return 0, 0, because(fs.ErrInvalid, "byte offset %d is outside the file, which has %d bytes", options.ByteOffset, t.size)
	}
	if t.size == t.start {
		*total = 0
		return t.size, 0, nil
	}
	var passed int
	switch {
	case options.ByteOffset > 0:
		at = max(options.ByteOffset, t.start)
		if at < t.size {
			at -= at % int64(t.Encoding.Width())
		}
		_, passed, err = t.forward(t.start, min(at, t.lastUnit()), math.MaxInt)
	case options.Offset < 0:
		at, line, err = t.backward(t.lastUnit(), -max(options.Offset, -math.MaxInt))
		if err == nil && at > t.start && t.size > maxCounted {
			return at, -line, nil
		}
		if err == nil {
			_, passed, err = t.forward(t.start, at, math.MaxInt)
		}
	default:
		at, passed, err = t.forward(t.start, t.lastUnit(), options.Offset-1)
		if err == nil && passed < options.Offset-1 {
			err = because(fs.ErrInvalid, "line %d is past the end of the file, which has %d lines", options.Offset, passed+1)
		}
	}
	if err == nil && t.size <= maxCounted {
		var rest int
		_, rest, err = t.forward(at, t.lastUnit(), math.MaxInt)
		*total = passed + rest + 1
	}
	return at, passed + 1, err
}
