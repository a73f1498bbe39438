package search

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/base/regexpsize"
)

const (
	maxTextBytes    = 4096
	maxInstructions = 10_000
)

// pattern is the compiled Query.Text.
type pattern struct {
	program   *syntax.Prog
	probes    []probe // a matching line holds at least one; empty if nothing is certain
	ascii     bool    // it asks for no character beyond ASCII
	multiline bool    // it allows for a line break, which no line holds
}

func compile(text string, regex, ignoreCase bool) (*pattern, error) {
	if len(text) > maxTextBytes {
		return nil, fmt.Errorf("text has %d bytes; search for a part of at most %d", len(text), maxTextBytes)
	}
	// A pasted line often brings its ending along.
	if line := strings.TrimRight(text, "\r\n"); line != "" {
		text = line
	}
	source := text
	if !regex {
		source = literalPattern(text)
	}
	flags := syntax.Perl
	if ignoreCase {
		flags |= syntax.FoldCase
	}
	parsed, err := syntax.Parse(source, flags)
	if err != nil {
		return nil, explain(text, err)
	}
	if needsNewline(parsed) {
		return nil, fmt.Errorf("text %.200q spans lines, but each line is searched alone; search for one of them", text)
	}
	if regexpsize.Of(parsed, maxInstructions) > maxInstructions {
		return nil, fmt.Errorf("regular expression %.200q is too large (over %d steps); use smaller repeat counts", text, maxInstructions)
	}
	p := &pattern{probes: probesFor(requiredLiterals(parsed)), multiline: allowsNewline(parsed)}
	p.ascii = textenc.IsASCII(text) && (!regex || !strings.Contains(text, `\p`) && !strings.Contains(text, `\x`))
	p.program, err = syntax.Compile(parsed.Simplify())
	return p, err
}

// literalPattern is the pattern for a literal text, also with its accents decomposed, as a Mac or a PDF leaves them.
func literalPattern(text string) string {
	forms := []string{text, norm.NFC.String(text), norm.NFD.String(text)}
	slices.Sort(forms)
	forms = slices.Compact(forms)
	for i, form := range forms {
		forms[i] = regexp.QuoteMeta(form)
	}
	return strings.Join(forms, "|")
}

func explain(text string, err error) error {
	cause := err.Error()
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		cause = fmt.Sprintf("%s at `%s`", bad.Code, bad.Expr)
		for _, perl := range []string{"(?=", "(?!", "(?<=", "(?<!", `\1`, `\2`} {
			if strings.HasPrefix(bad.Expr, perl) {
				cause += " (look-around and back-references are not supported)"
			}
		}
	}
	return fmt.Errorf("text %.200q is not a valid regular expression: %s; mend it, or turn regex off to search for it as it is",
		text, cause)
}

// allowsNewline reports whether re explicitly matches a line break, as (?s). and \n? do. \s does not count.
func allowsNewline(re *syntax.Regexp) bool {
	class := re.Op == syntax.OpCharClass
	anything := re.Op == syntax.OpAnyChar || class && slices.Equal(re.Rune, []rune{0, unicode.MaxRune})
	return anything || class && strings.Trim(string(re.Rune), "\r\n") == "" || needsNewline(re) || slices.ContainsFunc(re.Sub, allowsNewline)
}

func needsNewline(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return strings.Contains(string(re.Rune), "\n")
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, needsNewline)
	}
	return false
}
