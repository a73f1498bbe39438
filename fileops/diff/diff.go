// Package diff writes the unified diff of an edit. It compares only the lines around the edit's spans.
package diff

import (
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"termux-mcp/fileops/internal/align"
	"termux-mcp/fileops/match"
	"termux-mcp/internal/base/chars"
)

const (
	contextLines = 3
	// Past any of these limits, changed lines are shown as one removal and one addition: still true, only longer.
	maxTime      = 250 * time.Millisecond
	maxLines     = 20_000
	maxBeyondCut = 2 << 20 // bytes of changed lines in a row, beyond those that the diff has room for
)

// Span says that old[Start:End] became Size bytes.
type Span struct{ Start, End, Size int }

// A block is a run of whole lines, old[start:end], and the lines that replace them.
type block struct {
	start, end int
	added      string
}

// Unified returns the diff from old to updated, which differ only in spans, for the file called name.
// Beyond maxBytes (0: no limit) it is cut, at the end of a line where it can be.
func Unified(name, old, updated string, spans []Span, maxBytes int) (text string, cut bool) {
	changes := make([]match.Span, len(spans))
	growth := 0
	for i, span := range spans {
		changes[i] = match.Span{Start: span.Start, End: span.End, New: updated[span.Start+growth:][:span.Size]}
		growth += span.Size - (span.End - span.Start)
	}
	return OfSpans(name, old, slices.Values(changes), maxBytes)
}

// OfSpans is Unified without the updated text. Its work ends where the diff is cut.
func OfSpans(name, old string, spans iter.Seq[match.Span], maxBytes int) (text string, cut bool) {
	w := writer{old: old, name: name, max: maxBytes}
	room := math.MaxInt
	if maxBytes > 0 {
		room = min(maxBytes, math.MaxInt-maxBeyondCut) + maxBeyondCut
	}
	deadline := time.Now().Add(maxTime)
	for region := range regions(old, spans, room) {
		if len(region.added) == room {
			w.add(region)
		} else {
			compare(old, region, deadline, w.add)
		}
		if w.willBeFull() {
			break
		}
	}
	w.flush()
	text = w.out.String()
	if !w.full() {
		return text, false
	}
	end := strings.LastIndexByte(text[:maxBytes], '\n') + 1
	if end < maxBytes/2 {
		end = chars.Start(text, maxBytes)
	}
	return text[:end], true
}

// regions widens the spans to whole lines and joins those that then touch. It keeps room bytes of a region's new lines.
func regions(old string, spans iter.Seq[match.Span], room int) iter.Seq[block] {
	return func(yield func(block) bool) {
		var added strings.Builder
		add := func(text string) { added.WriteString(text[:min(len(text), room-added.Len())]) }
		start, done, end := 0, 0, -1 // of the open region; added holds its new text up to done
		finish := func() bool {
			add(old[done:end])
			return yield(block{start, end, added.String()})
		}
		for span := range spans {
			if span.Start > end || added.Len() == room {
				if end >= 0 && !finish() {
					return
				}
				added.Reset()
				start = strings.LastIndexByte(old[:span.Start], '\n') + 1
				done = start
			}
			add(old[done:span.Start])
			add(span.New)
			done = span.End
			if span.End >= end {
				end = span.End + len(chars.FirstLine(old[span.End:]))
			}
		}
		if end >= 0 {
			finish()
		}
	}
}

// compare narrows a region to the blocks whose lines differ.
func compare(old string, r block, deadline time.Time, add func(block)) {
	a, b := old[r.start:r.end], r.added
	for a != "" && chars.FirstLine(a) == chars.FirstLine(b) {
		n := len(chars.FirstLine(a))
		a, b, r.start = a[n:], b[n:], r.start+n
	}
	for a != "" && chars.LastLine(a) == chars.LastLine(b) {
		n := len(chars.LastLine(a))
		a, b = a[:len(a)-n], b[:len(b)-n]
	}
	if countLines(a)+countLines(b) > maxLines || time.Now().After(deadline) {
		add(block{r.start, r.start + len(a), b})
		return
	}
	oldLines, newLines := slices.Collect(strings.Lines(a)), slices.Collect(strings.Lines(b))
	size := func(lines []string) (n int) {
		for _, line := range lines {
			n += len(line)
		}
		return n
	}
	runs, _ := align.Common(oldLines, newLines, deadline)
	at, i, j := r.start, 0, 0
	for _, run := range runs {
		end := at + size(oldLines[i:run.A])
		add(block{at, end, strings.Join(newLines[j:run.B], "")})
		i, j = run.A+run.N, run.B+run.N
		at = end + size(oldLines[run.A:i])
	}
}

func countLines(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(text[:len(text)-1], "\n") + 1
}
