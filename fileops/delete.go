package fileops

import (
	"context"
	"io/fs"
	"slices"
	"syscall"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/confine"
)

// A delete is large from this size on, or if its folders hold more than so many entries. Counting more would take time.
const (
	largeDelete  = 16 << 20
	largeEntries = 500
)

// DeleteOptions adjust Delete.
type DeleteOptions struct {
	Recursive bool // delete a folder that is not empty
	Permanent bool // keep nothing for undo, unless the engine has a view
	// EvenIfNotKept deletes what cannot be kept, and says so in the note, instead of failing with ErrCannotKeep.
	EvenIfNotKept bool
}

// Delete moves what is at path into the trash: a symlink itself, even where a slash follows it.
func (e *Engine) Delete(ctx context.Context, path string, options DeleteOptions) (Result, error) {
	return e.DeleteAll(ctx, []string{path}, options)
}

// DeleteAll is Delete for several paths as one change. They are all checked before any is touched.
func (e *Engine) DeleteAll(ctx context.Context, paths []string, options DeleteOptions) (Result, error) {
	if err := checkCount(len(paths), "paths"); err != nil {
		return Result{}, err
	}
	result, failed, err := e.delete(ctx, paths, options)
	return result, fail("delete", paths[failed], e.withTrashSize(ctx, err))
}

// delete returns, with an error, the index of the path at fault.
func (e *Engine) delete(ctx context.Context, paths []string, options DeleteOptions) (result Result, failed int, err error) {
	resolver, targets := e.entries(), make([]disk.Path, len(paths))
	for i, path := range paths {
		targets[i], err = resolver.entry(path, confine.Replace)
		if err != nil {
			return Result{}, i, err
		}
	}
	if i, err := firstOverlap(targets, paths); err != nil {
		return Result{}, i, err
	}
	p := e.plan(ctx, opDelete)
	defer p.Close()
	if options.Permanent && e.view != nil && e.store.Bytes > 0 {
		options.Permanent, options.EvenIfNotKept = false, false
		p.Note("a token that is limited to folders always deletes into the trash, which only the owner can empty")
	}
	switch {
	case options.Permanent:
		p.Keeping = change.KeepNothing
	case !options.EvenIfNotKept:
		p.Keeping = change.KeepOrRefuse
	}
	if err := p.Lock(targets...); err != nil {
		return Result{}, 0, err
	}
	writable := map[disk.Path]bool{}
	for i, target := range targets {
		info, err := deletable(target, options.Recursive)
		if err == nil && !writable[target.Dir()] {
			writable[target.Dir()], err = true, target.Dir().MayWrite()
		}
		if err != nil {
			return Result{}, i, err
		}
		p.Remove(target, info)
	}
	large := !options.Permanent && isLarge(ctx, p.Steps())
	result, err = e.commit(p, paths[0])
	if err != nil {
		return Result{}, max(slices.Index(targets, e.at(p.Failed)), 0), err
	}
	if large && p.Trashed() {
		result.addNote("this frees no space yet: it stays in the trash for " + daysText(e.store.For) +
			", or until the owner runs `termux-mcp trash empty`")
	}
	return result, 0, nil
}

func deletable(target disk.Path, recursive bool) (fs.FileInfo, error) {
	info, err := target.Lstat()
	if err != nil || !info.IsDir() {
		return info, err
	}
	parent, err := target.Dir().Lstat()
	if err == nil && (target.Abs == "/" || disk.Stat(parent).Dev != disk.Stat(info).Dev) {
		return nil, because(syscall.EBUSY, "it is the top of a file system; delete what is inside it instead")
	}
	if recursive {
		return info, nil
	}
	empty, err := target.IsEmpty()
	if err == nil && !empty {
		err = fault.New(ErrNotEmpty.Error(), ErrNotEmpty, syscall.ENOTEMPTY)
	}
	return info, err
}

func isLarge(ctx context.Context, steps []*change.Step) bool {
	var size, entries int64
	small := func() bool { return size < largeDelete && entries <= largeEntries }
	for _, step := range steps {
		if !step.Old.IsDir() {
			size += step.Old.Size()
		} else if small() {
			_ = step.Target().Walk(ctx, func(_ disk.Path, info fs.FileInfo) bool { // The commit will see that ctx has ended.
				size, entries = size+info.Size(), entries+1
				return small()
			})
		}
	}
	return !small()
}
