package tools

import (
	"fmt"
	"regexp"
	"regexp/syntax"

	"termux-mcp/internal/base/regexpsize"
)

// The limits of a pattern for a command's output. Matching takes memory for each step times each group.
const (
	maxOutputPatternBytes  = 4096
	maxOutputPatternSteps  = 10_000
	maxOutputPatternGroups = 100
)

// outputPattern compiles the argument with this name, so that ^ and $ match at each line.
func outputPattern(name, pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxOutputPatternBytes {
		return nil, fmt.Errorf("%s is %d bytes, and the limit is %d; match a shorter part", name, len(pattern), maxOutputPatternBytes)
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is not a regular expression in RE2 syntax: %w", name, err)
	case parsed.MaxCap() > maxOutputPatternGroups:
		return nil, fmt.Errorf("%s has %d groups, and the limit is %d; write them as (?:...)", name, parsed.MaxCap(), maxOutputPatternGroups)
	case regexpsize.Of(parsed, maxOutputPatternSteps) > maxOutputPatternSteps:
		return nil, fmt.Errorf("%s repeats to over %d steps, which is the limit; use + or * for {n}", name, maxOutputPatternSteps)
	}
	return regexp.Compile("(?m)" + pattern)
}
