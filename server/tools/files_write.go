package tools

import (
	"context"
	"errors"
	"path/filepath"

	"termux-mcp/fileops"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
)

func writeTools() []tool {
	return []tool{
		define("write_file", changes, "Create or replace a text file, making its folders. Over HTTP, PUT /files/ABSOLUTE/PATH uploads a binary file.", (*Box).writeFile),
		define("edit_file", changes, "Replace text in a file and get the diff. Each old_text, without line numbers, must match the original once. "+
			"All edits land or none.", (*Box).editFile),
	}
}

type changeResult struct {
	Path     string `json:"path"`
	ChangeID string `json:"change_id,omitempty"`
	extras
}

func (r changeResult) log(entry *audit.Entry) { entry.ChangeID = r.ChangeID }

func changed(r fileops.Result) changeResult {
	return changeResult{r.Path, r.ChangeID, extras{Note: r.Note}}
}

type writeArgs struct {
	pathArg
	Content string `arg:"content"`
	Append  bool   `arg:"append?"`
}

func (a writeArgs) touches(*Box) policy.Access {
	return policy.Access{Writes: []string{string(a.Path)}}
}

type writeResult struct {
	changeResult
	BytesWritten int64 `json:"bytes_written" text:"always"`
}

func (b *Box) writeFile(ctx context.Context, a writeArgs) (writeResult, error) {
	r, err := b.files(ctx).Write(ctx, string(a.Path), a.Content, fileops.WriteOptions{Append: a.Append})
	return writeResult{changed(r.Result), r.Bytes}, err
}

type editArgs struct {
	pathArg
	Edits []struct {
		OldText    string `arg:"old_text"`
		NewText    string `arg:"new_text"`
		ReplaceAll bool   `arg:"replace_all?"`
	} `arg:"edits"`
	DryRun bool `arg:"dry_run?"`
}

func (a editArgs) touches(*Box) policy.Access {
	return policy.Access{Writes: []string{string(a.Path)}}
}

type editResult struct {
	changeResult
	Replacements int    `json:"replacements"`
	Fuzzy        bool   `json:"fuzzy"`
	DryRun       bool   `json:"dry_run,omitempty"`
	Diff         string `json:"diff" text:"-"`
}

func (r *editResult) payload() string { return r.Diff }

func (b *Box) editFile(ctx context.Context, a editArgs) (editResult, error) {
	edits := make([]fileops.Edit, len(a.Edits))
	for i, e := range a.Edits {
		edits[i] = fileops.Edit{Old: e.OldText, New: e.NewText, ReplaceAll: e.ReplaceAll}
	}
	options := fileops.EditOptions{DryRun: a.DryRun, MaxDiffBytes: int(b.Settings.ReadMaxBytes)}
	if name, err := filepath.Rel(b.Settings.Cwd, string(a.Path)); err == nil && filepath.IsLocal(name) {
		options.DiffName = name // so that git apply takes the diff where commands start
	}
	r, err := b.files(ctx).Edit(ctx, string(a.Path), edits, options)
	if errors.Is(err, fileops.ErrAmbiguous) {
		err = withNext(err, "Or pass replace_all=true to change every match.")
	}
	result := editResult{changed(r.Result), r.Replacements, r.Fuzzy, a.DryRun, r.Diff}
	if r.DiffCut {
		result.note("The diff is cut at %d bytes (MCP_READ_MAX_BYTES); read_file shows the whole file.", b.Settings.ReadMaxBytes)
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

func (a orderedEditArgs) touches(*Box) policy.Access {
	return policy.Access{Writes: []string{string(a.Path)}}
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
	r, err := b.files(ctx).Edit(ctx, string(a.Path), edits, fileops.EditOptions{DryRun: a.DryRun, InOrder: true, NoDiff: true, ReturnText: a.ReturnContent})
	result := orderedEditResult{changeResult: changed(r.Result), EditsApplied: len(edits), DryRun: a.DryRun}
	if len(r.Text) > terminalReadBytes {
		result.note("The content is over 1 MiB and is left out; terminal_read_file pages it.")
	} else if a.ReturnContent {
		result.Content = &r.Text
	}
	return result, err
}
