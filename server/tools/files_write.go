package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"termux-mcp/fileops"
	"termux-mcp/internal/document"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
)

func writeTools() []tool {
	return []tool{
		define("write_file", changes, "Create or replace a text file, making its folders. "+
			"Over HTTP, PUT /files/ABSOLUTE/PATH uploads a binary file.", (*Box).writeFile),
		define("edit_file", changes, "Replace text in files and get the diff. Each old_text, without line numbers, "+
			"must match the original once. An edit may have its own path. All edits land or none.", (*Box).editFile),
	}
}

type changeResult struct {
	Path     string `json:"path" doc:"What was changed. Of several it is the first, or the folder that received them"`
	ChangeID string `json:"change_id,omitempty" doc:"What undo takes. It is absent where the change cannot be undone"`
	extras
}

func (r changeResult) log(entry *audit.Entry) { entry.ChangeID = r.ChangeID }

func changed(r fileops.Result) changeResult {
	return changeResult{r.Path, r.ChangeID, extras{Note: r.Note}}
}

type writeArgs struct {
	pathArg
	Content  string `arg:"content" ref:"The text, written exactly as it is given"`
	Append   bool   `arg:"append?" ref:"Add it to the file's end, in the file's encoding"`
	Encoding string `arg:"encoding?" ref:"The WHATWG label of the encoding to write, such as gbk or utf-16le"`
}

func (a writeArgs) touches(*Box) policy.Access {
	return policy.Access{Writes: a.Path.list()}
}

type writeResult struct {
	changeResult
	BytesWritten  int64  `json:"bytes_written" text:"always" doc:"How many bytes were written"`
	ReplacedBytes *int64 `json:"replaced_bytes,omitempty" doc:"The size of the file that was replaced, if there was one"`
}

func (b *Box) writeFile(ctx context.Context, a writeArgs) (writeResult, error) {
	kind := b.binaryKind(ctx, string(a.Path))
	r, err := b.files(ctx).Write(ctx, string(a.Path), a.Content, fileops.WriteOptions{Append: a.Append, Encoding: a.Encoding})
	result := writeResult{changeResult: changed(r.Result), BytesWritten: r.Bytes}
	if !r.Created && !a.Append {
		result.ReplacedBytes = &r.Replaced
	}
	if kind != "" && !strings.HasPrefix(a.Content, "%PDF-") {
		const format = "This is now plain text, which no app will open as the %s that it passes for; text belongs in a .txt, .md or .csv file."
		result.note(format, kind)
		if result.ReplacedBytes != nil && r.ChangeID != "" {
			result.note("undo brings back what was there.")
		}
	}
	return result, err
}

// binaryKind returns the kind of document or image that a file is, by its name or its present content, or else "".
func (b *Box) binaryKind(ctx context.Context, path string) string {
	if kind := document.KindByName(path); kind != "" {
		return string(kind)
	}
	if namedAsPicture(path) {
		return "image"
	}
	f, err := b.files(ctx).Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	head := make([]byte, 16)
	n, _ := f.ReadAt(head, 0)
	switch http.DetectContentType(head[:n]) {
	case "application/pdf", "application/zip":
		return "document"
	case "image/jpeg", "image/png", "image/gif", "image/webp":
		return "image"
	}
	return ""
}

type editArg struct {
	OldText    string `arg:"old_text" ref:"The text to find"`
	NewText    string `arg:"new_text" ref:"What takes its place"`
	ReplaceAll bool   `arg:"replace_all?" ref:"Replace every match"`
	Path       path   `arg:"path?" ref:"This edit's file, in place of the call's path"`
}

type editArgs struct {
	Path     path      `arg:"path?" ref:"The file of each edit that has no path of its own"`
	Edits    []editArg `arg:"edits" ref:"The edits, in up to 5,000 files"`
	DryRun   bool      `arg:"dry_run?" ref:"Give the diff and change nothing"`
	Encoding string    `arg:"encoding?" ref:"The WHATWG label of the files' encoding, such as gbk or shift_jis"`
}

func (a editArgs) touches(*Box) policy.Access {
	var paths []string
	listed := map[path]bool{"": true}
	for _, edit := range a.Edits {
		file := cmp.Or(edit.Path, a.Path)
		if !listed[file] {
			listed[file], paths = true, append(paths, string(file))
		}
	}
	replacesAll := slices.ContainsFunc(a.Edits, func(edit editArg) bool { return edit.ReplaceAll })
	return policy.Access{Writes: paths, Memory: editMemory(paths, replacesAll)}
}

