package tools

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/fileops"
	"termux-mcp/fileops/search"
	"termux-mcp/internal/policy"
)

const (
	maxListedEntries = 500
	maxMatchBytes    = 1 << 20
	entryRoom        = 40 // what an entry's type, size and time count against the byte cap
)

func findTools() []tool {
	return []tool{
		define("list_dir", reads, "List a folder.", (*Box).listDir),
		define("search_files", reads, "Find files by name, or lines by text, below a folder.", (*Box).searchFiles),
	}
}

type listArgs struct {
	Path   path `arg:"path?"`
	Depth  int  `arg:"depth?" doc:"Default 1"`
	Offset int  `arg:"offset?"`
}

func (a listArgs) touches(*Box) policy.Access {
	return policy.Access{Reads: a.Path.list()}
}

type dirEntry struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Size     int64  `json:"size"`
	Modified string `json:"modified"`
	Target   string `json:"target,omitempty"`
}

// line is a row of a listing. The name comes last, as it may hold spaces.
func (e dirEntry) line() string {
	line := fmt.Sprintf("%s %d %.16s %s", e.Type, e.Size, e.Modified, oneLine(e.Name))
	if e.Target != "" {
		line += " -> " + oneLine(e.Target)
	}
	return line
}

type listResult struct {
	Path       string     `json:"path"`
	Count      int        `json:"count" text:"always"`
	NextOffset int        `json:"next_offset,omitempty"`
	Skipped    int        `json:"skipped,omitempty"`
	Entries    []dirEntry `json:"entries" text:"-"`
	extras
}

func (r *listResult) payload() string {
	var lines []string
	for _, e := range r.Entries {
		lines = append(lines, e.line())
	}
	return joinLines(lines...)
}

func (b *Box) listDir(ctx context.Context, a listArgs) (listResult, error) {
	if err := errors.Join(notNegative("depth", a.Depth), notNegative("offset", a.Offset)); err != nil {
		return listResult{}, err
	}
	dir := a.Path.or(b.Settings.Cwd)
	ctx, cancel := b.withinWait(ctx)
	defer cancel()
	r, err := b.files(ctx).List(ctx, dir, fileops.ListOptions{
		Depth: a.Depth, Offset: a.Offset, MaxEntries: maxListedEntries, MaxBytes: int(b.Settings.ReadMaxBytes), EntryOverhead: entryRoom,
	})
	result := listResult{Path: dir, Count: len(r.Entries), NextOffset: r.NextOffset, Skipped: r.Unreadable, Entries: []dirEntry{}}
	for _, e := range r.Entries {
		result.Entries = append(result.Entries, dirEntry{e.Name, e.Type, e.Size, b.when(e.Modified), e.Target})
	}
	if r.NextOffset > 0 {
		result.note("More entries follow at offset=%d.", r.NextOffset)
	}
	result.noteSkipped(r.Unreadable)
	return result, err
}

func (e *extras) noteSkipped(count int) {
	if count > 0 {
		e.note("Skipped %d that could not be read.", count)
	}
}

type searchArgs struct {
	Path       path   `arg:"path?"`
	Name       string `arg:"name?" doc:"Part of the name, or a glob"`
	Text       string `arg:"text?" doc:"Sought in contents, literally unless regex"`
	Regex      bool   `arg:"regex?"`
	Context    int    `arg:"context?" doc:"Lines around a match"`
	Type       string `arg:"type?" doc:"file, dir or symlink"`
	All        bool   `arg:"all?" doc:"Also .git, ignored and binary files"`
	MaxResults int    `arg:"max_results?" doc:"Default 100"`
}

func (a searchArgs) touches(*Box) policy.Access {
	return policy.Access{Reads: a.Path.list()}
}

type match struct {
	Path     string   `json:"path"`
	Type     string   `json:"type"`
	Size     int64    `json:"size"`
	Modified string   `json:"modified"`
	Line     int      `json:"line,omitempty"`
	Text     *string  `json:"text,omitempty"`
	Before   []string `json:"before,omitempty"`
	After    []string `json:"after,omitempty"`
}

