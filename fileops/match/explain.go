package match

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode"

	"termux-mcp/fileops/internal/textenc"
)

// Limits on what a miss looks at and shows.
const (
	maxCompared   = 64     // lines of the old text that find the closest match
	maxExplained  = 50_000 // lines of it that are compared there
	maxShownLines = 12
	maxShownBytes = 200
)

func (p *Plan) explainAmbiguity(q *query) error {
	var lines []string
	line, at := 1, 0
	for _, h := range p.hits {
		if int(h.replacement) == q.index && len(lines) < maxListed {
			line += strings.Count(p.text[at:h.start], "\n")
			at = int(h.start)
			lines = append(lines, strconv.Itoa(line))
		}
	}
	count := strconv.Itoa(q.count)
	if q.count > maxListed {
		count = fmt.Sprint("more than ", maxListed)
	}
	if q.level == shifted { // This is not ErrAmbiguous, since replacing all would be no way out.
		return fmt.Errorf("the old text is ambiguous: it matches only with other indentation, and then %s times, at lines %s; "+
			"give the file's indentation, or add surrounding text", count, strings.Join(lines, ", "))
	}
	return fmt.Errorf("the old text is %w: it matches %s times, at lines %s; add surrounding text to make it unique",
		ErrAmbiguous, count, strings.Join(lines, ", "))
}

// linesOf yields the index and body of each line until ctx ends.
func linesOf(ctx context.Context, text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		i := 0
		for line := range strings.Lines(text) {
			if i%4096 == 0 && ctx.Err() != nil || !yield(i, trimEnding(line)) {
				return
			}
			i++
		}
	}
}

func contains(ctx context.Context, text, part string) bool {
	q := &query{Edit: Edit{Old: part}}
	return (&Plan{text: text}).search(ctx, exact, []*query{q}) == nil && q.count > 0
}

func explainMiss(ctx context.Context, text string, edit Edit) error {
	if text == "" {
		return errors.New("the old text was not found, as the file is empty; write the whole file instead")
	}
	var msg strings.Builder
	msg.WriteString("the old text was not found")
	var old []string
	for i, line := range linesOf(ctx, edit.Old) {
		if i == maxExplained {
			break
		}
		old = append(old, line)
	}
	if len(old) == 0 {
		return ctx.Err()
	}
	if bare, ok := withoutNumbers(old); ok {
		msg.WriteString(". It seems to hold the line numbers that a read shows; they are not in the file, so leave them out")
		old = bare
	} else if len(strings.TrimSpace(edit.New)) >= 8 && contains(ctx, text, edit.New) && !contains(ctx, edit.Old, edit.New) {
		msg.WriteString(". The new text is there, so the edit may have been made already")
	}
	first, ok := closest(ctx, text, old)
	var near []string
	for i, line := range linesOf(ctx, text) {
		if !ok || i >= first+len(old) {
			break
		}
		if i >= first {
			near = append(near, line)
		}
	}
	if len(near) == 0 {
		return errors.New(msg.String() + ". No line is close to it; read the file again")
	}
	showDifference(&msg, near, old, first)
	return errors.New(msg.String())
}

// showDifference writes the lines around the first that differs. near starts at the line with index first.
func showDifference(msg *strings.Builder, near, old []string, first int) {
	differs := firstDifference(near, old)
	have, want := near[differs], old[differs]
	if len(have) < maxCompared*maxShownBytes && strings.Contains(have+want, "\t") && !strings.Contains(have, want) &&
		strings.Contains(withoutBlanks(have), withoutBlanks(want)) {
		msg.WriteString(". Tabs and spaces differ, and must match")
	}
	msg.WriteString(". The closest lines (→ is a tab, · a space):")
	from := max(0, min(differs-2, len(near)-maxShownLines))
	for i := from; i < min(len(near), from+maxShownLines); i++ {
		fmt.Fprintf(msg, "\n%d: %s", first+i+1, visible(near[i], old[i]))
	}
	fmt.Fprintf(msg, "\nFor line %d the old text has:\n%s", first+differs+1, visible(want, ""))
}

// firstDifference prefers a line that differs in more than indentation, since a uniform shift alone would have matched.
func firstDifference(near, old []string) int {
	for i := range near {
		if strings.TrimFunc(near[i], isBlank) != strings.TrimFunc(old[i], isBlank) {
			return i
		}
	}
	var shifts []shift
	for i := range near {
		if isBlankLine(old[i]) {
			continue
		}
		s, ok := shiftBetween(old[i], near[i])
		shifts = append(shifts, s)
		if !ok || s != shifts[0] {
			return i
		}
	}
	return len(near) - 1
}

func withoutBlanks(line string) string {
	return strings.NewReplacer(" ", "", "\t", "").Replace(line)
}

// withoutNumbers strips a number and its separator from each line, if every line has them.
func withoutNumbers(lines []string) ([]string, bool) {
	bare := make([]string, len(lines))
	for i, line := range lines {
		if len(lines) > 1 && strings.Trim(line, " 0123456789") == "" {
			line += "\t" // An empty line's separator is often trimmed away.
		}
		var ok bool
		if _, bare[i], ok = textenc.CutLineNumber(line, textenc.AllSeparators); !ok {
			return nil, false
		}
	}
	return bare, true
}

// visible shows a line's tabs, its outer and repeated spaces and its unprintable characters.
// Of a long line it shows the part where like starts.
func visible(line, like string) string {
	var out strings.Builder
	if len(line) > maxShownBytes {
		like = strings.TrimSpace(like)
		at := -1
		for size := min(len(like), 64); at < 0 && size >= 4; size /= 2 {
			at = strings.Index(line, like[:size])
		}
		if at > maxShownBytes/4 {
			out.WriteString("…")
			line = line[at-maxShownBytes/4:]
		}
		if len(line) > maxShownBytes {
			line = line[:maxShownBytes] + "…"
		}
		line = strings.ToValidUTF8(line, "")
	}
	for i, r := range line {
		switch {
		case r == '\t':
			out.WriteString("→")
		case r == ' ' && (i == 0 || i == len(line)-1 || line[i-1] <= ' ' || line[i+1] <= ' '):
			out.WriteString("·")
		case !unicode.IsPrint(r):
			fmt.Fprintf(&out, "<%U>", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
