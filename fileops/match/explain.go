package match

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on what a miss looks at and shows.
const (
	maxCompared   = 64
	maxShownLines = 12
	maxShownBytes = 200
)

func explainAmbiguity(text string, found []Span) error {
	count := strconv.Itoa(len(found))
	if len(found) > maxListed {
		count, found = fmt.Sprint("more than ", maxListed), found[:maxListed]
	}
	var lines []string
	line, at := 1, 0
	for _, span := range found {
		line += strings.Count(text[at:span.Start], "\n")
		at = span.Start
		lines = append(lines, strconv.Itoa(line))
	}
	return fmt.Errorf("the old text is %w: it matches %s times, at lines %s; add surrounding text to make it unique",
		ErrAmbiguous, count, strings.Join(lines, ", "))
}

func explainMiss(text string, edit Edit) error {
	var msg strings.Builder
	msg.WriteString("the old text was not found")
	text = lineView(text).text
	old := strings.Split(strings.TrimSuffix(lineView(edit.Old).text, "\n"), "\n")
	if bare, ok := withoutNumbers(old); ok {
		msg.WriteString(". It seems to hold the line numbers that a read shows; they are not in the file, so leave them out")
		old = bare
	} else if len(strings.TrimSpace(edit.New)) >= 8 && !strings.Contains(edit.Old, edit.New) && strings.Contains(text, lineView(edit.New).text) {
		msg.WriteString(". The new text is there, so the edit may have been made already")
	}
	first, ok := closest(text, old)
	if !ok {
		return errors.New(msg.String() + ". No line is close to it; read the file again")
	}
	var near []string
	number := 0
	for line := range strings.Lines(text) {
		if number++; number > first+len(old) {
			break
		} else if number > first {
			near = append(near, body(line))
		}
	}
	differs := 0
	for differs < len(near)-1 && strings.TrimRightFunc(near[differs], isBlank) == strings.TrimRightFunc(old[differs], isBlank) {
		differs++
	}
	if have, want := near[differs], old[differs]; strings.Contains(have+want, "\t") && !strings.Contains(have, want) &&
		strings.Contains(withoutBlanks(have), withoutBlanks(want)) {
		msg.WriteString(". Tabs and spaces differ, and must match")
	}
	msg.WriteString(". The closest lines (→ is a tab, · a space):")
	from := max(0, min(differs-2, len(near)-maxShownLines))
	for i := from; i < min(len(near), from+maxShownLines); i++ {
		fmt.Fprintf(&msg, "\n%d: %s", first+i+1, visible(near[i], old[i]))
	}
	fmt.Fprintf(&msg, "\nFor line %d the old text has:\n%s", first+differs+1, visible(old[differs], ""))
	return errors.New(msg.String())
}

func withoutBlanks(line string) string {
	return strings.NewReplacer(" ", "", "\t", "").Replace(line)
}

// withoutNumbers strips a number and its separator from each line, if every line has them.
func withoutNumbers(lines []string) ([]string, bool) {
	bare := make([]string, len(lines))
	for i, line := range lines {
		line = strings.TrimLeft(line, " ")
		rest := strings.TrimLeft(line, "0123456789")
		separator, size := utf8.DecodeRuneInString(rest)
		if rest == line || !strings.ContainsRune("\t:|→│", separator) && (rest != "" || len(lines) == 1) {
			return nil, false
		}
		bare[i] = rest[size:]
	}
	return bare, true
}

// closest gives the index of the line of text at which old most nearly starts.
func closest(text string, old []string) (first int, ok bool) {
	old = old[:min(len(old), maxCompared)]
	places := map[string][]int{}
	for i, line := range old {
		if line = strings.TrimSpace(line); line != "" {
			places[line] = append(places[line], i)
		}
	}
	// Each line that is equal but for its indentation votes for a start. Only the last maxCompared starts can still gain.
	var votes [maxCompared]int
	number, best := 0, 0
	for line := range strings.Lines(text) {
		votes[number%maxCompared] = 0
		line = strings.TrimSpace(line)
		for _, i := range places[line] {
			if start := number - i; start >= 0 {
				if votes[start%maxCompared] += len(line); votes[start%maxCompared] > best {
					best, first = votes[start%maxCompared], start
				}
			}
		}
		number++
	}
	longest := slices.MaxFunc(old, func(a, b string) int { return len(strings.TrimSpace(a)) - len(strings.TrimSpace(b)) })
	if best > 3 { // More than a stray brace.
		return first, true
	}
	if number, ok := mostAlike(text, strings.TrimSpace(longest)); ok {
		return max(0, number-slices.Index(old, longest)), true
	}
	return first, best > 0
}

// mostAlike gives the index of the line that shares the most pairs of bytes with want, if it has a third of them.
func mostAlike(text, want string) (index int, ok bool) {
	seenIn := make([]int32, 1<<16) // 0: not in want; otherwise one more than the last line that had the pair
	pairs := 0
	for i := 1; i < len(want); i++ {
		if pair := int(want[i-1])<<8 | int(want[i]); seenIn[pair] == 0 {
			seenIn[pair] = 1
			pairs++
		}
	}
	number, best, bestSize := int32(0), 0, 0
	for line := range strings.Lines(text) {
		number++
		shared := 0
		for i := 1; i < len(line); i++ {
			if pair := int(line[i-1])<<8 | int(line[i]); seenIn[pair] != 0 && seenIn[pair] <= number {
				seenIn[pair] = number + 1
				shared++
			}
		}
		// Among lines that are much alike, the one that starts the same is the one that was meant.
		for i, bare := 0, strings.TrimSpace(line); i < min(len(bare), len(want)) && bare[i] == want[i]; i++ {
			shared++
		}
		if shared > best || shared == best && len(line) < bestSize {
			index, best, bestSize = int(number-1), shared, len(line)
		}
	}
	return index, best > 0 && best*3 >= pairs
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
