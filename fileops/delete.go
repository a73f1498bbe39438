package fileops

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"termux-mcp/fileops/tree"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/atomicfile"
)

// DeleteOptions adjust Delete.
type DeleteOptions struct {
	Recursive bool // delete a folder that is not empty
	Permanent bool // keep nothing for undo
	// EvenIfNotKept deletes what cannot be kept, and says so in the note, instead of failing with ErrCannotKeep.
	EvenIfNotKept bool
}

// Delete deletes what is at path: a symlink itself, even where a slash follows it.
func (e *Engine) Delete(ctx context.Context, path string, options DeleteOptions) (Result, error) {
	o := e.start(ctx, opDelete)
	defer o.release()
	result, err := o.end(path, o.delete(path, options))
	return result, fail("delete", path, err)
}

func (o *operation) delete(path string, options DeleteOptions) error {
	path, err := resolveEntry(path)
	if err == nil {
		err = o.locks.Lock(o.ctx, path)
	}
	if err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		if parent, err := os.Stat(filepath.Dir(path)); err == nil && (path == "/" || tree.Stat(parent).Dev != tree.Stat(info).Dev) {
			return because(syscall.EBUSY, "it is the top of a file system; delete what is inside it instead")
		}
		if !options.Recursive {
			if entries, err := firstEntries(o.ctx, path, 1); err != nil {
				return err
			} else if len(entries) > 0 {
				return &plainError{ErrNotEmpty.Error(), []error{ErrNotEmpty, syscall.ENOTEMPTY}}
			}
		}
	}
	if o.kind == "" || options.Permanent {
		return o.discard(path)
	}
	if err = o.keepByRemoving(path); !options.EvenIfNotKept || !errors.Is(err, ErrCannotKeep) {
		return err
	}
	_ = o.goOnWithout(err)
	return o.discard(path)
}

// keepByRemoving records a change and moves what is at path into the store.
func (o *operation) keepByRemoving(path string) error {
	if err := unix.Access(filepath.Dir(path), unix.W_OK); err != nil { // No fault of the store's.
		return err
	}
	if o.store.Inside(path) {
		return because(ErrCannotKeep, "it holds the undo folder, so it cannot be kept for undo")
	}
	if err := o.begin(undo.Change{Path: undo.Path(path), Kept: true}); err != nil {
		return err
	}
	kept := o.record.KeptPath()
	err := o.carry(path, kept, true, func(from string) error { return moveFolder(from, kept) })
	if o.partial {
		return err
	}
	return cannotKeep(err)
}

// moveFolder is place that also takes a read-only folder to another parent, which needs it writable for a moment.
func moveFolder(from, to string) error {
	err := place(from, to)
	if !errors.Is(err, syscall.EACCES) {
		return err
	}
	info, statErr := os.Lstat(from)
	if statErr != nil || !info.IsDir() || info.Mode()&0o200 != 0 || os.Chmod(from, info.Mode()|0o200) != nil {
		return err
	}
	if err = place(from, to); err == nil {
		from = to
	}
	_ = os.Chmod(from, info.Mode())
	return err
}

// discard removes path for good. A folder leaves its place in one step, so a kill does not leave half of it there.
func (o *operation) discard(path string) error {
	err := os.Remove(path)
	if !errors.Is(err, fs.ErrExist) { // Anything but "not empty".
		return err
	}
	temp := o.work.Temp(filepath.Dir(path))
	if atomicfile.RenameNew(path, temp) != nil { // A full disk may have no room for a new name.
		temp = path
	}
	if err = tree.Remove(temp); err == nil {
		return nil
	}
	_ = atomicfile.RenameNew(temp, path)
	err = explainEntry(temp, err)
	return because(err, "%s; the rest was removed", cause(err))
}
