package match

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A view is a text with some differences levelled out, and the way back to the original's offsets.
type view struct {
	text  string
	units []unit
}

// A unit is a piece of the original that the view shows as something else, or not at all. No match may split it.
type unit struct{ start, end, origStart, origEnd int32 }

// start and end map a match's edges to the original. Whitespace that the view dropped at an edge
// joins the match only if wide is set.
func (v *view) start(at int, wide bool) (int, bool) { return v.original(at, !wide) }
func (v *view) end(at int, wide bool) (int, bool)   { return v.original(at, wide) }

func (v *view) original(at int, afterDropped bool) (int, bool) {
	i := sort.Search(len(v.units), func(i int) bool {
		u := v.units[i]
		return int(u.start) > at || int(u.start) == at && (u.end > u.start || !afterDropped)
	})
	if i == 0 {
		return at, true
	}
	before := v.units[i-1]
	return int(before.origEnd) + at - int(before.end), at >= int(before.end)
}

type viewBuilder struct {
	orig  string
	done  int
	out   strings.Builder
	units []unit
}

func (b *viewBuilder) replace(start, end int, with string) {
	if b.units == nil {
		b.out.Grow(len(b.orig))
	}
	b.out.WriteString(b.orig[b.done:start])
	at := b.out.Len()
	b.out.WriteString(with)
	b.units = append(b.units, unit{int32(at), int32(b.out.Len()), int32(start), int32(end)})
	b.done = end
}

func (b *viewBuilder) view() *view {
	if b.units == nil {
		return &view{text: b.orig}
	}
	b.out.WriteString(b.orig[b.done:])
	return &view{b.out.String(), b.units}
}

// lineView shows CRLF as LF.
func lineView(text string) *view {
	b := viewBuilder{orig: text}
	for {
		i := strings.Index(text[b.done:], "\r\n")
		if i < 0 {
			return b.view()
		}
		b.replace(b.done+i, b.done+i+2, "\n")
	}
}

// tolerantView also drops trailing whitespace, shows quotes, dashes and spaces as ASCII, and composes accents.
func tolerantView(text string) *view {
	b := viewBuilder{orig: text}
	at := 0
	for line := range strings.Lines(text) {
		full := body(line)
		kept := strings.TrimRightFunc(full, isBlank)
		b.fold(at, at+len(kept))
		if len(kept) < len(full) {
			b.replace(at+len(kept), at+len(full), "")
		}
		if len(line)-len(full) == 2 {
			b.replace(at+len(full), at+len(line), "\n")
		}
		at += len(line)
	}
	return b.view()
}

func (b *viewBuilder) fold(at, end int) {
	for at < end {
		if b.orig[at] < utf8.RuneSelf && (at+1 == end || b.orig[at+1] < utf8.RuneSelf) {
			at++
			continue
		}
		size := max(1, norm.NFC.NextBoundaryInString(b.orig[at:end], true))
		piece := b.orig[at : at+size]
		if utf8.ValidString(piece) {
			if folded := strings.Map(plain, norm.NFC.String(piece)); folded != piece {
				b.replace(at, at+size, folded)
			}
		}
		at += size
	}
}

func isBlank(r rune) bool { return r == '\t' || plain(r) == ' ' }

func plain(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case r >= '\u2018' && r <= '\u201b':
		return '\''
	case r >= '\u201c' && r <= '\u201f':
		return '"'
	case r >= '\u2010' && r <= '\u2015', r == '\u2212':
		return '-'
	case unicode.Is(unicode.Zs, r):
		return ' '
	}
	return r
}
