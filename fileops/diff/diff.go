// Package diff writes the unified diff of an edit. It compares only the lines around the edit's spans.
package diff

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	contextLines = 3
	// Past either limit, changed lines are shown as one removal and one addition: still true, only longer.
	maxTime  = 250 * time.Millisecond
	maxLines = 20_000
)

// Span says that old[Start:End] became Size bytes.
type Span struct{ Start, End, Size int }

// A block is a run of whole lines in each text, by byte offsets.
type block struct{ oldStart, oldEnd, newStart, newEnd int }

// Unified returns the diff from old to updated, which differ only in spans, for the file called name.
// Beyond maxBytes (0: no limit) it is cut, at the end of a line where it can be.
func Unified(name, old, updated string, spans []Span, maxBytes int) (text string, cut bool) {
	w := writer{old: old, updated: updated, name: name, max: maxBytes}
	deadline := time.Now().Add(maxTime)
	for region := range regions(old, spans) {
		for _, b := range compare(old, updated, region, deadline) {
			w.add(b)
		}
	}
	w.flush()
	text = w.out.String()
	if maxBytes == 0 || len(text) <= maxBytes {
		return text, false
	}
	end := strings.LastIndexByte(text[:maxBytes], '\n') + 1
	if end < maxBytes/2 {
		for end = maxBytes; end > 0 && !utf8.RuneStart(text[end]); {
			end--
		}
	}
	return text[:end], true
}

// regions widens the spans to whole lines and joins those that then touch.
func regions(old string, spans []Span) iter.Seq[block] {
	return func(yield func(block) bool) {
		shift := 0
		for i := 0; i < len(spans); {
			start := strings.LastIndexByte(old[:spans[i].Start], '\n') + 1
			b := block{oldStart: start, oldEnd: spans[i].Start, newStart: start + shift}
			for ; i < len(spans) && spans[i].Start <= b.oldEnd; i++ {
				span := spans[i]
				shift += span.Size - (span.End - span.Start)
				if span.End >= b.oldEnd {
					b.oldEnd = span.End + len(firstLine(old[span.End:]))
				}
			}
			if b.newEnd = b.oldEnd + shift; !yield(b) {
				return
			}
		}
	}
}

func firstLine(text string) string {
	if i := strings.IndexByte(text, '\n'); i >= 0 {
		return text[:i+1]
	}
	return text
}

func lastLine(text string) string {
	return text[strings.LastIndexByte(strings.TrimSuffix(text, "\n"), '\n')+1:]
}

func countLines(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(text[:len(text)-1], "\n") + 1
}

// compare narrows a region to the blocks whose lines differ.
func compare(old, updated string, r block, deadline time.Time) []block {
	a, b := old[r.oldStart:r.oldEnd], updated[r.newStart:r.newEnd]
	for a != "" && firstLine(a) == firstLine(b) {
		n := len(firstLine(a))
		a, b, r.oldStart, r.newStart = a[n:], b[n:], r.oldStart+n, r.newStart+n
	}
	for a != "" && lastLine(a) == lastLine(b) {
		n := len(lastLine(a))
		a, b, r.oldEnd, r.newEnd = a[:len(a)-n], b[:len(b)-n], r.oldEnd-n, r.newEnd-n
	}
	if a == "" && b == "" {
		return nil
	}
	if m, n := countLines(a), countLines(b); m == 0 || n == 0 || m+n == 2 || m+n > maxLines || time.Now().After(deadline) {
		return []block{r}
	}
	// DiffTimeout is no bound, so the deadline goes to DiffBisect, which panics on a side of under two lines.
	dmp := diffmatchpatch.New()
	dmp.DiffTimeout = 0
	runesA, runesB, _ := dmp.DiffLinesToRunes(a, b)
	var diffs []diffmatchpatch.Diff
	if len(runesA) < 2 || len(runesB) < 2 {
		diffs = dmp.DiffMainRunes(runesA, runesB, false)
	} else {
		diffs = dmp.DiffBisect(string(runesA), string(runesB), deadline)
	}
	var blocks []block
	oldAt, newAt := r.oldStart, r.newStart
	for _, d := range diffs {
		next := block{oldStart: oldAt, newStart: newAt}
		for range utf8.RuneCountInString(d.Text) {
			if d.Type != diffmatchpatch.DiffInsert {
				oldAt += len(firstLine(old[oldAt:]))
			}
			if d.Type != diffmatchpatch.DiffDelete {
				newAt += len(firstLine(updated[newAt:]))
			}
		}
		if next.oldEnd, next.newEnd = oldAt, newAt; d.Type != diffmatchpatch.DiffEqual && d.Text != "" {
			blocks = append(blocks, next)
		}
	}
	return blocks
}

