package spool

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"unicode/utf8"

	"termux-mcp/internal/base/chars"
	"termux-mcp/session/escape"
	"termux-mcp/session/internal/match"
)

// Page is a piece of a stream.
type Page struct {
	Data    []byte
	Offset  int64 // of its first byte
	Next    int64 // where the following page starts
	Total   int64
	Dropped int64 // the size of the stream's gap
	GapAt   int64 // and where that starts
	Deleted bool  // the gap is because someone deleted the files
	EOF     bool  // the stream is closed, and nothing follows
}

// Page reads about length raw bytes at offset, which counts from the end if negative.
// A page starts and ends between characters, and holds at least one where there is one.
func (b *Buffer) Page(offset int64, length int) (Page, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.noticeDeletion()
	if offset < 0 {
		offset = max(0, b.total+offset)
	}
	offset = min(offset, b.total)
	gapFrom, gapTo := b.gap()
	pastGap := gapFrom < gapTo && offset >= gapFrom
	floor := int64(0)
	if pastGap {
		offset, floor = max(offset, gapTo), gapTo
	}
	// A margin on both sides shows whether a character straddles an edge.
	data, start, err := b.read(max(floor, offset-utf8.UTFMax+1), offset+int64(length)+2*utf8.UTFMax)
	if err != nil {
		return Page{}, err
	}
	at := int(offset - start)
	from := chars.Start(data, at)
	if pastGap && offset == gapTo {
		from = orphans(data)
	}
	to := chars.Start(data, max(from, min(len(data), at+length)))
	if to == from {
		_, size := utf8.DecodeRune(data[from:])
		to += size
	}
	if !b.closed && start+int64(len(data)) == b.total {
		to = max(from, min(to, chars.Whole(data))) // the rest of the character is still to come
	}
	next := start + int64(to)
	return Page{
		Data: data[from:to], Offset: start + int64(from), Next: next, Total: b.total,
		Dropped: gapTo - gapFrom, GapAt: gapFrom, Deleted: b.deleted, EOF: b.closed && next == b.total,
	}, nil
}

// orphans counts the leading bytes of data that belong to a character before it.
func orphans(data []byte) int {
	n := 0
	for n < len(data) && n < utf8.UTFMax-1 && !utf8.RuneStart(data[n]) {
		n++
	}
	return n
}

const (
	searchChunk  = 256 << 10 // a longer line is searched in pieces
	searchWindow = 400       // of a long matching line
)

// Search is Page for the lines that match, each shown as "offset: line". It stops at about
// length bytes of those, or when ctx ends; Next continues it.
func (b *Buffer) Search(ctx context.Context, pattern *regexp.Regexp, offset int64, length int) (Page, error) {
	var found []byte
	first := int64(-1)
	for {
		page, err := b.Page(offset, searchChunk)
		if err != nil {
			return page, err
		}
		if first < 0 {
			first = page.Offset
		}
		chunk, atEnd := page.Data, len(page.Data) == 0 || page.Next == page.Total
		if i := bytes.LastIndexByte(chunk, '\n'); i >= 0 && !atEnd {
			chunk = chunk[:i+1]
		}
		offset = page.Offset
		stopped := false
		for raw := range bytes.Lines(chunk) {
			line := bytes.TrimRight(escape.Clean(raw, false), "\r\n")
			var entry []byte
			at, err := match.First(ctx, pattern, line)
			if at >= 0 {
				entry = searchEntry(line, offset, at)
			}
			stopped = err != nil || at >= 0 && len(found) > 0 && len(found)+len(entry) > length
			if stopped {
				break
			}
			found = append(found, entry...)
			offset += int64(len(raw))
		}
		if stopped || atEnd {
			page.Data, page.Offset, page.Next, page.EOF = found, first, offset, page.EOF && !stopped
			return page, nil
		}
	}
}

// searchEntry shows a matching line, or of a long one the part around the match.
func searchEntry(line []byte, offset int64, at int) []byte {
	if len(line) <= searchWindow {
		return fmt.Appendf(nil, "%d: %s\n", offset, line)
	}
	from := chars.Start(line, max(0, at-searchWindow/4))
	to := chars.Start(line, min(len(line), from+searchWindow))
	return fmt.Appendf(nil, "%d: %s [line cut]\n", offset+int64(from), line[from:to])
}
