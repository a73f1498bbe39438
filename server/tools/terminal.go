package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"termux-mcp/fileops"
	"termux-mcp/session"
	"termux-mcp/session/spool"
)

// The habits of the Node terminal-mcp-server.
const (
	terminalTimeoutMS = 30_000
	terminalChars     = 50_000
	terminalLines     = 100
	terminalReadBytes = 1 << 20
)

func terminalTools() []tool {
	return []tool{
		define("terminal_execute", anything, "Run a shell command in the current folder and wait for its end.", (*Box).terminalExecute),
		define("terminal_read_file", reads, "Read lines of a text file; the first 100 without a range.", (*Box).terminalRead),
		define("terminal_write_file", changes, "Create or replace a text file, making its folders.", (*Box).writeFile),
		define("terminal_edit_file", changes, "Apply replacements in order, each to the result of the one before. "+
			"Each old_str must appear exactly once. All land or none.", (*Box).terminalEdit),
		define("terminal_list_dir", reads, "List a folder.", (*Box).terminalList),
		define("terminal_mkdir", adds, "Make a folder and its parents.", (*Box).makeDir),
		define("terminal_copy", changes, "Copy a file or folder.", (*Box).copyPath),
		define("terminal_move", changes, "Move or rename a file or folder.", (*Box).movePath),
		define("terminal_delete", changes, "Delete a file, folder or link.", (*Box).terminalDelete),
		define("terminal_search_files", reads, "Find files by name below a folder.", (*Box).terminalSearch),
		define("terminal_cd", adds, "Change the current folder of the terminal_* tools.", (*Box).terminalCd),
		define("terminal_pwd", reads, "Show the current folder of the terminal_* tools.", (*Box).terminalPwd),
		define("terminal_env", reads, "List environment variables, secrets masked.", (*Box).getEnv),
	}
}

type executeArgs struct {
	Command   string  `arg:"command"`
	TimeoutMS float64 `arg:"timeout_ms?" doc:"Milliseconds until it is killed; default 30000"`
}

type executeResult struct {
	ExitCode  *int   `json:"exit_code,omitempty"`
	Stdout    string `json:"stdout,omitempty"`
	Stderr    string `json:"stderr,omitempty"`
	TimedOut  bool   `json:"timed_out,omitempty"`
	SessionID string `json:"session_id,omitempty"`
	extras
	logged commandResult
}

func (r executeResult) outcome() (string, string) { return r.logged.outcome() }

func (b *Box) terminalExecute(ctx context.Context, a executeArgs) (executeResult, error) {
	if a.TimeoutMS < 0 || a.TimeoutMS > 86400e3 {
		return executeResult{}, fmt.Errorf("timeout_ms is %.0f, but must be from 0 to 86400000, a day", a.TimeoutMS)
	}
	timeout := time.Duration(cmp.Or(a.TimeoutMS, terminalTimeoutMS) * float64(time.Millisecond))
	// The wait may begin with one for a place, and ends with the time that a kill takes.
	reply, err := b.run(ctx, session.Command{Line: a.Command, Dir: b.currentDir(), Timeout: timeout},
		session.Patience{ForPlace: timeout, InAll: 2*timeout + 10*time.Second},
		spool.Cut{Head: terminalChars / 2, Tail: terminalChars / 2, Chars: true})
	r := newCommandResult(reply)
	if !r.Running && !r.StdoutTruncated && !r.StderrTruncated {
		r.SessionID = ""
	}
	return executeResult{r.ExitCode, r.Stdout, r.Stderr, r.TimedOut, r.SessionID, r.extras, r}, err
}

type rangeArgs struct {
	pathArg
	StartLine int `arg:"start_line?" doc:"From 1"`
	EndLine   int `arg:"end_line?" doc:"Inclusive"`
}

type lineRange struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

type rangeResult struct {
	Content    string     `json:"content"`
	TotalLines *int       `json:"total_lines,omitempty"`
	SizeBytes  int64      `json:"size_bytes"`
	Range      *lineRange `json:"range,omitempty"`
	extras
}

