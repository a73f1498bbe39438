package tools

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"termux-mcp/fileops/search"
	"termux-mcp/internal/base/spelling"
	"termux-mcp/internal/document"
	"termux-mcp/internal/policy"
)

const (
	maxMatchBytes = 1 << 20
	// searchMemory is for a search whose reply may fill maxMatchBytes: each reader's lines, and the reply's forms.
	searchMemory = 12 << 20
	// lightSearchLines is how many lines a search may show without reserving memory.
	lightSearchLines = 1000
)

func findTools() []tool {
	return []tool{
		define("list_dir", reads, "List a folder.", (*Box).listDir),
		define("search_files", reads, "Find files by name, or lines by text, below a folder.", (*Box).searchFiles),
	}
}

type searchArgs struct {
	Path       path   `arg:"path?" ref:"A folder or one file. Default: the starting folder"`
	Name       string `arg:"name?" doc:"Part of the name, or a glob"`
	Text       string `arg:"text?" doc:"Sought in contents, literally unless regex"`
	Regex      *bool  `arg:"regex?" ref:"text is a regular expression in RE2's syntax"`
	IgnoreCase bool   `arg:"ignore_case?" ref:"In text; name always ignores case"`
	FilesOnly  bool   `arg:"files_only?" ref:"Each file with its count, in place of its lines"`
	Context    int    `arg:"context?" doc:"Lines around a match"`
	Type       string `arg:"type?" doc:"file, dir or symlink"`
	All        bool   `arg:"all?" doc:"Also .git, ignored and binary files"`
	Documents  bool   `arg:"documents?" doc:"Also inside PDF, docx, xlsx and pptx"`
	Encoding   string `arg:"encoding?" ref:"Of every file that is searched, such as gbk"`
	MaxResults int    `arg:"max_results?" doc:"Default 100"`
	Offset     int    `arg:"offset?" ref:"Matches to pass over"`
	otherSearchArgs
}

// readsDocuments needs no flag where path is a document itself.
func (a searchArgs) readsDocuments() bool {
	return a.Documents || document.KindByName(string(a.Path)) != ""
}

func (a searchArgs) touches(*Box) policy.Access {
	access := policy.Access{Reads: a.Path.list()}
	results := int64(min(cmp.Or(a.MaxResults, a.Limit, a.HeadLimit, 100), lightSearchLines+1))
	if results*int64(1+2*min(cmp.Or(a.Context, a.C), lightSearchLines)) > lightSearchLines {
		access.Memory = searchMemory
	}
	if a.readsDocuments() {
		access.Memory += document.Memory
	}
	return access
}

type match struct {
	Path     string   `json:"path" doc:"Absolute"`
	Type     string   `json:"type" doc:"file, dir, symlink or other"`
	Size     int64    `json:"size" doc:"In bytes"`
	Modified string   `json:"modified" doc:"In the device's time zone"`
	Count    int      `json:"count,omitempty" doc:"With files_only, the lines that match"`
	Line     int      `json:"line,omitempty" doc:"From 1"`
	Text     *string  `json:"text,omitempty" doc:"The line, or about 300 bytes of it"`
	Before   []string `json:"before,omitempty" doc:"Context that no earlier match has shown"`
	After    []string `json:"after,omitempty" doc:"Context, up to the next match"`
}

type searchResult struct {
	Count      int     `json:"count" text:"always" doc:"Matches in this reply"`
	Capped     bool    `json:"capped,omitempty" doc:"There are more"`
	NextOffset int     `json:"next_offset,omitempty" doc:"Where they follow"`
	TimedOut   bool    `json:"timed_out,omitempty" doc:"The search was not finished within MCP_WAIT"`
	Skipped    int     `json:"skipped,omitempty" doc:"Files and folders that could not be read"`
	Matches    []match `json:"matches" text:"-" doc:"In text, as grep shows them"`
	extras
}

