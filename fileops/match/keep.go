package match

import (
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"termux-mcp/fileops/internal/align"
)

// Limits on a fuzzy match. Beyond them it is refused, since the file's own characters could not be kept.
const (
	maxFuzzyBytes = 1 << 20   // of either text
	maxFuzzyBlock = 128 << 10 // of changed lines in a row, where they hold tolerated characters
	maxFuzzyTime  = 2 * time.Second
)

var errTooLoose = errors.New("the old text matches only loosely, and is too large for that; copy it exactly, or make smaller edits")

// keepTolerated returns the replacement with the file's own bytes wherever it leaves the old text as it was.
// found is what old matched, so the two have the same lines and characters but for what a match tolerates.
func keepTolerated(old, replacement, found string) (string, error) {
	if old == found {
		return replacement, nil
	}
	split := func(text string) []string { return strings.SplitAfter(text, "\n") }
	oldLines, newLines, foundLines := split(old), split(replacement), split(found)
	if len(oldLines) != len(foundLines) {
		return replacement, nil
	}
	deadline := time.Now().Add(maxFuzzyTime)
	runs, _ := align.Common(oldLines, newLines, deadline) // what it misses is compared word by word
	var out strings.Builder
	a, b := 0, 0
	for _, run := range runs {
		added := strings.Join(newLines[b:run.B], "")
		if added == "" || slices.Equal(oldLines[a:run.A], foundLines[a:run.A]) {
			out.WriteString(added)
		} else if err := keepWords(&out, oldLines[a:run.A], foundLines[a:run.A], added, deadline); err != nil {
			return "", err
		}
		a, b = run.A+run.N, run.B+run.N
		out.WriteString(strings.Join(foundLines[run.A:a], ""))
	}
	return out.String(), nil
}

// keepWords does for the words of changed lines what keepTolerated does for lines.
func keepWords(out *strings.Builder, oldLines, foundLines []string, added string, deadline time.Time) error {
	if max(len(added), len(strings.Join(oldLines, ""))) > maxFuzzyBlock {
		return errTooLoose
	}
	var oldWords, foundWords, newWords []string
	var lineOf []int // for each of oldWords
	for i, line := range oldLines {
		sent, found := words(line), words(foundLines[i])
		if len(found) != len(sent) {
			found = sent
		}
		oldWords, foundWords = append(oldWords, sent...), append(foundWords, found...)
		lineOf = append(lineOf, slices.Repeat([]int{i}, len(sent))...)
	}
	for line := range strings.Lines(added) {
		newWords = append(newWords, words(line)...)
	}
	runs, complete := align.Common(oldWords, newWords, deadline)
	if !complete {
		return errTooLoose
	}
	b, keptLine := 0, -1 // the latest old line of which more than whitespace was kept
	for _, run := range runs {
		out.WriteString(strings.Join(newWords[b:run.B], ""))
		for a := run.A; a < run.A+run.N; a++ {
			word := foundWords[a]
			if !isBlankLine(word) {
				keptLine = lineOf[a]
			} else if strings.HasSuffix(word, "\n") && keptLine != lineOf[a] {
				word = oldWords[a] // A line that was wholly rewritten takes its trailing whitespace with it.
			}
			out.WriteString(word)
		}
		b = run.B + run.N
	}
	return nil
}

// words cuts a line into runs of ASCII letters and digits and single other characters.
// The last word, which may be empty, is the trailing whitespace and the line feed.
func words(line string) []string {
	content, _ := cutTrailing(strings.TrimSuffix(line, "\n"))
	var all []string
	inWord := false
	for at := 0; at < len(content); {
		character := firstCharacter(content[at:])
		r := rune(character[0])
		letter := len(character) == 1 && r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
		if letter && inWord {
			all[len(all)-1] = content[at-len(all[len(all)-1]) : at+1]
		} else {
			all = append(all, character)
		}
		inWord = letter
		at += len(character)
	}
	return append(all, line[len(content):])
}
