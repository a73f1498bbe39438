package spelling

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxSuggestions = 3
	// maxLookalikeSiblings is lower than maxSiblings, because every new file pays for it.
	maxLookalikeSiblings = 2000
	quotes               = "\"'`‘’“”"
)

// skeleton is what is left of a name without all that is easily mistyped or cannot be seen: letter case, accents,
// width, quotes, a shell's or a URL's escapes, and which space or dash stands between its words.
func skeleton(name string) string {
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	bare := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r == '\\', strings.ContainsRune(quotes, r), r >= utf8.RuneSelf && unicode.In(r, unicode.Mn, unicode.Cf):
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(Readable(name)))
	// The dash that ends "a-", or the one that starts "_a", was put there on purpose; a space was not.
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.Is(unicode.Pd, r) {
			return ' '
		}
		return r
	}, strings.TrimSpace(bare))
}

// Lookalike returns another entry beside path whose name a person would take for the same, or "".
// Where path does not exist, that may be an entry of any such spelling.
func (f *Finder) Lookalike(path string) string {
	if path == "" {
		return ""
	}
	dir, name := filepath.Split(path)
	want := skeleton(name)
	for _, other := range f.siblings(dir, maxLookalikeSiblings) {
		if other != name && skeleton(other) == want {
			return dir + other
		}
	}
	return ""
}

// Suggest returns a few existing paths that path nearly names, the likeliest first.
func (f *Finder) Suggest(path string) (near []string) {
	if len(path) > maxPathBytes {
		return nil
	}
	first := f.FirstMissing(path)
	if first == "" {
		return nil
	}
	if slashed := strings.ReplaceAll(path, `\`, "/"); slashed != path && f.exists(slashed) {
		return []string{filepath.Clean(slashed)}
	}
	dir, name := filepath.Split(first)
	rest := strings.TrimPrefix(filepath.Clean(path), first)
	for _, other := range nearest(name, f.siblings(dir, maxSiblings)) {
		if f.exists(dir + other + rest) {
			near = append(near, dir+other+rest)
		} else if rest != "" && skeleton(other) == skeleton(name) {
			return f.Suggest(dir + other + rest)
		}
	}
	return near
}

// nearest picks the names with the same skeleton as name, or else with another extension, or else with one typo.
func nearest(name string, names []string) []string {
	want := skeleton(name)
	wantRunes := []rune(want)
	var same, typos, stems []string
	for _, other := range names {
		switch got := skeleton(other); {
		case got == want:
			same = append(same, other)
		case len(wantRunes) > 3 && oneTypo(wantRunes, []rune(got)):
			typos = append(typos, other)
		case stem(want) != "" && stem(got) == stem(want):
			stems = append(stems, other)
		}
	}
	for _, found := range [][]string{same, stems, typos} {
		if len(found) > 0 {
			slices.Sort(found)
			return found[:min(len(found), maxSuggestions)]
		}
	}
	return nil
}

func stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

// oneTypo reports whether a and b differ by one character that is added, dropped, changed, or swapped with the next.
// Another digit is no typo: IMG_0042 is not a misspelling of IMG_0043.
func oneTypo(a, b []rune) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return (swapped || len(a) <= 1 && len(b) <= 1) && !slices.ContainsFunc(slices.Concat(a, b), unicode.IsDigit)
}

// shellSyntax is what only a shell would have expanded. Brackets and a $ before small letters are left alone, as
// web frameworks name files so.
var shellSyntax = regexp.MustCompile(`^~[a-z]*$|^\$[A-Z_]+$|\$[{(]|^%[A-Z_]+%$|\*|\{[^{}]*,[^{}]*\}`)

// Flaw says why a new name was probably not meant as it is, or returns "".
func Flaw(name string) string {
	first, _ := utf8.DecodeRuneInString(name)
	last, _ := utf8.DecodeLastRuneInString(name)
	switch {
	case strings.TrimSpace(name) != name:
		return "starts or ends with whitespace"
	case strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || r == '\u200b' || r == '\ufeff' }):
		return "holds a character that cannot be seen"
	case strings.ContainsRune(quotes, first) || strings.ContainsRune(quotes, last):
		return "starts or ends with a quote"
	case strings.Contains(name, `\`):
		return "holds a backslash, which here neither separates folders nor escapes"
	case shellSyntax.MatchString(name):
		return "was taken literally, as no shell reads a path"
	case len(name) == 2 && last == ':':
		return "looks like a Windows drive"
	}
	return ""
}
