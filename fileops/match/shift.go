package match

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// A shift turns an edit's indentation into the file's, by taking one prefix off each line or putting one on.
// The prefix is literal, so tabs and spaces are never exchanged.
type shift struct{ remove, add string }

// shiftBetween gives the shift that turns one line's indentation into the other's, if there is one.
func shiftBetween(sent, found string) (shift, bool) {
	sent, found = indentOf(sent), indentOf(found)
	if add, ok := strings.CutSuffix(found, sent); ok {
		return shift{add: add}, true
	}
	remove, ok := strings.CutSuffix(sent, found)
	return shift{remove: remove}, ok
}

// widenToLines widens a match without indentation to the start of its line. ok says that it is whole lines, all shifted alike.
func (q *query) widenToLines(text string, start, end int) (lineStart int, ok bool) {
	indent, startsLine := indentBefore(text, start)
	_, endsLine := blankAfter(text, end)
	if !startsLine || !endsLine && !strings.HasSuffix(q.Old, "\n") {
		return 0, false
	}
	lineStart = start - len(indent)
	found := text[lineStart:end]
	var first shift
	for sent := range strings.Lines(q.Old) {
		var line string
		line, found = cutLine(found)
		q.budget -= len(line)
		if isBlankLine(sent) {
			continue
		}
		s, ok := shiftBetween(sent, line)
		if !ok || s == (shift{}) || first != (shift{}) && s != first {
			return 0, false
		}
		first = s
	}
	return lineStart, true
}

// apply shifts each line of text that is not blank.
func (s shift) apply(text string) (string, error) {
	if int64(strings.Count(text, "\n"))*int64(len(s.add)) > maxFuzzyBytes {
		return "", errTooLoose
	}
	var out strings.Builder
	out.Grow(len(text))
	number := 0
	for line := range strings.Lines(text) {
		number++
		rest, ok := strings.CutPrefix(line, s.remove)
		switch {
		case isBlankLine(line):
		case ok:
			out.WriteString(s.add)
		default:
			return "", fmt.Errorf("the old text matches only with %q taken off each line, which line %d of the new text lacks; "+
				"give both the file's indentation", s.remove, number)
		}
		out.WriteString(rest)
	}
	return out.String(), nil
}

var errMadeAlready = errors.New("the old text was not found, but the new text is there, so the edit may have been made already")

// shiftEdit gives both texts of an edit the indentation of the lines that were found. All three have LF endings.
func shiftEdit(old, replacement, found string) (shiftedOld, shiftedNew, remark string, err error) {
	// An edit that only changes indentation would otherwise shift its lines further each time that it is sent.
	if string(tolerant.normalize(replacement)) == string(tolerant.normalize(found)) {
		return "", "", "", errMadeAlready
	}
	s, _ := shiftBetween(firstNonBlank(old), firstNonBlank(found))
	shiftedOld, oldErr := s.apply(old)
	shiftedNew, err = s.apply(replacement)
	first := firstNonBlank(replacement)
	switch {
	case first != "" && indentOf(first) == indentOf(firstNonBlank(found)):
		remark = "the new text was shifted like the old, though it began with the file's indentation already"
	case mixesIndentation(shiftedNew) && !mixesIndentation(found):
		remark = "the new text was shifted like the old, and its indentation now mixes tabs and spaces"
	}
	return shiftedOld, shiftedNew, remark, cmp.Or(oldErr, err)
}

func mixesIndentation(text string) bool {
	for line := range strings.Lines(text) {
		// One space after tabs only aligns the stars of a comment.
		if indent := indentOf(line); strings.Contains(indent, " \t") || strings.Contains(indent, "\t  ") {
			return true
		}
	}
	return false
}
