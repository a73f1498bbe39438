package search

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

const (
	defaultResults = 100
	maxResults     = 5000
	maxContext     = 20
	maxNameBytes   = 1024
	maxBraces      = 4 // each {a,b} multiplies the work for every name
)

// Query says what to find. A match meets every condition that is set.
type Query struct {
	Root string // absolute: a folder, a file, or a link to either
	// Name is a substring, or a glob where it has *, ? or [; case is ignored. With a slash it is
	// matched against the path below Root.
	Name       string
	Text       string // sought within each line, in exact case
	Regex      bool   // Text is a regular expression in Go's syntax
	Context    int    // lines around each match; more than 20 means 20
	Type       string // file, dir, symlink or other
	All        bool   // also .git, binary files and what .gitignore names
	Skip       string // a folder that is passed over like .git
	MaxResults int    // 0 means 100; more than 5000 means 5000
}

// plan is a checked Query with its defaults filled in and Name folded.
type plan struct {
	Query
	glob    bool
	byPath  bool
	pattern *pattern // nil without Text
}

func newPlan(q Query) (p *plan, err error) {
	switch {
	case !filepath.IsAbs(q.Root):
		return nil, fmt.Errorf("cannot search %q: give an absolute path", q.Root)
	case q.Context < 0:
		return nil, fmt.Errorf("context is %d; give 0 to %d lines", q.Context, maxContext)
	case q.MaxResults < 0:
		return nil, fmt.Errorf("max_results is %d; give 1 to %d", q.MaxResults, maxResults)
	case q.MaxResults == 0:
		q.MaxResults = defaultResults
	}
	q.Context, q.MaxResults = min(q.Context, maxContext), min(q.MaxResults, maxResults)
	if q.Type, err = parseType(q.Type); err != nil {
		return nil, err
	}
	p = &plan{Query: q}
	if err := p.parseName(); err != nil {
		return nil, err
	}
	if q.Text == "" {
		return p, nil
	}
	if q.Type != "" && q.Type != "file" {
		return nil, fmt.Errorf("type %s has no text to search; leave out type or text", q.Type)
	}
	p.Type = "file"
	p.pattern, err = compile(q.Text, q.Regex)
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

func (p *plan) parseName() error {
	name := p.Name
	if len(name) > maxNameBytes {
		return fmt.Errorf("name has %d bytes; give at most %d", len(name), maxNameBytes)
	}
	p.byPath = strings.Contains(name, "/")
	name = strings.TrimPrefix(name, join(p.Root, ""))
	name = fold(strings.TrimPrefix(name, "./"))
	if p.glob = strings.ContainsAny(name, "*?["); p.glob {
		if !doublestar.ValidatePattern(name) {
			return fmt.Errorf(`name %q is not a valid glob: close each [ and {, or put \ before it`, p.Name)
		}
		if strings.Count(name, "{") > maxBraces {
			return fmt.Errorf("name %q has more than %d {…} groups; split the search", p.Name, maxBraces)
		}
		name = strings.TrimPrefix(name, "/")
	}
	p.Name = name
	return nil
}

// wants judges an entry by its path below the root and its type.
func (p *plan) wants(rel, kind string) bool {
	if p.Type != "" && p.Type != kind {
		return false
	}
	if p.Name == "" {
		return true
	}
	if !p.byPath {
		rel = filepath.Base(rel)
	} else if kind == "dir" && strings.HasSuffix(p.Name, "/") {
		rel += "/"
	}
	rel = fold(rel)
	// A glob also counts as a substring, as real names hold brackets: "[id].tsx".
	return strings.Contains(rel, p.Name) || p.glob && doublestar.MatchUnvalidated(p.Name, rel)
}

// fold evens out case, and the decomposed accents of names that come from a Mac.
func fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }
