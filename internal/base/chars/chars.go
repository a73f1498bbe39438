// Package chars cuts UTF-8 text between characters and between lines.
package chars

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"
)

// Start moves i back to the start of the character that it lies inside. An offset at a character's edge,
// or among bytes that are not UTF-8, stays.
func Start[T string | []byte](text T, i int) int {
	if i >= len(text) || utf8.RuneStart(text[i]) {
		return i
	}
	for start := i - 1; start >= 0 && start > i-utf8.UTFMax; start-- {
		_, size := utf8.DecodeRuneInString(string(text[start:min(len(text), start+utf8.UTFMax)]))
		if start+size > i {
			return start
		}
	}
	return i
}

// Whole is the length of data without a character that is cut off at its end.
func Whole(data []byte) int {
	for i := len(data) - 1; i >= 0 && i > len(data)-utf8.UTFMax; i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return i
			}
			break
		}
	}
	return len(data)
}

// Clip returns text, or if it is longer its first limit bytes and an ellipsis.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// FirstLine is the first line of text, with its ending.
func FirstLine(text string) string {
	if i := strings.IndexByte(text, '\n'); i >= 0 {
		return text[:i+1]
	}
	return text
}

// LastLine is the last line of text, with its ending.
func LastLine(text string) string {
	return text[strings.LastIndexByte(strings.TrimSuffix(text, "\n"), '\n')+1:]
}

// ASCIIPrefix counts the bytes of ASCII that data starts with.
func ASCIIPrefix(data []byte) int {
	const highBits = 0x8080808080808080
	word := binary.LittleEndian.Uint64
	rest := data
	for len(rest) >= 32 && (word(rest)|word(rest[8:])|word(rest[16:])|word(rest[24:]))&highBits == 0 {
		rest = rest[32:]
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(data) - len(rest)
}
