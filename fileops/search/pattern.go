package search

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"
)

const (
	maxTextBytes    = 4096
	maxInstructions = 10_000
)

// pattern is the compiled Query.Text. A literal is only a simple regular expression.
type pattern struct {
	prog   *syntax.Prog
	probes []probe // a matching line holds at least one; empty if nothing is certain
}

func compile(text string, regex bool) (*pattern, error) {
	if len(text) > maxTextBytes {
		return nil, fmt.Errorf("text has %d bytes; search for a part of at most %d", len(text), maxTextBytes)
	}
	flags := syntax.Literal
	if regex {
		flags = syntax.Perl
	}
	// A pasted line often brings its ending along.
	if line := strings.TrimRight(text, "\r\n"); line != "" {
		text = line
	}
	re, err := syntax.Parse(text, flags)
	if err != nil {
		return nil, explain(text, err)
	}
	if needsNewline(re) {
		return nil, fmt.Errorf("text %q spans lines, but each line is searched alone; search for one of them", text)
	}
	prog, err := syntax.Compile(re.Simplify())
	if err != nil {
		return nil, explain(text, err)
	}
	if len(prog.Inst) > maxInstructions {
		return nil, fmt.Errorf("regular expression %q is too large; use smaller repeat counts", text)
	}
	return &pattern{prog: prog, probes: probesFor(required(re))}, nil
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
	return fmt.Errorf("text %q is not a valid regular expression: %s; mend it, or turn regex off to search for it as it is", text, cause)
}

func needsNewline(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return strings.Contains(string(re.Rune), "\n")
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if needsNewline(sub) {
				return true
			}
		}
	}
	return false
}
