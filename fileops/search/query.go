package search

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"sync/atomic"

	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/document"
)

const (
	defaultResults = 100
	maxResults     = 5000
	maxContext     = 20
)

// Query says what to find. A match meets every condition that is set.
type Query struct {
	Root string // absolute: a folder, a file, or a link to either
	// Name is a substring, or a glob where it has *, ?, [ or {a,b}; case is ignored. With a slash it is
	// matched against the path below Root.
	Name       string
	Text       string // sought within each line
	Regex      bool   // Text is a regular expression in Go's syntax
	IgnoreCase bool   // in Text
	Context    int    // lines around each match; more than 20 means 20
	FilesOnly  bool   // one Match for each file, with its Count
	Type       string // file, dir, symlink or other
	All        bool   // also .git, binary files and what .gitignore names
	Skip       string // a folder that is passed over like .git
	Offset     int    // matches to pass over
	MaxResults int    // 0 means 100; more than 5000 means 5000
	MaxBytes   int    // if set, caps the paths and lines of all matches after the first

	// Encoding is the WHATWG label of every file. Without it, LegacyEncoding is assumed for one that is not UTF-8.
	Encoding, LegacyEncoding string

	// Documents, if set, has Text sought in the text of each file that is named like a document.
	Documents *document.Reader

	View *confine.View // all that may be read or named; nil is everything
}

// compiledQuery is a checked Query with its defaults filled in.
type compiledQuery struct {
	Query
	name    nameFilter
	pattern *pattern // nil without Text
	hints   textenc.Hints
	// Remarks repeats an empty search with case ignored. To save that second pass, the first one also looks for
	// the probes in anyCase, and sets mayMatchCase if it finds one.
	anyCase      []probe
	mayMatchCase atomic.Bool
}

func compileQuery(q Query) (p *compiledQuery, err error) {
	switch {
	case !filepath.IsAbs(q.Root):
		return nil, fmt.Errorf("cannot search %q: give an absolute path", q.Root)
	case q.Context < 0:
		return nil, fmt.Errorf("context is %d; give 0 to %d lines", q.Context, maxContext)
	case q.MaxResults < 0:
		return nil, fmt.Errorf("max_results is %d; give 1 to %d", q.MaxResults, maxResults)
	case q.Offset < 0:
		return nil, fmt.Errorf("offset is %d, but cannot be negative", q.Offset)
	}
	p = &compiledQuery{Query: q}
	p.Context = min(q.Context, maxContext)
	p.MaxResults = min(cmp.Or(q.MaxResults, defaultResults), maxResults)
	p.MaxBytes = cmp.Or(q.MaxBytes, math.MaxInt)
	p.Type, err = parseType(q.Type)
	if err != nil {
		return nil, err
	}
	p.name, err = parseName(q.Name, q.Root)
	if err != nil {
		return nil, err
	}
	p.hints, err = textenc.NewHints(q.Encoding, q.LegacyEncoding)
	if err != nil {
		return nil, err
	}
	if q.Text != "" || q.FilesOnly {
		p.Type = cmp.Or(p.Type, "file")
	}
	if q.Text == "" {
		return p, nil
	}
	if p.Type != "file" {
		return nil, fmt.Errorf("type %s has no text to search; leave out type or text", p.Type)
	}
	p.pattern, err = compile(q.Text, q.Regex, q.IgnoreCase)
	// A longer text could lie across two pieces of a long line.
	if folded, err := compile(q.Text, q.Regex, true); err == nil && folded.ascii && !q.IgnoreCase && len(q.Text) <= excerptBytes {
		p.anyCase = folded.probes
	}
	p.mayMatchCase.Store(p.anyCase == nil)
	return p, err
}

func parseType(name string) (string, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "", "any", "all", "both":
		return "", nil
	case "file", "files", "f":
		return "file", nil
	case "dir", "directory", "folder", "d":
		return "dir", nil
	case "symlink", "link", "l":
		return "symlink", nil
	case "other":
		return "other", nil
	}
	return "", fmt.Errorf("unknown type %q; give file, dir, symlink or other", name)
}

// wants reports whether an entry meets the query, by its path below the root and its type.
func (p *compiledQuery) wants(rel, kind string) bool {
	return (p.Type == "" || p.Type == kind) && p.name.matches(rel, kind == "dir")
}
