package match

import "strings"

// misindents reports whether a literal replacement of text[start:end] leaves lines plainly misindented.
// That happens where the old text lacks its line's indentation: only the first new line inherits it.
func misindents(text string, start, end int, replacement string) bool {
	old := text[start:end]
	oldFirst, oldRest := cutLine(old)
	missed, startsLine := indentBefore(text, start)
	if isBlankLine(oldFirst) || !startsLine || missed == "" {
		return false
	}
	first, rest := cutLine(replacement)
	depth := len(missed) + len(indentOf(first))
	if firstNonBlank(oldRest) != "" {
		// The later old lines have the file's indentation, so a new line may be as far out as any of them.
		for line := range strings.Lines(oldRest) {
			if !isBlankLine(line) {
				depth = min(depth, len(indentOf(line)))
			}
		}
		return dedents(first, rest, text[end:], depth)
	}
	if replacement == "" { // The indentation is left over, in front of the next line.
		if !strings.HasSuffix(old, "\n") {
			return false
		}
		next, _ := cutLine(text[end:])
		return !isBlankLine(next)
	}
	second := firstNonBlank(rest)
	if second == "" {
		return false
	}
	if indentOf(old) != "" { // The edit has indentation, but not enough.
		return true
	}
	return opensBlock(first) && len(indentOf(second)) <= depth || dedents(first, rest, text[end:], depth)
}

// dedents reports whether a new line after the first has less indentation than depth, with no sign that this is meant.
func dedents(first, rest, following string, depth int) bool {
	open := brackets(first)
	for line := range strings.Lines(rest) {
		if !isBlankLine(line) && len(indentOf(line)) < depth {
			return open > 0 || !leavesBlock(line, rest, following)
		}
		open += brackets(line)
	}
	return false
}

// leavesBlock reports whether line, one of the new lines after the first, is plainly meant to be further out than the first.
func leavesBlock(line, newLines, following string) bool {
	if strings.IndexAny(strings.TrimSpace(line), ")]}") == 0 {
		return true
	}
	if line != firstNonBlank(newLines) || !opensBlock(line) {
		return false
	}
	// Such as an "else:", or a new function after the last line of another.
	word := strings.Fields(line)[0]
	defines := word == "def" || word == "class" || word == "async"
	return indentOf(line) != "" || defines && strings.HasPrefix(withLF(newLines), "\n\n") && indentOf(firstNonBlank(following)) == ""
}

// opensBlock reports whether the next line is expected to be further in, in most languages.
func opensBlock(line string) bool {
	line = strings.TrimSpace(line)
	for _, comment := range []string{" #", " //"} {
		if code, _, ok := strings.Cut(line, comment); ok && strings.HasSuffix(strings.TrimSpace(code), ":") {
			return true
		}
	}
	if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || line == "" {
		return false
	}
	tag := line[0] == '<' && !strings.Contains(line, "/") && !strings.HasPrefix(line, "<!")
	return tag || brackets(line) > 0 || strings.ContainsAny(line[len(line)-1:], `:{([\=+&|`) ||
		strings.HasSuffix(line, " then") || strings.HasSuffix(line, " do")
}

// brackets counts those that a line opens, less those that it closes.
func brackets(line string) (open int) {
	for _, b := range []byte(line) {
		switch b {
		case '(', '[', '{':
			open++
		case ')', ']', '}':
			open--
		}
	}
	return open
}
