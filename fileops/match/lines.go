package match

import (
	"strings"

	"termux-mcp/internal/base/chars"
)

// trimEnding returns a line without its LF or CRLF.
func trimEnding(line string) string {
	if rest, ok := strings.CutSuffix(line, "\n"); ok {
		return strings.TrimSuffix(rest, "\r")
	}
	return line
}

// cutLine takes the first line, with its ending, off text.
func cutLine(text string) (line, rest string) {
	line = chars.FirstLine(text)
	return line, text[len(line):]
}

func lineNumber(text string, at int) int { return 1 + strings.Count(text[:at], "\n") }

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func isBlank(r rune) bool { return r == '\t' || toASCII(r) == ' ' }

func isBlankLine(line string) bool { return strings.TrimLeftFunc(trimEnding(line), isBlank) == "" }

// firstNonBlank is the first line of text that is not blank, or "".
func firstNonBlank(text string) string {
	for line := range strings.Lines(text) {
		if !isBlankLine(line) {
			return line
		}
	}
	return ""
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func cutTrailing(text string) (content, trailing string) {
	content = strings.TrimRightFunc(text, isBlank)
	return content, text[len(content):]
}

// indentBefore gives the whitespace between the start of a line and at. ok is false if there is more than that.
func indentBefore(text string, at int) (indent string, ok bool) {
	start := len(strings.TrimRight(text[:at], " \t"))
	return text[start:at], start == 0 || text[start-1] == '\n'
}

// blankAfter gives the whitespace that follows at, and whether the line ends with it.
func blankAfter(text string, at int) (blank string, endsLine bool) {
	rest := strings.TrimLeftFunc(text[at:], isBlank)
	return text[at : len(text)-len(rest)], rest == "" || rest[0] == '\n' || strings.HasPrefix(rest, "\r\n")
}

// endings gives new lines the endings of those they replace. Spans must come in order.
type endings struct {
	text   string
	next   int    // the end of the last line looked at, so that a long line is scanned once
	ending string // that line's ending, or that of the line before where it has none

	// The last result is cached, since a replace-all would otherwise allocate it for every match.
	cacheKey [3]string
	cached   string
}

func (e *endings) adapt(start, end int, replacement string) string {
	if !strings.Contains(replacement, "\n") {
		return replacement
	}
	old, ending := e.text[start:end], e.ofLine(end-1)
	if ending == "" || ending == "\n" && !strings.Contains(old, "\r") && !strings.Contains(replacement, "\r") {
		return replacement // the file has no line ending to follow, or all are LF
	}
	if cacheKey := [3]string{old, replacement, ending}; cacheKey != e.cacheKey {
		e.cacheKey, e.cached = cacheKey, withEndings(old, replacement, ending)
	}
	return e.cached
}

// withEndings ends each line of the replacement like the old line that it replaces, or with ending where there is none.
func withEndings(old, replacement, ending string) string {
	old = old[:strings.LastIndexByte(old, '\n')+1]
	lines := replacement[:strings.LastIndexByte(replacement, '\n')+1]
	// Lines that stay at the end of the match keep their own ending, however many come or go before them.
	oldKept, newKept := len(old), len(lines)
	for oldKept > 0 && newKept > 0 && trimEnding(chars.LastLine(old[:oldKept])) == trimEnding(chars.LastLine(lines[:newKept])) {
		oldKept -= len(chars.LastLine(old[:oldKept]))
		newKept -= len(chars.LastLine(lines[:newKept]))
	}
	var out strings.Builder
	out.Grow(len(replacement) + strings.Count(replacement, "\n"))
	unused := old
	for line := range strings.Lines(lines[:newKept]) {
		if unused != "" {
			var model string
			model, unused = cutLine(unused)
			ending = model[len(trimEnding(model)):]
		}
		out.WriteString(trimEnding(line))
		out.WriteString(ending)
	}
	out.WriteString(old[oldKept:])
	out.WriteString(replacement[len(lines):])
	return out.String()
}

func (e *endings) ofLine(at int) string {
	if at <= e.next {
		return e.ending
	}
	feed := strings.IndexByte(e.text[at:], '\n')
	if feed >= 0 {
		feed += at
		e.next = feed
	} else {
		feed, e.next = strings.LastIndexByte(e.text, '\n'), len(e.text)
	}
	line := e.text[:feed+1]
	e.ending = line[len(trimEnding(line)):]
	return e.ending
}
