package guard

import (
	"errors"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// script judges shell source and returns what it prints.
func (j *judge) script(sh *shell, source, stdin string) string {
	if len(source) > maxScript {
		// Without the mark, the cut could turn ~/build into ~/.
		source = strings.ToValidUTF8(source[:maxScript], "") + unknown
	}
	stmts, err := j.parse(source, syntax.LangBash)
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
	for stmt, stmtErr := range parser.StmtsSeq(&shallowReader{source: source}) {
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

// shallowReader fails once its caller's stack is deep. The parser recurses with no limit of its own, and an
// overflow cannot be recovered from; but it reads a kilobyte at a time, so this stops it soon enough.
type shallowReader struct {
	source string
	offset int
}

func (r *shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if r.offset > 0 && r.offset < len(r.source) && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errors.New("nested too deeply")
	}
	n, err := strings.NewReader(r.source[r.offset:]).Read(p)
	r.offset += n
	return n, err
}
