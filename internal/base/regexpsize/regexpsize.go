// Package regexpsize measures a regular expression without compiling it.
package regexpsize

import "regexp/syntax"

// Of estimates the instructions of the compiled pattern, up to one more than limit.
// Compiling a huge one to learn that would take 100 MiB.
func Of(re *syntax.Regexp, limit int) int {
	n := 1
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += Of(sub, limit)
	}
	if re.Op == syntax.OpRepeat {
		n = (n - 1) * max(re.Min, re.Max, 1)
	}
	return min(n, limit+1)
}
