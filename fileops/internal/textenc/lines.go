package textenc

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

// In no encoding here can the code unit of a line feed be part of another character, so lines are found without decoding.

// Unit is the UTF-16 code unit that b starts with.
func (e Encoding) Unit(b []byte) rune {
	if e == UTF16LE {
		return rune(b[0]) | rune(b[1])<<8
	}
	return rune(b[1]) | rune(b[0])<<8
}

// CountLines counts the line feeds in b, which starts at a code unit.
func (e Encoding) CountLines(b []byte) int {
	if e.Width() == 1 {
		return bytes.Count(b, []byte{'\n'})
	}
	n := 0
	for i := 0; i+1 < len(b); i += 2 {
		if e.Unit(b[i:]) == '\n' {
			n++
		}
	}
	return n
}

// AfterLines gives the offset just past the nth line feed of b, or len(b) if it has fewer.
func (e Encoding) AfterLines(b []byte, n int) int {
	at := 0
	for ; n > 0; n-- {
		size := e.firstLine(b[at:])
		if size == 0 {
			return len(b)
		}
		at += size
	}
	return at
}

// firstLine is the size of b's first line with its line feed, or 0 if it has none.
func (e Encoding) firstLine(b []byte) int {
	if e.Width() == 1 {
		return bytes.IndexByte(b, '\n') + 1
	}
	for i := 0; i+1 < len(b); i += 2 {
		if e.Unit(b[i:]) == '\n' {
			return i + 2
		}
	}
	return 0
}

// The separators that may follow a line's number.
const (
	// SureSeparators are what read_file and other agents' tools write, and real text seldom has.
	SureSeparators = "\t→"
	// AllSeparators also has those of grep and of editors.
	AllSeparators = SureSeparators + ":|│"
)

// CutLineNumber takes off the number, and one of the separators, that a tool has put before a line.
func CutLineNumber(line, separators string) (number int, rest string, ok bool) {
	line = strings.TrimLeft(line, " ")
	rest = strings.TrimLeft(line, "0123456789")
	number, err := strconv.Atoi(line[:len(line)-len(rest)])
	separator, size := utf8.DecodeRuneInString(rest)
	return number, rest[size:], err == nil && strings.ContainsRune(separators, separator)
}
