package spool

import (
	"bytes"
	"unicode/utf8"

	"termux-mcp/session/escape"
)

// cleanLimit is how much raw output is cleaned whole, in case it then fits: a progress bar
// is thousands of frames but one line.
const cleanLimit = 512 << 10

// Cut says how much of a long stream to show from each end.
type Cut struct {
	Head, Tail int
	Chars      bool // count characters, not bytes
}

// Excerpt is the readable text of a stream from some offset on.
type Excerpt struct {
	Head, Tail string // Tail follows the omitted bytes, if any
	Offset     int64  // where Head starts
	OmittedAt  int64
	Omitted    int64
	Next       int64 // where the following excerpt starts
	Total      int64
	Dropped    int64 // the part of Omitted that was not kept
	Verbatim   bool  // Head is all of it, byte for byte
}

// Excerpt shows the stream from an offset on. show turns the raw bytes at an offset into text.
func (b *Buffer) Excerpt(from int64, cut Cut, show func(raw []byte, offset int64) []byte) (Excerpt, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.noticeDeletion()
	from = min(from, b.total)
	e := Excerpt{Offset: from, Next: b.total, Total: b.total}
	gapFrom, gapTo := b.gap()
	e.Dropped = max(0, gapTo-max(gapFrom, from))

	if e.Dropped == 0 && b.total-from <= max(cleanLimit, cut.bytes(cut.Head+cut.Tail)) {
		raw, _, err := b.read(from, b.total)
		if err != nil {
			return e, err
		}
		raw = b.settled(raw)
		if text := show(raw, from); cut.prefix(text, cut.Head+cut.Tail) == len(text) {
			e.Head, e.Next = string(text), from+int64(len(raw))
			e.Verbatim = bytes.Equal(text, raw) && utf8.Valid(raw)
			return e, nil
		}
	}

	head, _, err := b.read(from, from+cut.bytes(cut.Head))
	if err != nil {
		return e, err
	}
	if e.Dropped > 0 && from >= gapFrom {
		head = nil
	}
	head = head[:escape.Whole(head[:cut.prefix(head, cut.Head)])]
	e.Head, e.OmittedAt = string(show(head, from)), from+int64(len(head))

	const margin = 32 // to see a colour sequence that the cut would split
	floor := e.OmittedAt
	if e.Dropped > 0 {
		floor = gapTo
	}
	tail, start, err := b.read(max(floor, b.total-cut.bytes(cut.Tail)-margin), b.total)
	if err != nil {
		return e, err
	}
	tail = b.settled(tail)
	skip := cut.suffix(tail, cut.Tail)
	if i := bytes.LastIndexByte(tail[:skip], escape.ESC); i >= 0 {
		n, _ := escape.Len(tail[i:])
		skip = max(skip, i+n)
	}
	skip += orphans(tail[skip:])
	e.Tail = string(show(tail[skip:], start+int64(skip)))
	e.Omitted, e.Next = start+int64(skip)-e.OmittedAt, start+int64(len(tail))
	return e, nil
}

// settled leaves a half-written character or sequence at the end for the next excerpt.
func (b *Buffer) settled(data []byte) []byte {
	if b.closed {
		return data
	}
	return data[:escape.Whole(data)]
}

// bytes is the most room that n units take.
func (c Cut) bytes(n int) int64 {
	if c.Chars {
		return int64(n) * utf8.UTFMax
	}
	return int64(n)
}

// prefix is where the first n units of data end.
func (c Cut) prefix(data []byte, n int) int {
	if !c.Chars {
		return min(n, len(data))
	}
	i := 0
	for ; n > 0 && i < len(data); n-- {
		_, size := utf8.DecodeRune(data[i:])
		i += size
	}
	return i
}

// suffix is where the last n units of data start.
func (c Cut) suffix(data []byte, n int) int {
	if !c.Chars {
		return max(0, len(data)-n)
	}
	return c.prefix(data, utf8.RuneCount(data)-n)
}
