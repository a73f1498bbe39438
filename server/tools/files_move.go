package tools

import (
	"context"
	"path/filepath"

	"termux-mcp/fileops"
	"termux-mcp/internal/policy"
)

func moveTools() []tool {
	return []tool{
		define("make_dir", adds, "Make a folder and its parents.", (*Box).makeDir),
		define("copy_path", changes, "Copy a file or folder. A destination folder receives it inside.", (*Box).copyPath),
		define("move_path", changes, "Move or rename a file or folder. A destination folder receives it inside.", (*Box).movePath),
		define("delete_path", changes, "Delete a file, folder or link; undo brings it back.", (*Box).deletePath),
	}
}

type dirArgs struct {
	pathArg
}

func (a dirArgs) touches(*Box) policy.Access {
	return policy.Access{Writes: []string{string(a.Path)}}
}

type dirResult struct {
	Path string `json:"path"`
}

func (b *Box) makeDir(ctx context.Context, a dirArgs) (dirResult, error) {
	return dirResult{filepath.Clean(string(a.Path))}, b.files(ctx).MakeDir(string(a.Path))
}

type transferArgs struct {
	Source      path `arg:"source"`
	Destination path `arg:"destination"`
	Overwrite   bool `arg:"overwrite?" doc:"Replace an existing file"`
}

func (a transferArgs) touches(*Box) policy.Access {
	return policy.Access{Reads: []string{string(a.Source)}, Writes: []string{string(a.Destination)}}
}

func (b *Box) copyPath(ctx context.Context, a transferArgs) (changeResult, error) {
	r, err := b.files(ctx).Copy(ctx, string(a.Source), string(a.Destination), fileops.TransferOptions{Overwrite: a.Overwrite})
	return changed(r), err
}

type moveArgs struct {
	transferArgs
}

func (a moveArgs) touches(*Box) policy.Access {
	return policy.Access{Removes: []string{string(a.Source)}, Writes: []string{string(a.Destination)}}
}

func (b *Box) movePath(ctx context.Context, a moveArgs) (changeResult, error) {
	r, err := b.files(ctx).Move(ctx, string(a.Source), string(a.Destination), fileops.TransferOptions{Overwrite: a.Overwrite})
	return changed(r), err
}

type deleteArgs struct {
	pathArg
	Recursive *bool `arg:"recursive?" doc:"Default true"`
	Permanent bool  `arg:"permanent?" doc:"Keep nothing for undo"`
}

func (a deleteArgs) touches(*Box) policy.Access {
	return policy.Access{Removes: []string{string(a.Path)}}
}

func (b *Box) deletePath(ctx context.Context, a deleteArgs) (changeResult, error) {
	return b.delete(ctx, a, false)
}

func (b *Box) delete(ctx context.Context, a deleteArgs, evenIfNotKept bool) (changeResult, error) {
	r, err := b.files(ctx).Delete(ctx, string(a.Path), fileops.DeleteOptions{
		Recursive: a.Recursive == nil || *a.Recursive, Permanent: a.Permanent, EvenIfNotKept: evenIfNotKept,
	})
	return changed(r), err
}

func (b *Box) terminalDelete(ctx context.Context, a deleteArgs) (changeResult, error) {
	return b.delete(ctx, a, true)
}