// payload has grep's form, with each file named once.
func (r *searchResult) payload() string {
	var out strings.Builder
	for i, m := range r.Matches {
		if m.Count > 0 {
			fmt.Fprintln(&out, m.Count, spelling.Line(m.Path))
			continue
		}
		if m.Text == nil {
			fmt.Fprintln(&out, dirEntry{Name: m.Path, Type: m.Type, Size: m.Size, Modified: m.Modified}.line())
			continue
		}
		if i == 0 || r.Matches[i-1].Path != m.Path {
			fmt.Fprintln(&out, spelling.Line(m.Path))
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

func (b *Box) searchFiles(ctx context.Context, a searchArgs) (result searchResult, err error) {
	q, unsure, err := a.query()
	if err != nil {
		return result, err
	}
	q.Root, q.View = a.Path.or(b.startDir(ctx)), b.view(ctx)
	q.MaxBytes, q.LegacyEncoding = limitToPage(ctx, maxMatchBytes), string(b.Settings.LegacyEncoding)
	q.Skip = filepath.Clean(b.Settings.StateDir) // its log and old copies match whatever an agent has worked on
	if a.readsDocuments() {
		q.Documents = b.documents()
	}
	ctx, cancel := b.withinWait(ctx)
	defer cancel()
	r, err := search.Run(ctx, q)
	if err != nil {
		return result, err
	}
	if unsure {
		r = retryAsName(ctx, q, r, &result)
	}
	result.Matches = make([]match, len(r.Matches))
	for i, m := range r.Matches {
		result.Matches[i] = match{m.Path, m.Type, m.Size, b.formatTime(m.Modified), m.Count, m.Line, nil, m.Before, m.After}
		if m.Line > 0 {
			result.Matches[i].Text = &r.Matches[i].Text
		}
	}
	result.Matches = withinJSONPage(ctx, result.Matches)
	result.Count, result.TimedOut, result.Skipped = len(result.Matches), r.TimedOut, r.Skipped
	result.Capped = r.Capped || result.Count < len(r.Matches)
	if result.Capped {
		result.NextOffset = q.Offset + result.Count
		result.note("There are more matches: narrow the search, or go on with offset=%d.", result.NextOffset)
	} else if r.TimedOut {
		result.note("The search ran out of time (MCP_WAIT): search a smaller folder.")
	}
	for _, remark := range search.Remarks(ctx, q, r) {
		result.note("%s", remark)
	}
	result.noteSkipped(r.Skipped)
	return result, nil
}

// withinJSONPage drops the matches, after the first, that do not fit the caller's page as JSON.
// There each one repeats its file's type, size and time, which the search does not count.
func withinJSONPage(ctx context.Context, matches []match) []match {
	room := payloadRoom(ctx)
	if room == 0 || !callerOf(ctx).structured {
		return matches
	}
	for i, m := range matches {
		if room -= len(toJSON(m)) + len(","); room < 0 {
			return matches[:max(i, 1)]
		}
	}
	return matches
}

type nameSearchArgs struct {
	Name       string `arg:"name" doc:"Part of the name, or a glob"`
	Path       path   `arg:"path?" ref:"Default: the current folder"`
	Type       string `arg:"type?" doc:"file, dir or symlink"`
	MaxResults int    `arg:"max_results?" doc:"Default 100"`
	Offset     int    `arg:"offset?" hidden:"true"`
}

func (a nameSearchArgs) search(dir string) searchArgs {
	return searchArgs{Path: path(a.Path.or(dir)), Name: a.Name, Type: a.Type, MaxResults: a.MaxResults, Offset: a.Offset, All: true}
}

func (a nameSearchArgs) touches(b *Box) policy.Access { return a.search("").touches(b) }

func (b *Box) terminalSearch(ctx context.Context, a nameSearchArgs) (searchResult, error) {
	return b.searchFiles(ctx, a.search(b.startDir(ctx)))
}