func (b *Box) terminalRead(ctx context.Context, a rangeArgs) (rangeResult, error) {
	if err := errors.Join(notNegative("start_line", a.StartLine), notNegative("end_line", a.EndLine)); err != nil {
		return rangeResult{}, err
	}
	options := fileops.ReadOptions{Offset: max(a.StartLine, 1), MaxBytes: terminalReadBytes}
	ranged := a.StartLine > 0 || a.EndLine > 0
	switch {
	case !ranged:
		options.MaxLines = terminalLines
	case a.EndLine >= options.Offset:
		options.MaxLines = a.EndLine - options.Offset + 1
	case a.EndLine > 0:
		return rangeResult{}, fmt.Errorf("end_line %d is before start_line %d", a.EndLine, a.StartLine)
	}
	r, err := b.Files.Read(ctx, string(a.Path), options)
	result := rangeResult{Content: r.Content, TotalLines: totalLines(r), SizeBytes: r.Size, extras: extras{Note: r.Note}}
	if ranged {
		result.Range = &lineRange{r.StartLine, r.EndLine}
	}
	switch {
	case r.Binary:
		result.TotalLines = nil
		result.note("%s Its type is %s.", binaryNote, r.MIME)
	case r.NextByteOffset > 0:
		result.note("Line %d is cut; read_file with byte_offset=%d continues it.", r.EndLine, r.NextByteOffset)
	case r.Truncated && r.EndLine != a.EndLine:
		result.note("More follows at start_line=%d.", r.NextOffset)
	}
	return result, err
}

type orderedEditArgs struct {
	pathArg
	Edits []struct {
		OldStr string `arg:"old_str"`
		NewStr string `arg:"new_str"`
	} `arg:"edits"`
	DryRun        bool `arg:"dry_run?"`
	ReturnContent bool `arg:"return_content?"`
}

type orderedEditResult struct {
	changeResult
	EditsApplied int     `json:"edits_applied"`
	DryRun       bool    `json:"dry_run,omitempty"`
	Content      *string `json:"content,omitempty"`
}

func (b *Box) terminalEdit(ctx context.Context, a orderedEditArgs) (orderedEditResult, error) {
	edits := make([]fileops.Edit, len(a.Edits))
	for i, e := range a.Edits {
		edits[i] = fileops.Edit{Old: e.OldStr, New: e.NewStr}
	}
	r, err := b.Files.Edit(ctx, string(a.Path), edits, fileops.EditOptions{DryRun: a.DryRun, InOrder: true, NoDiff: true, ReturnText: a.ReturnContent})
	result := orderedEditResult{changeResult: changed(r.Result), EditsApplied: len(edits), DryRun: a.DryRun}
	if len(r.Text) > terminalReadBytes {
		result.note("The content is over 1 MiB and is left out; terminal_read_file pages it.")
	} else if a.ReturnContent {
		result.Content = &r.Text
	}
	return result, err
}

func (b *Box) terminalList(ctx context.Context, a listArgs) (listResult, error) {
	a.Path = path(a.Path.or(b.currentDir()))
	return b.listDir(ctx, a)
}

func (b *Box) terminalDelete(ctx context.Context, a deleteArgs) (changeResult, error) {
	return b.delete(ctx, a, true)
}

type nameSearchArgs struct {
	Name       string `arg:"name" doc:"Part of the name, or a glob"`
	Path       path   `arg:"path?"`
	Type       string `arg:"type?" doc:"file, dir or symlink"`
	MaxResults int    `arg:"max_results?" doc:"Default 100"`
}

func (b *Box) terminalSearch(ctx context.Context, a nameSearchArgs) (searchResult, error) {
	return b.searchFiles(ctx, searchArgs{Path: path(a.Path.or(b.currentDir())), Name: a.Name, Type: a.Type, MaxResults: a.MaxResults, All: true})
}

type cwdResult struct {
	Cwd string `json:"cwd"`
}

func (b *Box) terminalCd(_ context.Context, a pathArg) (cwdResult, error) {
	dir := filepath.Clean(string(a.Path))
	if err := session.CheckDir(dir); err != nil {
		return cwdResult{}, err
	}
	b.terminalDir.Store(&dir)
	return cwdResult{dir}, nil
}

func (b *Box) terminalPwd(context.Context, struct{}) (cwdResult, error) {
	return cwdResult{b.currentDir()}, nil
}

func (b *Box) currentDir() string {
	if dir := b.terminalDir.Load(); dir != nil {
		return *dir
	}
	return b.Settings.Cwd
}
