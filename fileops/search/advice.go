package search

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/base/spelling"
)

// adviceTime is how long an empty search goes on to find out what would have matched.
const adviceTime = time.Second

// Remarks says what a reader of r, the result of q, would otherwise get wrong. "Nothing found" is read as
// "it does not exist", so for an empty result it names what was left out, and tries what else q may have meant.
func Remarks(ctx context.Context, q Query, r Result) (remarks []string) {
	say := func(format string, args ...any) { remarks = append(remarks, fmt.Sprintf(format, args...)) }
	left := r.LeftOut
	if left.Assumed.Count > 0 {
		say("Not UTF-8, so read as %s: %s. If that is wrong, give encoding (%s).",
			left.AssumedAs, left.Assumed.text(q.Root, "file"), textenc.Likely)
	}
	if left.DocumentErr != nil {
		say("Not searched to the end: %s: %v.", left.Documents.text(q.Root, "document"), left.DocumentErr)
	}
	if len(r.Matches) > 0 || r.TimedOut {
		return remarks
	}
	if r.Passed > 0 {
		say("offset is past the last match, as there are %d.", r.Passed)
		return remarks
	}
	if p, err := compile(q.Text, q.Regex, false); err == nil && p.multiline {
		say("Each line is searched alone, so no match spans a line break. Search for one part, with context.")
	}
	ctx, cancel := context.WithTimeout(ctx, adviceTime)
	defer cancel()
	links := unsearchedLinks(q, left.Links)
	advice := tryAlternatives(ctx, slices.Concat(alternativesTo(q, r), linkAlternatives(q, links)))
	if advice != "" {
		say("%s", advice)
	} else if q.Text != "" && q.Name != "" && r.Files == 0 {
		say("No file matches name, so no text was searched.")
	}
	if left.Perhaps.Count > 0 && (advice == "" || !textenc.IsASCII(q.Text)) {
		say("Perhaps encoding=%s: %s.", left.PerhapsIn, left.Perhaps.text(q.Root, "file"))
	}
	if left.Documents.Count > 0 && q.Documents == nil {
		say("Left out without documents=true: %s.", left.Documents.text(q.Root, "document"))
	}
	var passed []string
	if left.Ignored.Count > 0 {
		passed = append(passed, left.Ignored.text(q.Root, "ignored path"))
	}
	if left.Binary.Count > 0 {
		passed = append(passed, left.Binary.text(q.Root, "binary file"))
	}
	if len(passed) > 0 {
		say("Left out without all=true: %s.", strings.Join(passed, ", "))
	}
	if len(links) > 0 {
		say("Not followed, unless given as path: %s.", Some{len(links), links[0]}.text(q.Root, "link"))
	}
	return remarks
}

func (s Some) text(root, noun string) string {
	example := show(strings.TrimPrefix(s.Example, join(root, "")))
	if s.Count == 1 {
		return fmt.Sprintf("1 %s (%s)", noun, example)
	}
	return fmt.Sprintf("%d %ss (such as %s)", s.Count, noun, example)
}

func show(path string) string { return spelling.Word(spelling.Show(path)) }

// unsearchedLinks keeps the links that lead to files which q wants and has not searched under another path.
func unsearchedLinks(q Query, links []string) []string {
	p, err := compileQuery(q)
	if err != nil || len(links) == 0 {
		return nil
	}
	root, _ := q.View.Resolve(q.Root) // it has just been searched
	return slices.DeleteFunc(slices.Clone(links), func(link string) bool {
		info, err := q.View.Stat(link)
		if err != nil {
			return true
		}
		target, _ := q.View.Resolve(link)
		wanted := info.Mode().IsRegular() && p.wants(strings.TrimPrefix(link, join(q.Root, "")), "file")
		seen := confine.Within(target, root) && !p.name.byPath && (info.IsDir() || q.Name == "")
		return seen || !info.IsDir() && !wanted
	})
}

// An alternative is another query that may have been meant, and how to ask for it.
type alternative struct {
	arguments string
	query     Query
	likely    bool // worth naming even untried
}

// tryAlternatives names the first alternative that finds something, or the likely one that it had no time for.
func tryAlternatives(ctx context.Context, alternatives []alternative) string {
	for _, other := range alternatives {
		q := other.query
		q.MaxResults, q.Offset, q.Context, q.FilesOnly = 1, 0, 0, false
		r, err := Run(ctx, q)
		switch {
		case err != nil:
		case len(r.Matches) > 0:
			return fmt.Sprintf("With %s there is a match (%s).", other.arguments, show(r.Matches[0].Path))
		case r.TimedOut && other.likely:
			return fmt.Sprintf("There was no time to try %s.", other.arguments)
		case r.TimedOut:
			return ""
		}
	}
	return ""
}

func linkAlternatives(q Query, links []string) (alternatives []alternative) {
	// ~/storage/shared goes last: it contains the targets of the other links there, and is by far the largest.
	if i := slices.IndexFunc(links, func(link string) bool { return filepath.Base(link) == "shared" }); i >= 0 {
		links = append(slices.Delete(slices.Clone(links), i, i+1), links[i])
	}
	for _, link := range links {
		other := q
		other.Root = link
		alternatives = append(alternatives, alternative{"path=" + show(link), other, false})
	}
	return alternatives
}
