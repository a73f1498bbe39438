package guard

import (
	"errors"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// script judges shell source and returns what it prints.
func (j *judge) script(sh *shell, source, stdin string) string {
	if end := j.parsableLength(source); end < len(source) {
		// Unless the rest counts as unknown, the cut could turn ~/build into ~/.
		source = strings.ToValidUTF8(source[:end], "") + unknown
	}
	stmts, err := j.parse(source, syntax.LangBash)
	if j.treeBytesLeft < 0 { // A second syntax tree would take too much memory.
		return j.list(sh, stmts, stdin)
	}
	if delimiter, ok := unclosedHeredoc(err); ok {
		// Shells end such a document at the end of the text, and run it.
		stmts, err = j.parse(source+"\n"+delimiter+"\n", syntax.LangBash)
	}
	if err != nil {
		// dash accepts a few things that bash does not, such as "((" for two subshells.
		if posix, _ := j.parse(source, syntax.LangPOSIX); len(posix) > len(stmts) {
			stmts = posix
		}
	}
	return j.list(sh, stmts, stdin)
}

// parse returns the statements before the first error.
func (j *judge) parse(source string, lang syntax.LangVariant) (stmts []*syntax.Stmt, err error) {
	if !j.spend(costLookup + costParsed*len(source)) {
		return nil, nil
	}
	defer func() {
		// A fault in the parser counts as a syntax error: it must not cost the caller its command.
		if recover() != nil {
			err = errors.New("the parser failed")
		}
	}()
	parser := syntax.NewParser(syntax.Variant(lang))
	for stmt, stmtErr := range parser.StmtsSeq(shallowReader{strings.NewReader(source)}) {
		if err == nil {
			err = stmtErr
		}
		if err == nil {
			stmts = append(stmts, stmt)
		}
	}
	return stmts, err
}

func unclosedHeredoc(err error) (delimiter string, ok bool) {
	parseErr, ok := errors.AsType[syntax.ParseError](err)
	if !ok {
		return "", false
	}
	delimiter, ok = strings.CutPrefix(parseErr.Text, "unclosed here-document ")
	return strings.Trim(delimiter, "`'\""), ok
}

// maxFrames is far more stack than maxDepth levels of any construct need.
const maxFrames = 4000

// shallowReader fails once its caller's stack is deep. The parser recurses without a limit, and a stack overflow
// cannot be recovered from. It reads a kilobyte at a time, so a failed read stops it soon enough.
type shallowReader struct{ *strings.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	midway := r.Len() > 0 && int64(r.Len()) < r.Size()
	if midway && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errors.New("nested too deeply")
	}
	return r.Reader.Read(p)
}

// parsableLength returns how much of source may be parsed. A syntax tree can be 200 times as large as its text,
// so its size is estimated first, from the characters that can start a statement or a word.
func (j *judge) parsableLength(source string) int {
	const statementBytes, wordBytes = 300, 150
	end := min(len(source), maxScript)
	for i := range end {
		switch c := source[i]; {
		case j.treeBytesLeft < 0:
			return i
		case i > 0 && strings.IndexByte(" \t&|", c) >= 0 && strings.IndexByte("\n;&|", source[i-1]) >= 0:
			// The rest of an operator, or the space after it, starts nothing.
		case i > 0 && c == source[i-1] && strings.IndexByte(" \t\n", c) >= 0:
			// Nor does repeated white space.
		case strings.IndexByte("\n;&|(`$<>", c) >= 0:
			j.treeBytesLeft -= statementBytes
		case strings.IndexByte(" \t'\"+-*/%,=!?^~", c) >= 0:
			j.treeBytesLeft -= wordBytes
		}
	}
	return end
}
