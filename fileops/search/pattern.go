package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"termux-mcp/internal/base/chars"
)

const (
	maxTextBytes    = 4096
	maxInstructions = 10_000
	// maxSteps bounds a line's bytes times the pattern's instructions for a match that cannot be interrupted.
	maxSteps = 1 << 20
)

// pattern is the compiled Query.Text.
type pattern struct {
	re           *regexp.Regexp
	instructions int
	literal      []byte  // set where the pattern is just this text
	probes       []probe // a matching line holds at least one; empty if nothing is certain
	reach        int     // the most bytes that a match has, or unbounded
	anchored     bool    // it has ^, $ or \b, which look at what is around a match
	ascii        bool    // it asks for no character beyond ASCII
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
		source = inEitherForm(text)
	}
	flags, prefix := syntax.Perl, ""
	if ignoreCase {
		flags, prefix = flags|syntax.FoldCase, "(?i)"
	}
	parsed, err := syntax.Parse(source, flags)
	if err != nil {
		return nil, explain(text, err)
	}
	if needsNewline(parsed) {
		return nil, fmt.Errorf("text %.200q spans lines, but each line is searched alone; search for one of them", text)
	}
	p := &pattern{instructions: instructions(parsed), probes: probesFor(required(parsed))}
	p.reach, p.anchored = reach(parsed), anchored(parsed)
	p.ascii = isASCII(text) && (!regex || !strings.Contains(text, `\p`) && !strings.Contains(text, `\x`))
	if p.instructions > maxInstructions {
		return nil, fmt.Errorf("regular expression %.200q is too large (over %d steps); use smaller repeat counts", text, maxInstructions)
	}
	if parsed.Op == syntax.OpLiteral && parsed.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(string(parsed.Rune), utf8.RuneError) {
		p.literal = []byte(string(parsed.Rune))
	}
	p.re, err = regexp.Compile(prefix + source)
	if err != nil {
		return nil, explain(text, err)
	}
	return p, nil
}

// inEitherForm is the pattern for a literal text, also with its accents decomposed, as a Mac or a PDF leaves them.
func inEitherForm(text string) string {
	forms := []string{text, norm.NFC.String(text), norm.NFD.String(text)}
	slices.Sort(forms)
	forms = slices.Compact(forms)
	for i, form := range forms {
		forms[i] = regexp.QuoteMeta(form)
	}
	return strings.Join(forms, "|")
}

func isASCII(text string) bool { return chars.ASCIIPrefix([]byte(text)) == len(text) }

// instructions estimates the size of the compiled pattern. Compiling a huge one to learn that would take 100 MiB.
func instructions(re *syntax.Regexp) int {
	n := 1
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		n = (n - 1) * max(re.Min, re.Max, 1)
	}
	return min(n, maxInstructions+1)
}

const unbounded = 1 << 20

func reach(re *syntax.Regexp) int {
	n := 0
	for _, sub := range re.Sub {
		n += reach(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		n = len(re.Rune) * utf8.UTFMax
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		n = utf8.UTFMax
	case syntax.OpStar, syntax.OpPlus:
		n = unbounded
	case syntax.OpRepeat:
		n *= re.Max
		if re.Max < 0 {
			n = unbounded
		}
	}
	return min(n, unbounded)
}

func anchored(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return true
	}
	return slices.ContainsFunc(re.Sub, anchored)
}

// find reports whether line matches, and for a line too long to be shown whole, about where the first match ends.
func (p *pattern) find(ctx context.Context, line []byte) (end int, ok bool) {
	switch {
	case p.literal != nil:
		start := bytes.Index(line, p.literal)
		return start + len(p.literal), start >= 0
	case len(line)*p.instructions > maxSteps:
	case !p.re.Match(line):
		return 0, false
	case len(line) <= windowBytes:
		return 0, true
	}
	reader := bytes.NewReader(line)
	ok = p.re.MatchReader(&interruptible{ctx, reader}) && ctx.Err() == nil
	return len(line) - reader.Len(), ok
}

// interruptible ends a line early once its search is over, which is the only way to stop package regexp.
type interruptible struct {
	ctx context.Context
	*bytes.Reader
}

func (r *interruptible) ReadRune() (rune, int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return r.Reader.ReadRune()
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
