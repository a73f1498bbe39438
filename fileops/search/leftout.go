package search

import (
	"cmp"
	"path/filepath"
)

// maxLinks is how many of the links that a search met are remembered.
const maxLinks = 256

// Some is a number of files or folders, with the path of one.
type Some struct {
	Count   int
	Example string
}

func one(path string) Some { return Some{1, path} }

func (s *Some) add(more Some) {
	s.Count += more.Count
	// Everyone expects .git to be skipped, so any other example is better.
	if s.Example == "" || more.Example != "" && isGit(s.Example) {
		s.Example = more.Example
	}
}

func isGit(path string) bool { return filepath.Base(path) == ".git" }

// LeftOut is what a search skipped, or may have read in the wrong encoding.
type LeftOut struct {
	Ignored     Some     // .git, and what ignore files name
	Binary      Some     // with Query.Text
	Documents   Some     // whose text was not searched, or not to its end
	DocumentErr error    // with Query.Documents, what kept their example from being read
	Links       []string // the first that were not followed

	Assumed   Some   // files that are not UTF-8, where that could change what is found or shown
	AssumedAs string // the encoding that their example was read in
	Perhaps   Some   // files that show signs of an encoding that they were not read in
	PerhapsIn string // that of their example
}

func (l *LeftOut) add(more LeftOut, link string) {
	l.Ignored.add(more.Ignored)
	l.Binary.add(more.Binary)
	l.Documents.add(more.Documents)
	l.DocumentErr = cmp.Or(l.DocumentErr, more.DocumentErr)
	l.Assumed.add(more.Assumed)
	l.Perhaps.add(more.Perhaps)
	l.AssumedAs = cmp.Or(l.AssumedAs, more.AssumedAs)
	l.PerhapsIn = cmp.Or(l.PerhapsIn, more.PerhapsIn)
	if link != "" && len(l.Links) < maxLinks {
		l.Links = append(l.Links, link)
	}
}
