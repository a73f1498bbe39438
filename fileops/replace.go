package fileops

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"termux-mcp/fileops/tree"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/atomicfile"
)

// put gives the locked file at path new content. old is what lockFile found there.
func (o *operation) put(path string, old fs.FileInfo, content *io.SectionReader) error {
	if old != nil && hardLinked(old) {
		return o.overwrite(path, content)
	}
	staged, err := o.createBeside(path, old)
	if old != nil && folderRefuses(err) {
		return o.overwrite(path, content)
	}
	if err != nil {
		return err
	}
	defer staged.Close()
	size, err := io.Copy(staged, content)
	if err != nil {
		return err
	}
	return o.commit(path, old, staged, size)
}

// folderRefuses reports whether err says that a folder takes no new files. /proc says so with ENOENT.
func folderRefuses(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrNotExist)
}

// createBeside makes the temporary file for path. One that replaces a file is private until it gets that file's mode.
func (o *operation) createBeside(path string, old fs.FileInfo) (*os.File, error) {
	perm := fs.FileMode(0o600)
	if old == nil {
		perm = 0o666
		if err := o.makeParents(path); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(o.work.Temp(filepath.Dir(path)), os.O_RDWR|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
}

// commit makes staged the content of path: by a rename, unless that would lose the file's other names or its owner.
func (o *operation) commit(path string, old fs.FileInfo, staged *os.File, size int64) error {
	content := io.NewSectionReader(staged, 0, size)
	if old != nil && (hardLinked(old) || filepath.Dir(staged.Name()) != filepath.Dir(path) || !adopt(staged, old)) {
		return o.overwrite(path, content)
	}
	if err := atomicfile.Sync(staged); err != nil {
		return err
	}
	if o.editing {
		// Other programs do not take our lock, and an edit of the text as it was would wipe out what they wrote.
		if now, err := os.Lstat(path); err != nil || now.Size() != old.Size() || !now.ModTime().Equal(old.ModTime()) {
			return errors.New("another program changed it meanwhile; read it and try again")
		}
	}
	err := o.replace(staged.Name(), path, old, true)
	if old != nil && errors.Is(err, syscall.EBUSY) { // The file is a mount point, as in a container.
		o.forget()
		return o.overwrite(path, content)
	}
	return err
}

// adopt gives f the owner and mode of old, and reports false if the owner would be lost.
func adopt(f *os.File, old fs.FileInfo) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	if have, want := tree.Stat(info), tree.Stat(old); have.Uid != want.Uid || have.Gid != want.Gid {
		if f.Chown(int(want.Uid), int(want.Gid)) != nil && hasOwners(f.Name()) {
			return false
		}
	}
	_ = f.Chmod(old.Mode()) // Android's shared storage ignores or refuses it.
	return true
}

// replace records the change and renames from to path, where old is: nothing, or anything but a folder.
// content says that the file stays the same one but for its bytes.
func (o *operation) replace(from, path string, old fs.FileInfo, content bool) error {
	if o.kind != "" && o.record == nil {
		c := undo.Change{Path: undo.Path(path), After: tree.Sum(from), Kept: old != nil, Content: content && old != nil}
		// A small file is copied without a flush, which would double the cost of an edit.
		c.Unsynced = old != nil && old.Mode().IsRegular() && old.Size() <= tree.Small
		var err error
		if c.After == tree.Folder && o.kind == opCopy { // Undoing it deletes the folder, so all inside must be known.
			c.After, err = tree.DeepSum(o.ctx, from)
		}
		if err == nil {
			err = o.begin(c)
		}
		if err == nil && c.Kept {
			if !c.Unsynced && from != o.from && o.keepBySwap(from, path) {
				return nil
			}
			err = o.keepCopy()
		}
		if err := o.goOnWithout(err); err != nil {
			return err
		}
	}
	if old == nil {
		return place(from, path)
	}
	return atomicfile.Rename(from, path)
}

// keepBySwap puts the temporary file in the store and swaps it with path: one atomic step both keeps and replaces.
func (o *operation) keepBySwap(temp, path string) bool {
	kept := o.record.KeptPath()
	if atomicfile.Rename(temp, kept) != nil {
		return false
	}
	if atomicfile.Exchange(kept, path) == nil {
		return true
	}
	_ = atomicfile.Rename(kept, temp)
	return false
}

// overwrite writes in place. That is not atomic, so the old content is on disk in the store first.
func (o *operation) overwrite(path string, content *io.SectionReader) error {
	if o.kind != "" {
		err := o.begin(undo.Change{Path: undo.Path(path), Kept: true, Content: true})
		if err == nil {
			err = o.keepCopy()
		}
		if err := o.goOnWithout(err); err != nil {
			return err
		}
	}
	err := atomicfile.Overwrite(path, content)
	o.recordOutcome()
	return err
}