// A writer gathers blocks into hunks.
type writer struct {
	old, updated, name string
	max                int
	out                strings.Builder
	hunk               []block
	// The lines of each text before oldAt and newAt have been counted.
	oldAt, newAt, oldLine, newLine int
}

func (w *writer) full() bool { return w.max > 0 && w.out.Len() > w.max }

func (w *writer) add(b block) {
	if len(w.hunk) > 0 {
		last := &w.hunk[len(w.hunk)-1]
		if last.oldEnd == b.oldStart {
			last.oldEnd, last.newEnd = b.oldEnd, b.newEnd
			return
		}
		if strings.Count(w.old[last.oldEnd:b.oldStart], "\n") > 2*contextLines {
			w.flush()
		}
	}
	w.hunk = append(w.hunk, b)
}

func (w *writer) flush() {
	hunk := w.hunk
	if w.hunk = w.hunk[:0]; len(hunk) == 0 || w.full() {
		return
	}
	if w.out.Len() == 0 {
		fmt.Fprintf(&w.out, "--- %s\n+++ %s\n", quote("a/"+w.name), quote("b/"+w.name))
	}
	first, last := hunk[0], hunk[len(hunk)-1]
	start, end := first.oldStart, last.oldEnd
	for range contextLines {
		start -= len(lastLine(w.old[:start]))
		end += len(firstLine(w.old[end:]))
	}
	newStart, newEnd := first.newStart-(first.oldStart-start), last.newEnd+(end-last.oldEnd)
	w.oldLine += strings.Count(w.old[w.oldAt:start], "\n")
	w.newLine += strings.Count(w.updated[w.newAt:newStart], "\n")
	w.oldAt, w.newAt = start, newStart
	fmt.Fprintf(&w.out, "@@ -%s +%s @@\n", lineRange(w.oldLine, w.old[start:end]), lineRange(w.newLine, w.updated[newStart:newEnd]))
	for _, b := range hunk {
		w.lines(' ', w.old[start:b.oldStart])
		w.lines('-', w.old[b.oldStart:b.oldEnd])
		w.lines('+', w.updated[b.newStart:b.newEnd])
		start = b.oldEnd
	}
	w.lines(' ', w.old[start:end])
}

func (w *writer) lines(mark byte, text string) {
	for line := range strings.Lines(text) {
		if w.full() {
			return
		}
		w.out.WriteByte(mark)
		if w.max > 0 {
			line = line[:min(len(line), w.max)]
		}
		if w.out.WriteString(line); !strings.HasSuffix(line, "\n") {
			w.out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

func lineRange(before int, text string) string {
	n := countLines(text)
	return fmt.Sprintf("%d,%d", before+min(n, 1), n)
}

// quote writes a file's name so that patch and git read it back, and so that it cannot add a line to the diff.
func quote(name string) string {
	special := func(b byte) bool { return b < ' ' || b == 0x7f || b == '"' || b == '\\' }
	if !slices.ContainsFunc([]byte(name), special) && !strings.HasSuffix(name, " ") {
		if strings.Contains(name, " ") {
			return name + "\t"
		}
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		if special(b) {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + `"`
}
