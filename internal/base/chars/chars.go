// Package chars cuts UTF-8 text between characters.
package chars

import (
	"strings"
	"unicode/utf8"
)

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
