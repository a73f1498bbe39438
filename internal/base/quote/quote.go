// Package quote keeps other people's text from acting as code in a shell or a terminal.
package quote

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Shell returns text as one word for a POSIX shell.
func Shell(text string) string {
	special := func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:@,+", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Terminal returns text on one line, with control characters and direction overrides escaped.
func Terminal(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
