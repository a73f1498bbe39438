package match

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"termux-mcp/internal/base/chars"
)

// A level is a degree of tolerance. An edit is matched at the first level that finds it at all.
type level int

const (
	exact    level = iota // LF and CRLF match each other
	raw                   // for an old text that ends in the middle of a CRLF
	tolerant              // trailing whitespace is dropped, quotes, dashes and spaces are ASCII, and accents are composed
	shifted               // indentation is dropped too
)

// chunkSize is how much of the original a normalizer holds at a time, so that a search needs no copy of the file.
var chunkSize = 16 << 10

// A normalizer converts a text for one level, a chunk at a time, and maps offsets in the result back to the original.
type normalizer struct {
	orig    string
	level   level
	starts  []offsets // of the chunks so far
	current chunk
	earlier chunk // built again when a match began in it
}

// offsets are one point of the text, counted in the original and in the normalised text.
type offsets struct{ orig, normal int }

type chunk struct {
	offsets
	end           int // in the original
	text          []byte
	substitutions []substitution
}

// A substitution is a run of bytes of the original that normalising replaces or drops. No match may split it.
// start and end count from the chunk's start.
type substitution struct{ start, end, origEnd int32 }

// next moves on to the following chunk, if there is one.
func (v *normalizer) next() bool {
	at := offsets{v.current.end, v.current.normal + len(v.current.text)}
	if at.orig == len(v.orig) {
		return false
	}
	v.starts = append(v.starts, at)
	v.current.build(v.orig, v.level, at)
	return true
}

// normalize converts all of text at once.
func (l level) normalize(text string) []byte {
	normal := make([]byte, 0, len(text))
	for v := (normalizer{orig: text, level: l}); v.next(); {
		normal = append(normal, v.current.text...)
	}
	return normal
}

// start maps the start of a match to the original, past any whitespace that was dropped there.
func (v *normalizer) start(at int) (orig int, ok bool) {
	if at >= v.current.normal {
		return v.current.original(at, true)
	}
	from := v.starts[sort.Search(len(v.starts), func(i int) bool { return v.starts[i].normal > at })-1]
	if v.earlier.end == 0 || v.earlier.offsets != from {
		v.earlier.build(v.orig, v.level, from)
	}
	return v.earlier.original(at, true)
}

// end maps the end of a match, which lies in the current chunk, short of any whitespace that was dropped there.
func (v *normalizer) end(at int) (orig int, ok bool) { return v.current.original(at, false) }

// original maps an offset in the normalised text. ok is false if it lies inside a substitution.
func (c *chunk) original(at int, afterDropped bool) (orig int, ok bool) {
	at -= c.normal
	i := sort.Search(len(c.substitutions), func(i int) bool {
		u := c.substitutions[i]
		return int(u.start) > at || int(u.start) == at && (u.end > u.start || !afterDropped)
	})
	if i == 0 {
		return c.orig + at, true
	}
	before := c.substitutions[i-1]
	return int(before.origEnd) + at - int(before.end), at >= int(before.end)
}

// chunkEnd is the end of a line, or in a very long one the end of a character with its accents.
func chunkEnd(text string, from int) int {
	end := from + chunkSize
	if end+chunkSize >= len(text) {
		return len(text)
	}
	if i := strings.IndexByte(text[end:end+chunkSize], '\n'); i >= 0 {
		return end + i + 1
	}
	end = chars.Start(text, end)
	return end + max(0, norm.NFC.FirstBoundaryInString(text[end:end+chunkSize]))
}

func (c *chunk) build(text string, l level, from offsets) {
	c.offsets, c.end, c.text, c.substitutions = from, from.orig, c.text[:0], c.substitutions[:0]
	limit := chunkEnd(text, from.orig)
	if l == raw || l == exact && strings.IndexByte(text[c.end:limit], '\r') < 0 {
		c.keep(text[c.end:limit])
		return
	}
	for line := range strings.Lines(text[c.end:limit]) {
		content := trimEnding(line)
		ending := line[len(content):]
		if l == exact {
			c.keep(content)
		} else {
			starts := c.end == 0 || text[c.end-1] == '\n'
			c.addNormalized(content, l == shifted && starts, ending != "" || limit == len(text))
		}
		if ending == "\r\n" {
			c.replace(ending, "\n")
		} else {
			c.keep(ending)
		}
	}
}

func (c *chunk) keep(piece string) {
	c.text = append(c.text, piece...)
	c.end += len(piece)
}

func (c *chunk) replace(piece, with string) {
	if piece == "" {
		return
	}
	start := len(c.text)
	c.text = append(c.text, with...)
	c.end += len(piece)
	c.substitutions = append(c.substitutions, substitution{int32(start), int32(len(c.text)), int32(c.end)})
}

// addNormalized adds a line's content, or the part of it that this chunk has.
func (c *chunk) addNormalized(content string, dropIndent, dropTrailing bool) {
	if dropIndent {
		indent := indentOf(content)
		c.replace(indent, "")
		content = content[len(indent):]
	}
	trailing := ""
	if dropTrailing {
		content, trailing = cutTrailing(content)
	}
	for content != "" {
		ascii := 0
		for ascii < len(content) && content[ascii] < utf8.RuneSelf {
			ascii++
		}
		if ascii == len(content) {
			c.keep(content)
			break
		}
		ascii = max(0, ascii-1) // the last one may carry an accent
		c.keep(content[:ascii])
		piece := firstCharacter(content[ascii:])
		if folded := fold(piece); folded != piece {
			c.replace(piece, folded)
		} else {
			c.keep(piece)
		}
		content = content[ascii+len(piece):]
	}
	c.replace(trailing, "")
}

// firstCharacter is the first character of text with the accents that follow it.
func firstCharacter(text string) string {
	return text[:max(1, norm.NFC.NextBoundaryInString(text, true))]
}

func fold(character string) string {
	if !utf8.ValidString(character) {
		return character
	}
	return strings.Map(toASCII, norm.NFC.String(character))
}

// toASCII maps Unicode's quotes, dashes and spaces to those of ASCII.
func toASCII(r rune) rune {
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
