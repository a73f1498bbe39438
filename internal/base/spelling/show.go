// Package spelling writes a file's name for a reply, and finds the file that a name in a request stands for.
package spelling

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Plain reports whether a path has only one spelling, so that nothing in this package needs to look at it.
func Plain(path string) bool {
	for i := range len(path) {
		if c := path[i]; c >= utf8.RuneSelf || c == '\\' || c == '"' {
			return false
		}
	}
	return true
}

// byteEscape is how Show writes a backslash or a byte beyond ASCII.
var byteEscape = regexp.MustCompile(`\\x(?:5c|[89a-f][0-9a-f])`)

// Show writes a name as valid UTF-8, which is all that JSON can carry. No two names are shown alike:
// a byte that is not UTF-8 becomes \xNN, and so does a real backslash that would look like the start of one.
func Show(name string) string {
	if strings.Contains(name, `\x`) {
		name = byteEscape.ReplaceAllStringFunc(name, func(escape string) string { return `\x5c` + escape[1:] })
	}
	return Readable(name)
}

// Readable writes the bytes that are not UTF-8 as Show does, for a sentence with names in it.
func Readable(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, text[0])
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// unshow is the reverse of Show. Text that Show cannot have written stays as it is.
func unshow(shown string) string {
	name := byteEscape.ReplaceAllStringFunc(shown, func(escape string) string {
		value, _ := strconv.ParseUint(escape[2:], 16, 8) // the pattern allows only hex digits
		return string([]byte{byte(value)})
	})
	if Show(name) != shown {
		return shown
	}
	return name
}

// Line is text as it is, or quoted where a reader could not tell from one line of a reply just what it holds.
func Line(text string) string {
	unclear := strings.HasPrefix(text, `"`) || strings.TrimSpace(text) != text || strings.Contains(text, " -> ")
	if unclear || !utf8.ValidString(text) || strings.ContainsFunc(text, invisible) {
		return Quote(text)
	}
	return text
}

// Word is Line for text that stands among other words.
func Word(text string) string {
	if text == "" || strings.ContainsAny(text, ` "'`) {
		return Quote(text)
	}
	return Line(text)
}

func invisible(r rune) bool { return !unicode.IsPrint(r) }

// Quote writes text as a JSON string in which every character can be seen, such as the narrow space in the
// name of a Mac's screenshot.
func Quote(text string) string {
	const escaped, letters = "\"\\\n\r\t", `"\nrt`
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch i := strings.IndexRune(escaped, r); {
		case i >= 0:
			out.WriteString(`\` + letters[i:i+1])
		case invisible(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		default:
			out.WriteRune(r)
		}
	}
	out.WriteByte('"')
	return out.String()
}

// quoted is a JSON string at the start of a path that ends where a name does.
var quoted = regexp.MustCompile(`^("(?:[^"\\]|\\.)*")(?:/|$)`)

// cutQuoted splits a path that starts with what Word or Line would have put in quotes.
func cutQuoted(path string) (inside, rest string, ok bool) {
	if !strings.HasPrefix(path, `"`) {
		return "", "", false
	}
	found := quoted.FindStringSubmatch(path)
	if found == nil || json.Unmarshal([]byte(found[1]), &inside) != nil || Word(inside) != found[1] {
		return "", "", false
	}
	return inside, path[len(found[1]):], true
}

// UnquoteAbsolute takes off the quotes that a reply put around a path that starts at /, ~/ or ./.
func UnquoteAbsolute(path string) string {
	inside, rest, ok := cutQuoted(path)
	if ok && (strings.HasPrefix(inside, "/") || strings.HasPrefix(inside, "~/") || strings.HasPrefix(inside, "./")) {
		return inside + rest
	}
	return path
}
