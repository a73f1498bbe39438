// Package align finds what two lists of lines or words have in common.
package align

import (
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// maxItems keeps the items' numbers, which the library takes as runes, within Unicode.
const maxItems = 500_000

// A Run says that a[A:A+N] equals b[B:B+N].
type Run struct{ A, B, N int }

// Common returns the runs in order. The last one ends where both lists do, and may be empty.
// Past the deadline or maxItems the runs are still true but some are missing, and complete is false.
func Common(a, b []string, deadline time.Time) (runs []Run, complete bool) {
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	runs = []Run{{0, 0, head}}
	last := Run{len(a) - tail, len(b) - tail, tail}
	a, b = a[head:last.A], b[head:last.B]
	switch {
	case len(a) == 0 || len(b) == 0:
		return append(runs, last), true
	case len(a)+len(b) > maxItems:
		return append(runs, last), false
	}
	atA, atB := head, head
	for _, d := range compare(a, b, deadline) {
		n := utf8.RuneCountInString(d.Text)
		if d.Type == diffmatchpatch.DiffEqual && n > 0 {
			runs = append(runs, Run{atA, atB, n})
		}
		if d.Type != diffmatchpatch.DiffInsert {
			atA += n
		}
		if d.Type != diffmatchpatch.DiffDelete {
			atB += n
		}
	}
	return append(runs, last), time.Now().Before(deadline)
}

func compare(a, b []string, deadline time.Time) []diffmatchpatch.Diff {
	const pastSurrogates = 0x10000
	numbers := map[string]rune{}
	number := func(items []string) []rune {
		runes := make([]rune, len(items))
		for i, item := range items {
			if numbers[item] == 0 {
				numbers[item] = pastSurrogates + rune(len(numbers))
			}
			runes[i] = numbers[item]
		}
		return runes
	}
	// DiffTimeout is no bound, so the deadline goes to DiffBisect, which panics on a side of under two items.
	dmp := diffmatchpatch.New()
	dmp.DiffTimeout = 0
	if len(a) < 2 || len(b) < 2 {
		return dmp.DiffMainRunes(number(a), number(b), false)
	}
	return dmp.DiffBisect(string(number(a)), string(number(b)), deadline)
}
