// Package match finds the text that edits replace. Tolerance serves only to locate it: the result is a list of spans
// of the original, so no byte outside a match can change, and nothing is ever matched on a similarity score.
package match

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

const (
	// maxSpans bounds the memory of a replace-all.
	maxSpans = 1_000_000
	// maxVariants bounds the distinct texts that fuzzy matches may find, each of which needs its own replacement.
	maxVariants = 20_000
)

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
}

// Error is the failure of the edit with the given index.
type Error struct {
	Index int
	Err   error
}

func (e *Error) Error() string { return fmt.Sprintf("edit %d: %v", e.Index+1, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// A Plan is where edits apply in a text. It holds a match in twelve bytes, and works out each span when asked.
type Plan struct {
	Fuzzy  bool   // an edit needed more tolerance than LF for CRLF
	Size   int    // of the result
	Remark string // about the first span where the result is plainly not what was meant

	text         string
	hits         []hit
	replacements []replacement // first each edit's own, then those for fuzzy matches
}

type replacement struct {
	*query
	text, remark string
}

// Find is Locate for a caller that wants all the spans at once.
func Find(ctx context.Context, text string, edits []Edit, maxSize int) (spans []Span, fuzzy bool, err error) {
	p, err := Locate(ctx, text, edits, maxSize)
	if err != nil {
		return nil, false, err
	}
	return slices.Collect(p.Spans()), p.Fuzzy, nil
}

// Locate matches every edit against text. It fails rather than let the result outgrow maxSize.
func Locate(ctx context.Context, text string, edits []Edit, maxSize int) (*Plan, error) {
	p := &Plan{text: text}
	queries := make([]*query, len(edits))
	for i, edit := range edits {
		if edit.Old == "" {
			return nil, &Error{i, errors.New("the old text is empty; give the text to replace, or write the whole file")}
		}
		queries[i] = &query{Edit: edit, index: i}
		p.replacements = append(p.replacements, replacement{query: queries[i], text: edit.New})
	}
	missing := slices.Clone(queries)
	for l := exact; l <= shifted && len(missing) > 0; l++ {
		if err := p.search(ctx, l, missing); err != nil {
			return nil, err
		}
		p.Fuzzy = l >= tolerant
		missing = slices.DeleteFunc(missing, func(q *query) bool { return q.count > 0 })
	}
	for _, q := range queries {
		switch {
		case q.count > 1 && !q.replacesAll():
			return nil, &Error{q.index, p.explainAmbiguity(q)}
		case q.count == 0 || q.budget < 0:
			miss := explainMiss(ctx, text, q.Edit)
			return nil, cmp.Or[error](ctx.Err(), &Error{q.index, miss})
		}
	}
	slices.SortFunc(p.hits, func(a, b hit) int { return int(cmp.Or(a.start-b.start, a.replacement-b.replacement)) })
	if err := p.fitToFile(ctx); err != nil {
		return nil, err
	}
	if err := p.check(ctx, maxSize); err != nil {
		return nil, err
	}
	return p, nil
}

// fitToFile gives each fuzzy match a replacement with the file's own indentation and characters.
func (p *Plan) fitToFile(ctx context.Context) error {
	type variant struct {
		edit  int
		found string
	}
	known := map[variant]int32{}
	for i, h := range p.hits {
		q := p.replacements[h.replacement].query
		if q.level < tolerant {
			continue
		}
		key := variant{q.index, p.text[h.start:h.end]}
		if known[key] == 0 {
			r, err := q.fit(key.found)
			if len(known) == maxVariants {
				err = errTooLoose
			}
			if err := cmp.Or(ctx.Err(), err); err != nil {
				return &Error{q.index, err}
			}
			known[key] = int32(len(p.replacements))
			p.replacements = append(p.replacements, r)
		}
		p.hits[i].replacement = known[key]
	}
	return nil
}

func (q *query) fit(found string) (r replacement, err error) {
	if max(len(q.Old), len(q.New)) > maxFuzzyBytes {
		return r, errTooLoose
	}
	r = replacement{query: q, text: withLF(q.New)}
	old, found := withLF(q.Old), withLF(found)
	if q.level == shifted {
		old, r.text, r.remark, err = shiftEdit(old, r.text, found)
	}
	if err == nil {
		r.text, err = keepTolerated(old, r.text, found)
	}
	return r, err
}

// check refuses overlaps and runaway growth, and sets Size and Remark.
func (p *Plan) check(ctx context.Context, maxSize int) error {
	p.Size = len(p.text)
	i, addedLines := 0, 0
	for span := range p.Spans() {
		r := p.replacements[p.hits[i].replacement]
		if i > 0 && p.hits[i].start < p.hits[i-1].end {
			const format = "it overlaps edit %d at line %d; every edit is matched against the original, so join the two into one"
			return &Error{r.index, fmt.Errorf(format, p.replacements[p.hits[i-1].replacement].index+1, lineNumber(p.text, span.Start))}
		}
		p.Size += len(span.New) - (span.End - span.Start)
		if p.Size > maxSize {
			return &Error{r.index, fmt.Errorf("the file would grow beyond %d MiB", maxSize>>20)}
		}
		if p.Remark == "" && misindents(p.text, span.Start, span.End, span.New) {
			r.remark = "the old text starts after the line's indentation, so what follows the first new line looks misindented"
		}
		if p.Remark == "" && r.remark != "" {
			p.Remark = fmt.Sprintf("check the diff at line %d: %s", lineNumber(p.text, span.Start)+addedLines, r.remark)
		}
		addedLines += strings.Count(span.New, "\n") - strings.Count(p.text[span.Start:span.End], "\n")
		i++
		if i%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// Count is the number of spans.
func (p *Plan) Count() int { return len(p.hits) }

// Spans yields the replacements in order.
func (p *Plan) Spans() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		lines := endings{text: p.text, next: -1}
		for _, h := range p.hits {
			start, end := int(h.start), int(h.end)
			if !yield(Span{start, end, lines.adapt(start, end, p.replacements[h.replacement].text)}) {
				return
			}
		}
	}
}

// Apply returns the edited text, after a prefix such as a byte order mark.
func (p *Plan) Apply(prefix string) string { return apply(prefix, p.text, p.Spans(), p.Size) }

// Apply returns text with the spans replaced.
func Apply(text string, spans []Span) string { return apply("", text, slices.Values(spans), len(text)) }

func apply(prefix, text string, spans iter.Seq[Span], size int) string {
	var out strings.Builder
	out.Grow(len(prefix) + size)
	out.WriteString(prefix)
	at := 0
	for span := range spans {
		out.WriteString(text[at:span.Start])
		out.WriteString(span.New)
		at = span.End
	}
	out.WriteString(text[at:])
	return out.String()
}
