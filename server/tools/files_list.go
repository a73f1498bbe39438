package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/spelling"
	"termux-mcp/internal/policy"
)

const (
	maxListedEntries = 500
	entryOverhead    = 40  // what an entry's type, size and time count against the byte cap
	entryMemory      = 400 // what a listing holds in memory for each entry before its offset
)

type listArgs struct {
	Path   path   `arg:"path?" ref:"Default: the starting folder"`
	Depth  int    `arg:"depth?" doc:"Default 1"`
	Sort   string `arg:"sort?" doc:"name, modified (newest first) or size"`
	Limit  int    `arg:"limit?" ref:"Entries in the reply; 500 at most, and by default"`
	Offset int    `arg:"offset?" ref:"Entries to pass over"`
	All    bool   `arg:"all?" ref:"With depth, also enter .git and the folders that .gitignore names"`

	Thumbnails bool `arg:"thumbnails?" doc:"See its photos, 30 numbered on one image"`
}

func (a listArgs) touches(*Box) policy.Access {
	return policy.Access{Reads: a.Path.list(), Memory: int64(min(a.Offset, 1<<20)) * entryMemory}
}

type dirEntry struct {
	Name     string `json:"name" doc:"Relative to the listed folder"`
	Type     string `json:"type" doc:"file, dir, symlink or other"`
	Size     int64  `json:"size" doc:"Of a file, in bytes"`
	Modified string `json:"modified" doc:"In the device's time zone"`
	Target   string `json:"target,omitempty" doc:"Of a symlink"`
	Number   int    `json:"number,omitempty" doc:"With thumbnails, the number above its picture"`
	Taken    string `json:"taken,omitempty" doc:"With thumbnails, as in read_file"`
}

// line is a row of a listing. The name comes last, as it may hold spaces.
func (e dirEntry) line() string {
	if e.Number > 0 {
		return fmt.Sprintf("%d %.16s %d %s", e.Number, cmp.Or(e.Taken, "-"), e.Size, spelling.Line(e.Name))
	}
	line := fmt.Sprintf("%s %d %.16s %s", e.Type, e.Size, e.Modified, spelling.Line(e.Name))
	if e.Target != "" {
		line += " -> " + spelling.Line(e.Target)
	}
	return line
}

type listResult struct {
	Path       string     `json:"path" doc:"The listed folder"`
	Count      int        `json:"count" text:"always" doc:"Entries in this reply"`
	NextOffset int        `json:"next_offset,omitempty" doc:"Where more entries follow"`
	Skipped    int        `json:"skipped,omitempty" doc:"Folders that could not be read"`
	Entries    []dirEntry `json:"entries" text:"-" doc:"In text, a row each: type, size, time and name; with thumbnails, number, taken, size and name"`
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
	if err := errors.Join(notNegative("depth", a.Depth), notNegative("offset", a.Offset), notNegative("limit", a.Limit)); err != nil {
		return listResult{}, err
	}
	dir := a.Path.or(b.startDir(ctx))
	waiting, cancel := b.withinWait(ctx)
	defer cancel()
	most := min(cmp.Or(a.Limit, maxListedEntries), maxListedEntries)
	if a.Thumbnails {
		most = maxListedEntries // limit then counts pictures
	}
	r, err := b.files(ctx).List(waiting, dir, fileops.ListOptions{
		Depth: a.Depth, Offset: a.Offset, Sort: a.Sort, MaxEntries: most,
		MaxBytes: limitToPage(ctx, int(b.Settings.ReadMaxBytes)), EntryOverhead: entryOverhead, SkipIgnored: !a.All,
	})
	result := listResult{Path: dir, Count: len(r.Entries), NextOffset: r.NextOffset, Skipped: r.Unreadable, Entries: []dirEntry{}}
	atStart := filepath.Clean(dir) == b.startDir(ctx)
	for _, e := range r.Entries {
		if atStart {
			e.Name = b.relative(e.Name)
		}
		result.Entries = append(result.Entries, dirEntry{Name: e.Name, Type: e.Type, Size: e.Size, Modified: b.formatTime(e.Modified), Target: e.Target})
	}
	if a.Thumbnails && err == nil {
		err = b.toSheet(waiting, &result, a)
	}
	if result.NextOffset > 0 && result.Count != a.Limit {
		result.note("More entries follow at offset=%d.", result.NextOffset)
	}
	if len(r.Ignored) > 0 {
		result.note("Ignored folders, such as %s, are not entered without all=true.", spelling.Line(strings.Join(r.Ignored, ", ")))
	}
	result.noteSkipped(r.Unreadable)
	return result, err
}

func (e *extras) noteSkipped(count int) {
	if count > 0 {
		e.note("Skipped %d that could not be read.", count)
	}
}