type searchResult struct {
	Count    int     `json:"count" text:"always"`
	Capped   bool    `json:"capped,omitempty"`
	TimedOut bool    `json:"timed_out,omitempty"`
	Skipped  int     `json:"skipped,omitempty"`
	Matches  []match `json:"matches" text:"-"`
	extras
}

// payload has grep's form, with each file named once.
func (r *searchResult) payload() string {
	var out strings.Builder
	for i, m := range r.Matches {
		if m.Text == nil {
			fmt.Fprintln(&out, dirEntry{Name: m.Path, Type: m.Type, Size: m.Size, Modified: m.Modified}.line())
			continue
		}
		if i == 0 || r.Matches[i-1].Path != m.Path {
			fmt.Fprintln(&out, oneLine(m.Path))
		}
		for n, line := range m.Before {
			fmt.Fprintf(&out, "%d-%s\n", m.Line-len(m.Before)+n, line)
		}
		fmt.Fprintf(&out, "%d:%s\n", m.Line, *m.Text)
		for n, line := range m.After {
			fmt.Fprintf(&out, "%d-%s\n", m.Line+1+n, line)
		}
	}
	return out.String()
}

func (b *Box) searchFiles(ctx context.Context, a searchArgs) (searchResult, error) {
	if err := errors.Join(notNegative("context", a.Context), notNegative("max_results", a.MaxResults)); err != nil {
		return searchResult{}, err
	}
	ctx, cancel := b.withinWait(ctx)
	defer cancel()
	r, err := search.Run(ctx, search.Query{
		Root: a.Path.or(b.Settings.Cwd), Name: a.Name, Text: a.Text, Regex: a.Regex,
		Context: a.Context, Type: a.Type, All: a.All, MaxResults: a.MaxResults,
		Skip: filepath.Clean(b.Settings.StateDir), // its log and old copies match whatever an agent has worked on
	})
	result := searchResult{Capped: r.Capped, TimedOut: r.TimedOut, Skipped: r.Skipped, Matches: []match{}}
	size := 0
	for _, m := range r.Matches {
		for _, text := range slices.Concat(m.Before, m.After, []string{m.Path, m.Text}) {
			size += len(text)
		}
		if size > maxMatchBytes {
			result.Capped = true
			break
		}
		found := match{Path: m.Path, Type: m.Type, Size: m.Size, Modified: b.when(m.Modified), Line: m.Line, Before: m.Before, After: m.After}
		if m.Line > 0 {
			found.Text = &m.Text
		}
		result.Matches = append(result.Matches, found)
	}
	if result.Count = len(result.Matches); result.Capped {
		result.note("There are more matches: narrow the search, or raise max_results (a reply holds 5000, and 1 MiB).")
	} else if r.TimedOut {
		result.note("The search ran out of time (MCP_WAIT): search a smaller folder.")
	}
	result.noteSkipped(r.Skipped)
	return result, err
}

func (b *Box) terminalList(ctx context.Context, a listArgs) (listResult, error) {
	a.Path = path(a.Path.or(b.currentDir()))
	return b.listDir(ctx, a)
}

type nameSearchArgs struct {
	Name       string `arg:"name" doc:"Part of the name, or a glob"`
	Path       path   `arg:"path?"`
	Type       string `arg:"type?" doc:"file, dir or symlink"`
	MaxResults int    `arg:"max_results?" doc:"Default 100"`
}

func (a nameSearchArgs) touches(*Box) policy.Access {
	return policy.Access{Reads: a.Path.list()}
}

func (b *Box) terminalSearch(ctx context.Context, a nameSearchArgs) (searchResult, error) {
	return b.searchFiles(ctx, searchArgs{Path: path(a.Path.or(b.currentDir())), Name: a.Name, Type: a.Type, MaxResults: a.MaxResults, All: true})
}
