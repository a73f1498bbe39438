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
	maxLiterals = 32 // each costs a pass over the file
	maxVariants = 12 // of one literal or class
	// commonBytes lists the bytes of code and prose, the most frequent first.
	commonBytes = " e\tt0rnasio,cl/ud.px)(f1m_=gh\"2:vb{}ySTA3E4RCI6w8k-ONPD5LM*F9U7[]VB'GH<>;X&W+!zKY\\|qj"
	// The two letters beyond ASCII that are another case of one within it.
	kelvinSign, longS = "\u212a", "\u017f"
)

// literal is text that a match must hold.
type literal struct {
	text string
	fold bool // ASCII letters match in either case
}

// requiredLiterals returns literals of which every match of re holds one, or nil.
func requiredLiterals(re *syntax.Regexp) []literal {
	switch re.Op {
	case syntax.OpLiteral:
		return literalsOf(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCharClass:
		return classLiterals(re.Rune)
	case syntax.OpCapture, syntax.OpPlus:
		return requiredLiterals(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return requiredLiterals(re.Sub[0])
		}
	case syntax.OpConcat:
		var best []literal
		for _, sub := range re.Sub {
			set := requiredLiterals(sub)
			if selectivity(set) > selectivity(best) {
				best = set
			}
		}
		return best
	case syntax.OpAlternate:
		var all []literal
		for _, sub := range re.Sub {
			set := requiredLiterals(sub)
			all = append(all, set...)
			if set == nil || len(all) > maxLiterals {
				return nil
			}
		}
		return all
	}
	return nil
}

// selectivity is higher the fewer lines are likely to hold one of set.
func selectivity(set []literal) int {
	if set == nil {
		return 0
	}
	shortest := 8 // a longer one is rare enough
	for _, l := range set {
		shortest = min(shortest, len(l.text))
	}
	return shortest*(maxLiterals+1) - len(set)
}

// literalsOf is requiredLiterals for a literal of the pattern.
func literalsOf(runes []rune, fold bool) []literal {
	// U+FFFD also matches a stray byte, and under fold a letter beyond ASCII has other bytes in its other case.
	uncertain := func(r rune) bool {
		return r == utf8.RuneError || fold && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
	}
	var longest string
	for run := range strings.FieldsFuncSeq(string(runes), uncertain) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	var best []literal
	switch {
	case longest != "" && fold:
		best = []literal{{strings.ToLower(longest), true}}
	case longest != "":
		best = []literal{{longest, false}}
	}
	if fold && len(longest) < 3 && len(longest) < len(string(runes)) {
		cased := caseVariants(runes)
		if selectivity(cased) > selectivity(best) {
			return cased
		}
	}
	return best
}

// caseVariants returns the first few runes in every mix of cases. A word in Cyrillic or Greek has no other literal.
func caseVariants(runes []rune) []literal {
	var set []literal
	for _, r := range runes {
		var longer []literal
		for other, done := r, false; !done; done = other == r {
			if set == nil {
				longer = append(longer, literal{text: string(other)})
			}
			for _, start := range set {
				longer = append(longer, literal{text: start.text + string(other)})
			}
			other = unicode.SimpleFold(other)
		}
		if r == utf8.RuneError || len(longer) > maxVariants {
			break
		}
		set = longer
	}
	return set
}

// classLiterals returns each character of a small class, whose ranges come as pairs of their first and last.
func classLiterals(ranges []rune) (set []literal) {
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			if r == utf8.RuneError || len(set) == maxVariants {
				return nil
			}
			set = append(set, literal{text: string(r)})
		}
	}
	return set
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
		if strings.Contains(l.text, "k") {
			add(probe{literal{text: kelvinSign}, 0xaa, 2})
		}
		if strings.Contains(l.text, "s") {
			add(probe{literal{text: longS}, 0xc5, 0})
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
		from += i
		if p.starts(b[from:]) {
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

// prefilter finds the few lines that are worth giving to the automaton, which is several times slower.
// It walks one block of lines, remembering each probe's next hit so that none scans twice.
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

// next returns an offset in the first line from there on that may match, or len(b).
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
