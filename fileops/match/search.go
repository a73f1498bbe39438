package match

import (
	"context"
	"fmt"
	"math/bits"
	"strings"
)

const (
	// maxListed is how many matches of an ambiguous text are reported.
	maxListed = 50
	// indexFrom is the number of patterns from which two passes for all beat one fast pass for each.
	indexFrom = 48
	gramSize  = 8
)

// A level is a degree of tolerance. An edit is matched at the first level that finds it at all.
type level int

const (
	exact level = iota // LF and CRLF match each other
	raw                // for an old text that ends in the middle of a CRLF
	tolerant
)

// A query is the search for one edit.
type query struct {
	Edit
	index int
	found []Span

	pattern string // Old as the current level's view shows it
	lead    bool   // Old starts with trailing whitespace, which the pattern lacks
	tail    string // whitespace that ends Old, which the pattern lacks
}

type searcher struct {
	*view
	room *int // how many more spans may be found
}

func (l level) search(ctx context.Context, text string, queries []*query, room *int) error {
	var active []*query
	for _, q := range queries {
		switch q.pattern = ""; {
		case l == exact:
			q.pattern = lineView(q.Old).text
		case l == raw && strings.HasSuffix(q.Old, "\r"):
			q.pattern = q.Old
		case l == tolerant:
			q.pattern = tolerantView(q.Old).text
			q.lead = strings.HasPrefix(q.pattern, "\n") && body(q.Old[:strings.IndexByte(q.Old, '\n')+1]) != ""
			q.tail = strings.Map(plain, q.Old[len(strings.TrimRightFunc(q.Old, isBlank)):])
		}
		// Whitespace alone, with its amount ignored, would match at every line.
		if q.pattern != "" && (l != tolerant || strings.Trim(q.pattern, "\n") != "") {
			active = append(active, q)
		}
	}
	if len(active) == 0 {
		return nil
	}
	s := searcher{&view{text: text}, room}
	switch l {
	case exact:
		s.view = lineView(text)
	case tolerant:
		s.view = tolerantView(text)
	}
	var bySize [gramSize + 1][]*query
	for _, q := range active {
		size := min(len(q.pattern), gramSize)
		bySize[size] = append(bySize[size], q)
	}
	for size, group := range bySize {
		if len(group) >= indexFrom {
			s.scanAll(ctx, group, size)
			continue
		}
		for _, q := range group {
			s.scan(ctx, q)
		}
	}
	if *room < 0 {
		return fmt.Errorf("the edits match more than %d places; use a command such as sed", maxSpans)
	}
	return ctx.Err()
}

// wants reports whether q has use for a match that starts at the view's offset at.
func (s searcher) wants(q *query, at int) bool {
	if !q.All || len(q.found) == 0 {
		return len(q.found) <= maxListed
	}
	start, _ := s.start(at, q.lead)
	return start >= q.found[len(q.found)-1].End && *s.room >= 0
}

// take records the pattern's occurrence at the view's offset at, if it is a match, and reports whether it was.
func (s searcher) take(q *query, at int) bool {
	end, wide := at+len(q.pattern), false
	switch rest := s.text[end:]; {
	case q.tail == "":
	case strings.HasPrefix(rest, q.tail):
		end += len(q.tail)
	case rest == "" || rest[0] == '\n':
		wide = true
	default: // Whitespace that ends the old text is trailing only where the line ends.
		return false
	}
	from, startOK := s.start(at, q.lead)
	to, endOK := s.end(end, wide)
	if !startOK || !endOK {
		return false
	}
	q.found = append(q.found, Span{Start: from, End: to, edit: q.index})
	*s.room--
	return true
}

func (s searcher) scan(ctx context.Context, q *query) {
	for at := 0; ctx.Err() == nil && *s.room >= 0 && (q.All || len(q.found) <= maxListed); {
		i := strings.Index(s.text[at:], q.pattern)
		if i < 0 {
			return
		}
		at += i
		if s.wants(q, at) && s.take(q, at) && q.All {
			at += len(q.pattern)
		} else {
			at++ // Matches that overlap are ambiguous too.
		}
	}
}

// scanAll finds many patterns in two passes. The first counts the text's runs of size bytes, so that each pattern can
// be filed under its rarest run; the second compares a pattern only where that run occurs.
func (s searcher) scanAll(ctx context.Context, queries []*query, size int) {
	width := min(max(bits.Len(uint(len(s.text))), 8), 22)
	counts := make([]uint8, 1<<width)
	grams := func(text string, visit func(at int, slot uint32)) {
		var gram uint64
		for i := range len(text) {
			if gram = gram<<8 | uint64(text[i]); i+1 >= size {
				visit(i+1-size, uint32((gram<<(64-8*size)>>(64-8*size))*0x9e3779b97f4a7c15>>(64-width)))
			}
		}
	}
	grams(s.text, func(_ int, slot uint32) { counts[slot] = min(counts[slot], 254) + 1 })
	type anchor struct {
		*query
		offset int
	}
	anchors := make(map[uint32][]anchor, len(queries))
	for _, q := range queries {
		best, bestSlot := -1, uint32(0)
		grams(q.pattern, func(at int, slot uint32) {
			if best < 0 || counts[slot] < counts[bestSlot] {
				best, bestSlot = at, slot
			}
		})
		anchors[bestSlot] = append(anchors[bestSlot], anchor{q, best})
	}
	clear(counts)
	for slot := range anchors {
		counts[slot] = 1
	}
	grams(s.text, func(at int, slot uint32) {
		if counts[slot] == 0 || ctx.Err() != nil {
			return
		}
		for _, a := range anchors[slot] {
			if start := at - a.offset; start >= 0 && s.wants(a.query, start) && strings.HasPrefix(s.text[start:], a.pattern) {
				s.take(a.query, start)
			}
		}
	})
}