// editMemory is what editing the largest of the files needs, as they are edited one after another.
func editMemory(paths []string, replacesAll bool) int64 {
	var size int64
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() {
			size = max(size, min(info.Size(), 1<<30))
		}
	}
	if replacesAll { // Each match takes some too.
		return 4*size + min(12*size, 12<<20)
	}
	return 4 * size
}

type editResult struct {
	changeResult
	Files        int    `json:"files,omitempty" doc:"How many files were edited, if more than one"`
	Replacements int    `json:"replacements" doc:"How many matches were replaced"`
	Fuzzy        bool   `json:"fuzzy" doc:"Whether an old_text matched only with some tolerance"`
	DryRun       bool   `json:"dry_run,omitempty" doc:"Whether nothing was written, as asked"`
	Diff         string `json:"diff" text:"-" doc:"The unified diff of all the files"`
}

func (r *editResult) payload() string { return r.Diff }

func (b *Box) editFile(ctx context.Context, a editArgs) (editResult, error) {
	edits := make([]fileops.FileEdit, len(a.Edits))
	for i, e := range a.Edits {
		edits[i].Path = string(cmp.Or(e.Path, a.Path))
		edits[i].Edit = fileops.Edit{Old: e.OldText, New: e.NewText, ReplaceAll: e.ReplaceAll}
		if edits[i].Path == "" {
			return editResult{}, fmt.Errorf("path is missing; give it for the call, or for edits[%d]", i)
		}
	}
	options := fileops.EditOptions{DryRun: a.DryRun, Encoding: a.Encoding, MaxDiffBytes: limitToPage(ctx, int(b.Settings.ReadMaxBytes))}
	// The diff names files from where commands start, so that git apply takes it there.
	r, err := b.files(ctx).EditAll(ctx, edits, b.startDir(ctx), options)
	if errors.Is(err, fileops.ErrAmbiguous) {
		err = withNext(err, "Or pass replace_all=true to change every match.")
	}
	result := editResult{changeResult: changed(r.Result), Replacements: r.Replacements, Fuzzy: r.Fuzzy, DryRun: a.DryRun, Diff: r.Diff}
	if r.Files > 1 {
		result.Files = r.Files
	}
	if r.DiffCut {
		result.note("The diff is cut at %d bytes (MCP_READ_MAX_BYTES); read_file shows the whole file.", options.MaxDiffBytes)
	}
	return result, err
}

type orderedEditArgs struct {
	pathArg
	Edits []struct {
		OldStr string `arg:"old_str" ref:"The text to find"`
		NewStr string `arg:"new_str" ref:"What takes its place"`
	} `arg:"edits" ref:"The edits. Each is matched against the result of the one before"`
	DryRun        bool `arg:"dry_run?" ref:"Change nothing"`
	ReturnContent bool `arg:"return_content?" ref:"Reply with the new text, up to 1 MiB"`
}

func (a orderedEditArgs) touches(*Box) policy.Access {
	return policy.Access{Writes: a.Path.list(), Memory: editMemory(a.Path.list(), false)}
}

type orderedEditResult struct {
	changeResult
	EditsApplied int     `json:"edits_applied" doc:"How many edits there were"`
	DryRun       bool    `json:"dry_run,omitempty" doc:"Whether nothing was written, as asked"`
	Content      *string `json:"content,omitempty" doc:"The new text, with return_content"`
}

func (b *Box) terminalEdit(ctx context.Context, a orderedEditArgs) (orderedEditResult, error) {
	edits := make([]fileops.Edit, len(a.Edits))
	for i, e := range a.Edits {
		edits[i] = fileops.Edit{Old: e.OldStr, New: e.NewStr}
	}
	options := fileops.EditOptions{DryRun: a.DryRun, InOrder: true, NoDiff: true, ReturnText: a.ReturnContent}
	r, err := b.files(ctx).Edit(ctx, string(a.Path), edits, options)
	result := orderedEditResult{changeResult: changed(r.Result), EditsApplied: len(edits), DryRun: a.DryRun}
	if len(r.Text) > terminalReadBytes {
		result.note("The content is over 1 MiB and is left out; terminal_read_file pages it.")
	} else if a.ReturnContent {
		result.Content = &r.Text
	}
	return result, err
}
