package tools

import (
	"context"
	"errors"
	"path/filepath"

	"termux-mcp/fileops"
	"termux-mcp/internal/policy"
)

func moveTools() []tool {
	return []tool{
		define("make_dir", adds, "Make a folder and its parents.", (*Box).makeDir),
		define("copy_path", changes, "Copy a file or folder, or many sources. A destination folder receives them inside.", (*Box).copyPath),
		define("move_path", changes, "Move or rename a file or folder, or many sources. A destination folder receives them inside.",
			(*Box).movePath),
		define("delete_path", changes, "Move a file, folder or link, or many paths, to the trash; undo brings them back. "+
			"Prefer this to rm.", (*Box).deletePath),
	}
}

// allOf joins an argument for one path with the one for many.
func allOf(one path, many []path) []string {
	all := one.list()
	for _, p := range many {
		all = append(all, string(p))
	}
	return all
}

type dirArgs struct {
	pathArg
}

func (a dirArgs) touches(*Box) policy.Access {
	return policy.Access{Writes: a.Path.list()}
}

type dirResult struct {
	Path string `json:"path" doc:"The folder"`
	extras
}

func (b *Box) makeDir(ctx context.Context, a dirArgs) (dirResult, error) {
	return dirResult{Path: filepath.Clean(string(a.Path))}, b.files(ctx).MakeDir(string(a.Path))
}

// groupResult is a change that may have had several paths.
type groupResult struct {
	changeResult
	Count int `json:"count,omitempty" doc:"How many paths were changed, where a list was given"`
}

type copyArgs struct {
	Source      path   `arg:"source?" ref:"What to copy or move"`
	Sources     []path `arg:"sources?" ref:"Up to 5,000 of them, as one change. The destination is then a folder, made if need be"`
	Destination path   `arg:"destination" ref:"The new path, or a folder to put it into"`
	Overwrite   bool   `arg:"overwrite?" doc:"Replace an existing file"`
}

func (a copyArgs) touches(*Box) policy.Access {
	return policy.Access{Reads: allOf(a.Source, a.Sources), Writes: a.Destination.list()}
}

// run calls one for a single source, and many for a list.
func (a copyArgs) run(
	ctx context.Context,
	one func(context.Context, string, string, fileops.TransferOptions) (fileops.Result, error),
	many func(context.Context, []string, string, fileops.TransferOptions) (fileops.Result, error),
) (groupResult, error) {
	sources, options := allOf(a.Source, a.Sources), fileops.TransferOptions{Overwrite: a.Overwrite}
	if len(sources) == 0 {
		return groupResult{}, errors.New("source is missing; give it, or a list as sources")
	}
	if len(a.Sources) == 0 {
		r, err := one(ctx, sources[0], string(a.Destination), options)
		return groupResult{changeResult: changed(r)}, err
	}
	r, err := many(ctx, sources, string(a.Destination), options)
	return groupResult{changed(r), len(sources)}, err
}

func (b *Box) copyPath(ctx context.Context, a copyArgs) (groupResult, error) {
	files := b.files(ctx)
	return a.run(ctx, files.Copy, files.CopyAll)
}

type moveArgs struct {
	copyArgs
}

func (a moveArgs) touches(*Box) policy.Access {
	return policy.Access{Removes: allOf(a.Source, a.Sources), Writes: a.Destination.list()}
}

func (b *Box) movePath(ctx context.Context, a moveArgs) (groupResult, error) {
	files := b.files(ctx)
	return a.run(ctx, files.Move, files.MoveAll)
}

type deleteFlags struct {
	Recursive *bool `arg:"recursive?" doc:"Default true"`
	Permanent bool  `arg:"permanent?" doc:"Keep nothing for undo"`
}

func (a deleteFlags) options() fileops.DeleteOptions {
	return fileops.DeleteOptions{Recursive: a.Recursive == nil || *a.Recursive, Permanent: a.Permanent}
}

type deleteArgs struct {
	Path  path   `arg:"path?" ref:"What to delete. A link is deleted itself"`
	Paths []path `arg:"paths?" ref:"Up to 5,000 of them, as one change"`
	deleteFlags
}

func (a deleteArgs) touches(*Box) policy.Access {
	return policy.Access{Removes: allOf(a.Path, a.Paths)}
}

func (b *Box) deletePath(ctx context.Context, a deleteArgs) (groupResult, error) {
	paths := allOf(a.Path, a.Paths)
	if len(paths) == 0 {
		return groupResult{}, errors.New("path is missing; give it, or a list as paths")
	}
	r, err := b.files(ctx).DeleteAll(ctx, paths, a.options())
	result := groupResult{changeResult: changed(r)}
	if len(a.Paths) > 0 {
		result.Count = len(paths)
	}
	return result, err
}

type terminalDeleteArgs struct {
	pathArg
	deleteFlags
}

func (a terminalDeleteArgs) touches(*Box) policy.Access {
	return policy.Access{Removes: a.Path.list()}
}

func (b *Box) terminalDelete(ctx context.Context, a terminalDeleteArgs) (changeResult, error) {
	options := a.options()
	options.EvenIfNotKept = true
	r, err := b.files(ctx).Delete(ctx, string(a.Path), options)
	return changed(r), err
}
