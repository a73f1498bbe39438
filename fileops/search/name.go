package search

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"termux-mcp/internal/base/spelling"
)

const (
	maxNameBytes = 1024
	// maxGlobs bounds what a name's braces stand for, since each entry is matched against all of it.
	maxGlobs = 512
)

// nameFilter is the compiled Query.Name. Its zero value matches everything.
type nameFilter struct {
	part   string   // folded
	globs  []string // folded, without braces
	byPath bool
}

func parseName(given, root string) (nameFilter, error) {
	if len(given) > maxNameBytes {
		return nameFilter{}, fmt.Errorf("name has %d bytes; give at most %d", len(given), maxNameBytes)
	}
	name := strings.TrimPrefix(given, join(root, ""))
	name = fold(strings.TrimPrefix(name, "./"))
	f := nameFilter{part: name, byPath: strings.Contains(given, "/")}
	valid := doublestar.ValidatePattern(name)
	wild := strings.ContainsAny(name, "*?[")
	switch {
	case wild && !valid:
		return f, fmt.Errorf(`name %q is not a valid glob: close each [ and {, or put \ before it`, given)
	case !wild && (!valid || !strings.Contains(name, "{")):
		return f, nil
	}
	// The library tries braces anew at every offset where a * might end, which for a few groups takes hours.
	for pending := []string{strings.TrimPrefix(name, "/")}; len(pending) > 0; {
		last := len(pending) - 1
		choices := expandGroup(pending[last])
		if choices == nil {
			f.globs = append(f.globs, pending[last])
		}
		pending = append(pending[:last], choices...)
		if len(f.globs)+len(pending) > maxGlobs {
			return f, fmt.Errorf("the {…} groups in name stand for more than %d globs; split the search", maxGlobs)
		}
	}
	return f, nil
}

// expandGroup returns a valid glob once for each choice in its first {…} group, or nil if it has none.
func expandGroup(glob string) (choices []string) {
	depth, open, from, inClass := 0, 0, 0, false
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			depth++
			if depth == 1 {
				open, from = i, i+1
			}
		case depth == 1 && (c == ',' || c == '}'):
			choices = append(choices, glob[from:i])
			from = i + 1
			if c == ',' {
				continue
			}
			for n, choice := range choices {
				choices[n] = glob[:open] + choice + glob[from:]
			}
			return choices
		case c == '}':
			depth--
		}
	}
	return nil
}

// matches takes an entry's path below the root.
func (f nameFilter) matches(rel string, isDir bool) bool {
	if f.part == "" {
		return true
	}
	if !f.byPath {
		rel = filepath.Base(rel)
	} else if isDir && strings.HasSuffix(f.part, "/") {
		rel += "/"
	}
	rel = fold(rel)
	// A glob also counts as a substring, as real names hold brackets: "[id].tsx".
	return strings.Contains(rel, f.part) ||
		slices.ContainsFunc(f.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, rel) })
}

// fold normalises case, and the decomposed accents of names that come from a Mac. Other bytes are spelled as a reply shows them.
func fold(name string) string { return strings.ToLower(norm.NFC.String(spelling.Readable(name))) }
