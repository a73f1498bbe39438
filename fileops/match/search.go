package match

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxListed is how many matches of an ambiguous text are reported.
	maxListed = 50
	// skipSize is the longest text that bytes.Index finds in linear time on every processor.
	skipSize = 32
)

// A query is the search for one edit.
type query struct {
	Edit
	index   int
	level   level // the last one tried
	count   int   // of its matches
	lastEnd int   // of the latest one

	pattern      []byte // Old, normalised for the level
	leadingBlank bool   // Old starts with trailing whitespace, which the pattern lacks
	tail         string // whitespace that ends Old, which the pattern lacks

	// The search is Knuth, Morris and Pratt's, which takes linear time also in a repetitive file and goes on across chunks.
	matched int     // how much of the pattern the text so far ends with
	borders []int32 // how much still matches when the byte after pattern[:i+1] does not
	budget  int     // bytes that widenToLines may still compare, which bounds its time
}

// A hit is a match in the original. It is small because there may be a million.
type hit struct{ start, end, replacement int32 }

// prepare sets q up for a level, and reports whether that level could find anything new.
func (q *query) prepare(l level, size int) bool {
	if l == raw && !strings.HasSuffix(q.Old, "\r") {
		return false
	}
	*q = query{Edit: q.Edit, index: q.index, level: l, pattern: l.normalize(q.Old), budget: 16*size + 1<<20}
	if l >= tolerant {
		first, _ := cutLine(q.Old)
		_, tail := cutTrailing(q.Old)
		q.leadingBlank, q.tail = trimEnding(first) != "" && isBlankLine(first), strings.Map(toASCII, tail)
		// Whitespace alone, with its amount ignored, would match at every line.
		return len(bytes.Trim(q.pattern, "\n")) > 0
	}
	return true
}

// search adds the matches that a level finds for the queries to p.hits.
func (p *Plan) search(ctx context.Context, l level, queries []*query) error {
	active := slices.DeleteFunc(slices.Clone(queries), func(q *query) bool { return !q.prepare(l, len(p.text)) })
	for v := (&normalizer{orig: p.text, level: l}); len(active) > 0 && v.next(); {
		for _, q := range active {
			if err := ctx.Err(); err != nil {
				return err
			}
			p.scan(v, q)
			if len(p.hits) > maxSpans {
				return fmt.Errorf("the edits match more than %d times; make old_text longer, so that it matches less often", maxSpans)
			}
		}
		active = slices.DeleteFunc(active, (*query).finished)
	}
	for _, q := range queries {
		q.pattern, q.borders = nil, nil
	}
	return ctx.Err()
}

func (q *query) replacesAll() bool { return q.All && q.level != shifted }

func (q *query) finished() bool { return q.budget < 0 || !q.replacesAll() && q.count > maxListed }

// scan goes on with q's search in the normalizer's current chunk.
func (p *Plan) scan(v *normalizer, q *query) {
	text, opening := v.current.text, q.pattern[:min(len(q.pattern), skipSize)]
	for i := 0; i < len(text) && !q.finished() && len(p.hits) <= maxSpans; {
		if q.matched > 0 || len(text)-i < len(opening) {
			q.step(text[i])
			i++
		} else if found := bytes.Index(text[i:], opening); found >= 0 {
			i, q.matched = i+found+len(opening), len(opening)
		} else {
			i = len(text) - len(opening) + 1 // the pattern may still begin in what is left
		}
		if q.matched < len(q.pattern) {
			continue
		}
		if p.record(v, q, v.current.normal+i) && q.replacesAll() {
			q.matched = 0
		} else {
			q.fallBack() // Matches that overlap are ambiguous too.
		}
	}
}

func (q *query) step(b byte) {
	for q.matched > 0 && q.pattern[q.matched] != b {
		q.fallBack()
	}
	if q.pattern[q.matched] == b {
		q.matched++
	}
}

// fallBack shortens the partial match to the next one that is possible. The table is made only as far as it is needed.
func (q *query) fallBack() {
	if q.borders == nil {
		q.borders = make([]int32, 1, len(q.pattern))
	}
	for i := len(q.borders); i < q.matched; i++ {
		n := q.borders[i-1]
		for n > 0 && q.pattern[n] != q.pattern[i] {
			n = q.borders[n-1]
		}
		if q.pattern[n] == q.pattern[i] {
			n++
		}
		q.borders = append(q.borders, n)
	}
	q.matched = int(q.borders[q.matched-1])
}

// record adds a hit for the occurrence of the pattern that ends at a normalised offset, and reports whether it is a valid match.
func (p *Plan) record(v *normalizer, q *query, at int) bool {
	end, ok := v.end(at)
	if ok {
		end, ok = q.withTail(p.text, end)
	}
	if !ok {
		return false
	}
	start, ok := v.start(at - len(q.pattern))
	if q.leadingBlank {
		before, _ := cutTrailing(p.text[:start])
		start = len(before)
	}
	if ok && q.level == shifted {
		start, ok = q.widenToLines(p.text, start, end)
	}
	if !ok || q.replacesAll() && start < q.lastEnd {
		return false
	}
	if len(p.hits) == cap(p.hits) { // append would grow in small steps, and leave several times the garbage
		p.hits = slices.Grow(p.hits, min(3*len(p.hits), maxSpans-len(p.hits))+1)
	}
	p.hits = append(p.hits, hit{int32(start), int32(end), int32(q.index)})
	q.count++
	q.lastEnd = end
	return true
}

// withTail adds the whitespace that ends the old text to a match. Only where the line ends may its amount differ.
func (q *query) withTail(text string, end int) (int, bool) {
	if q.tail == "" {
		return end, true
	}
	blank, endsLine := blankAfter(text, end)
	if endsLine {
		return end + len(blank), true
	}
	wanted := q.tail
	for _, r := range blank {
		if wanted == "" || toASCII(r) != rune(wanted[0]) {
			break
		}
		wanted, end = wanted[1:], end+len(string(r))
	}
	return end, wanted == ""
}
