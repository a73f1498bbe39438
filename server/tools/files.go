package tools

import (
	"context"
	"errors"
	"path/filepath"

	"termux-mcp/fileops"
)

func fileTools() []tool {
	return []tool{
		define("read_file", reads, "Read a text file with line numbers, or view an image. Over HTTP, GET /files/ABSOLUTE/PATH downloads a binary file.", (*Box).readFile),
		define("write_file", changes, "Create or replace a text file, making its folders. Over HTTP, PUT /files/ABSOLUTE/PATH uploads a binary file.", (*Box).writeFile),
		define("edit_file", changes, "Replace text in a file and get the diff. Each old_text, without line numbers, must match the original once. "+
			"All edits land or none.", (*Box).editFile),
		define("list_dir", reads, "List a folder.", (*Box).listDir),
		define("search_files", reads, "Find files by name, or lines by text, below a folder.", (*Box).searchFiles),
		define("make_dir", adds, "Make a folder and its parents.", (*Box).makeDir),
		define("copy_path", changes, "Copy a file or folder. A destination folder receives it inside.", (*Box).copyPath),
		define("move_path", changes, "Move or rename a file or folder. A destination folder receives it inside.", (*Box).movePath),
		define("delete_path", changes, "Delete a file, folder or link; undo brings it back.", (*Box).deletePath),
		define("undo", changes, "Take back a change made by these file tools: by change_id, or the latest on path. With neither, list them.", (*Box).undo),
	}
}

type pathArg struct {
	Path path `arg:"path"`
}

type changeResult struct {
	Path     string `json:"path"`
	ChangeID string `json:"change_id,omitempty"`
	extras
}

func changed(r fileops.Result) changeResult {
	return changeResult{r.Path, r.ChangeID, extras{Note: r.Note}}
}

type writeArgs struct {
	pathArg
	Content string `arg:"content"`
	Append  bool   `arg:"append?"`
}

type writeResult struct {
	changeResult
	BytesWritten int64 `json:"bytes_written" text:"always"`
}

func (b *Box) writeFile(ctx context.Context, a writeArgs) (writeResult, error) {
	r, err := b.Files.Write(ctx, string(a.Path), a.Content, fileops.WriteOptions{Append: a.Append})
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
	r, err := b.Files.Edit(ctx, string(a.Path), edits, options)
	if errors.Is(err, fileops.ErrAmbiguous) {
		err = withNext(err, "Or pass replace_all=true to change every match.")
	}
	result := editResult{changed(r.Result), r.Replacements, r.Fuzzy, a.DryRun, r.Diff}
	if r.DiffCut {
		result.note("The diff is cut at %d bytes (MCP_READ_MAX_BYTES); read_file shows the whole file.", b.Settings.ReadMaxBytes)
	}
	return result, err
}

type dirResult struct {
	Path string `json:"path"`
}

func (b *Box) makeDir(_ context.Context, a pathArg) (dirResult, error) {
	return dirResult{filepath.Clean(string(a.Path))}, b.Files.MakeDir(string(a.Path))
}

type transferArgs struct {
	Source      path `arg:"source"`
	Destination path `arg:"destination"`
	Overwrite   bool `arg:"overwrite?" doc:"Replace an existing file"`
}

func (b *Box) copyPath(ctx context.Context, a transferArgs) (changeResult, error) {
	r, err := b.Files.Copy(ctx, string(a.Source), string(a.Destination), fileops.TransferOptions{Overwrite: a.Overwrite})
	return changed(r), err
}

func (b *Box) movePath(ctx context.Context, a transferArgs) (changeResult, error) {
	if err := b.mayRemove(a.Source); err != nil {
		return changeResult{}, err
	}
	r, err := b.Files.Move(ctx, string(a.Source), string(a.Destination), fileops.TransferOptions{Overwrite: a.Overwrite})
	return changed(r), err
}

func (b *Box) mayRemove(p path) error {
	if b.Guard == nil {
		return nil
	}
	return b.Guard.Path(string(p))
}

type deleteArgs struct {
	pathArg
	Recursive *bool `arg:"recursive?" doc:"Default true"`
	Permanent bool  `arg:"permanent?" doc:"Keep nothing for undo"`
}

func (b *Box) deletePath(ctx context.Context, a deleteArgs) (changeResult, error) {
	return b.delete(ctx, a, false)
}

func (b *Box) delete(ctx context.Context, a deleteArgs, evenIfNotKept bool) (changeResult, error) {
	if err := b.mayRemove(a.Path); err != nil {
		return changeResult{}, err
	}
	r, err := b.Files.Delete(ctx, string(a.Path), fileops.DeleteOptions{
		Recursive: a.Recursive == nil || *a.Recursive, Permanent: a.Permanent, EvenIfNotKept: evenIfNotKept,
	})
	return changed(r), err
}
