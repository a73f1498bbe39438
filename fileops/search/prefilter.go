package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxLiterals = 8 // each costs a pass over the file
	// commonBytes lists the bytes of code and prose, the most frequent first.
	commonBytes = " e\tt0rnasio,cl/ud.px)(f1m_=gh\"2:vb{}ySTA3E4RCI6w8k-ONPD5LM*F9U7[]VB'GH<>;X&W+!zKY\\|qj"
)

// literal is text that a match must hold.
type literal struct {
	text string
	fold bool // ASCII letters match in either case
}

// required returns literals of which every match of re holds one, or nil.
func required(re *syntax.Regexp) []literal {
	switch re.Op {
	case syntax.OpLiteral:
		return plainRun(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return required(re.Sub[0])
		}
	case syntax.OpConcat:
		var best []literal
		for _, sub := range re.Sub {
			if set := required(sub); worth(set) > worth(best) {
				best = set
			}
		}
		return best
	case syntax.OpAlternate:
		var all []literal
		for _, sub := range re.Sub {
			set := required(sub)
			if all = append(all, set...); set == nil || len(all) > maxLiterals {
				return nil
			}
		}
		return all
	}
	return nil
}

// worth guesses how few lines hold one of set.
func worth(set []literal) int {
	if set == nil {
		return 0
	}
	shortest := 8 // a longer one is rare enough
	for _, l := range set {
		shortest = min(shortest, len(l.text))
	}
	return shortest*(maxLiterals+1) - len(set)
}

// plainRun picks the longest stretch whose bytes are certain: without characters that a legacy
// file spells otherwise and, under fold, without letters beyond ASCII that have another case.
func plainRun(runes []rune, fold bool) []literal {
	var best string
	for run := range strings.FieldsFuncSeq(string(runes), func(r rune) bool {
		return r >= utf8.RuneSelf && (hasLegacyByte(r) || fold && unicode.SimpleFold(r) != r)
	}) {
		if len(run) > len(best) {
			best = run
		}
	}
	if best == "" {
		return nil
	}
	if fold {
		best = strings.ToLower(best)
	}
	return []literal{{best, fold}}
}

// probe finds a literal by its rarest byte, which the processor can seek many bytes at a time.
type probe struct {
	literal
	rare   byte
	offset int
}

func probesFor(set []literal) (probes []probe) {
	add := func(p probe) {
		if !slices.Contains(probes, p) {
			probes = append(probes, p)
		}
	}
	for _, l := range set {
		at := 0
		for i := range len(l.text) {
			if rarity(l.text[i]) > rarity(l.text[at]) {
				at = i
			}
		}
		rare := l.text[at]
		add(probe{l, rare, at})
		if !l.fold {
			continue
		}
		if 'a' <= rare && rare <= 'z' {
			add(probe{l, rare - 'a' + 'A', at})
		}
		// Two letters beyond ASCII fold into it: the Kelvin sign and the long s.
		if strings.Contains(l.text, "k") {
			add(probe{literal{text: "\u212a"}, 0xaa, 2})
		}
		if strings.Contains(l.text, "s") {
			add(probe{literal{text: "\u017f"}, 0xc5, 0})
		}
	}
	return probes
}

func rarity(b byte) int {
	if b >= 0xc0 {
		return 0 // a whole script shares a few lead bytes
	}
	if i := strings.IndexByte(commonBytes, b); i >= 0 {
		return i
	}
	return len(commonBytes)
}

// index returns where the literal next starts, or len(b).
func (p *probe) index(b []byte, from int) int {
	for last := len(b) - len(p.text); from <= last; from++ {
		i := bytes.IndexByte(b[from+p.offset:last+p.offset+1], p.rare)
		if i < 0 {
			break
		}
		if from += i; p.starts(b[from:]) {
			return from
		}
	}
	return len(b)
}

func (p *probe) starts(b []byte) bool {
	for i := range len(p.text) {
		c := b[i]
		if p.fold && c-'A' < 26 {
			c += 'a' - 'A'
		}
		if c != p.text[i] {
			return false
		}
	}
	return true
}

// prefilter walks one block of lines, remembering each probe's next hit so that none scans twice.
type prefilter struct {
	probes []probe
	hits   []int
}

func (f *prefilter) reset() {
	f.hits = f.hits[:0]
	for range f.probes {
		f.hits = append(f.hits, -1)
	}
}

// next returns a position in the first line from there on that may match, or len(b).
func (f *prefilter) next(b []byte, from int) int {
	if len(f.probes) == 0 {
		return from
	}
	first := len(b)
	for i := range f.probes {
		if f.hits[i] < from {
			f.hits[i] = f.probes[i].index(b, from)
		}
		first = min(first, f.hits[i])
	}
	return first
}
