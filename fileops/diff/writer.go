package diff

import (
	"fmt"
	"slices"
	"strings"

	"termux-mcp/internal/base/chars"
)

// A writer gathers blocks into hunks.
type writer struct {
	old, name string
	max       int
	out       strings.Builder
	hunk      []block
	hunkBytes int
	// counted is the offset in old up to which lines are counted. growth is how many lines the hunks so far have added.
	counted, line, growth int
}

func (w *writer) full() bool       { return w.max > 0 && w.out.Len() > w.max }
func (w *writer) willBeFull() bool { return w.max > 0 && w.out.Len()+w.hunkBytes > w.max }

func (w *writer) add(b block) {
	if b.start == b.end && b.added == "" {
		return
	}
	if len(w.hunk) > 0 && strings.Count(w.old[w.hunk[len(w.hunk)-1].end:b.start], "\n") > 2*contextLines {
		w.flush()
	}
	w.hunk = append(w.hunk, b)
	w.hunkBytes += b.end - b.start + len(b.added)
}

func (w *writer) flush() {
	hunk := w.hunk
	w.hunk, w.hunkBytes = w.hunk[:0], 0
	if len(hunk) == 0 || w.full() {
		return
	}
	if w.out.Len() == 0 {
		fmt.Fprintf(&w.out, "--- %s\n+++ %s\n", quote("a/"+w.name), quote("b/"+w.name))
	}
	start, end := hunk[0].start, hunk[len(hunk)-1].end
	for range contextLines {
		start -= len(chars.LastLine(w.old[:start]))
		end += len(chars.FirstLine(w.old[end:]))
	}
	w.line += strings.Count(w.old[w.counted:start], "\n")
	w.counted = start
	oldLines, growth := countLines(w.old[start:end]), 0
	for _, b := range hunk {
		growth += countLines(b.added) - countLines(w.old[b.start:b.end])
	}
	fmt.Fprintf(&w.out, "@@ -%s +%s @@\n", lineRange(w.line, oldLines), lineRange(w.line+w.growth, oldLines+growth))
	w.growth += growth
	for len(hunk) > 0 {
		touching := 1
		for touching < len(hunk) && hunk[touching].start == hunk[touching-1].end {
			touching++
		}
		w.lines(' ', w.old[start:hunk[0].start])
		start = hunk[touching-1].end
		w.lines('-', w.old[hunk[0].start:start])
		for _, b := range hunk[:touching] {
			w.lines('+', b.added)
		}
		hunk = hunk[touching:]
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
		w.out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			w.out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

func lineRange(before, n int) string {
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
