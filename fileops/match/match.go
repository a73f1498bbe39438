// Package match finds the text that edits replace. Tolerance serves only to locate it: the result is a list of spans
// of the original, so no byte outside a match can change, and nothing is ever matched on a similarity score.
package match

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxSpans bounds the memory of a replace-all.
const maxSpans = 1_000_000

// ErrAmbiguous is wrapped by the error for an old text that has several matches.
var ErrAmbiguous = errors.New("ambiguous")

// Edit replaces Old, which must occur once unless All is set, with New.
type Edit struct {
	Old, New string
	All      bool
}

// Span is the replacement of text[Start:End] with New.
type Span struct {
	Start, End int
	New        string
	edit       int
}

// Error is the failure of the edit with the given index.
type Error struct {
	Index int
	Err   error
}

func (e *Error) Error() string { return fmt.Sprintf("edit %d: %v", e.Index+1, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Find matches every edit against text and returns the spans in order. fuzzy says that one needed more tolerance
// than LF for CRLF. It fails rather than let the result outgrow maxSize.
func Find(ctx context.Context, text string, edits []Edit, maxSize int) (spans []Span, fuzzy bool, err error) {
	queries := make([]*query, len(edits))
	for i, edit := range edits {
		if edit.Old == "" {
			return nil, false, &Error{i, errors.New("the old text is empty; give the text to replace, or write the whole file")}
		}
		queries[i] = &query{Edit: edit, index: i}
	}
	room := maxSpans
	missing := slices.Clone(queries)
	for _, level := range []level{exact, raw, tolerant} {
		if err := level.search(ctx, text, missing, &room); err != nil {
			return nil, false, err
		}
		fuzzy = level == tolerant
		if missing = slices.DeleteFunc(missing, func(q *query) bool { return len(q.found) > 0 }); len(missing) == 0 {
			break
		}
	}
	for _, q := range queries {
		switch {
		case len(q.found) == 0:
			return nil, false, &Error{q.index, explainMiss(text, q.Edit)}
		case len(q.found) > 1 && !q.All:
			return nil, false, &Error{q.index, explainAmbiguity(text, q.found)}
		}
		spans = append(spans, q.found...)
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Or(a.Start-b.Start, a.edit-b.edit) })
	size, lines := len(text), endings{text: text, next: -1}
	for i := range spans {
		span := &spans[i]
		if i > 0 && span.Start < spans[i-1].End {
			return nil, false, &Error{span.edit, fmt.Errorf("it overlaps edit %d at line %d; every edit is matched against the original, so join the two into one",
				spans[i-1].edit+1, 1+strings.Count(text[:span.Start], "\n"))}
		}
		span.New = lines.adapt(span.Start, span.End, edits[span.edit].New)
		if size += len(span.New) - (span.End - span.Start); size > maxSize {
			return nil, false, &Error{span.edit, fmt.Errorf("the file would grow beyond %d MiB", maxSize>>20)}
		}
	}
	return spans, fuzzy, nil
}

// Apply returns text with the spans replaced.
func Apply(text string, spans []Span) string {
	size := len(text)
	for _, span := range spans {
		size += len(span.New) - (span.End - span.Start)
	}
	var out strings.Builder
	out.Grow(size)
	at := 0
	for _, span := range spans {
		out.WriteString(text[at:span.Start])
		out.WriteString(span.New)
		at = span.End
	}
	out.WriteString(text[at:])
	return out.String()
}

// endings gives new lines the endings of those they replace. Spans must come in order.
type endings struct {
	text   string
	next   int    // the end of the last line looked at, so that a long line is scanned once
	ending string // that line's ending, or that of the line before where it has none
}

func (e *endings) adapt(start, end int, replacement string) string {
	if !strings.Contains(replacement, "\n") {
		return replacement
	}
	fallback := e.ofLine(end - 1)
	if fallback == "" { // The file has no line ending to follow.
		return replacement
	}
	old := strings.SplitAfter(e.text[start:end], "\n")
	lines := strings.SplitAfter(replacement, "\n")
	old, last, lines := old[:len(old)-1], lines[len(lines)-1], lines[:len(lines)-1]
	// Lines that stay at the end of the match keep their own ending, however many come or go before them.
	kept := 0
	for kept < min(len(old), len(lines)) && body(old[len(old)-1-kept]) == body(lines[len(lines)-1-kept]) {
		kept++
	}
	var out strings.Builder
	for i, line := range lines {
		ending := fallback
		if len(old) > 0 {
			j := min(i, len(old)-1)
			if i >= len(lines)-kept {
				j = i + len(old) - len(lines)
			}
			ending = old[j][len(body(old[j])):]
		}
		out.WriteString(body(line))
		out.WriteString(ending)
	}
	out.WriteString(last)
	return out.String()
}

func (e *endings) ofLine(at int) string {
	if at <= e.next {
		return e.ending
	}
	feed := strings.IndexByte(e.text[at:], '\n')
	if feed >= 0 {
		feed += at
		e.next = feed
	} else {
		feed, e.next = strings.LastIndexByte(e.text, '\n'), len(e.text)
	}
	line := e.text[:feed+1]
	e.ending = line[len(body(line)):]
	return e.ending
}

// body is a line without its LF or CRLF.
func body(line string) string {
	if rest, ok := strings.CutSuffix(line, "\n"); ok {
		return strings.TrimSuffix(rest, "\r")
	}
	return line
}
