package fileops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
)

// TransferOptions adjust Copy and Move.
type TransferOptions struct {
	// Overwrite replaces an existing file or symlink. A folder is never replaced.
	Overwrite bool
}

// Copy copies source to destination, or into it if that is a folder; Result.Path says where. The copy appears whole
// or not at all. A symlink is copied as a symlink, unless a slash ends source.
func (e *Engine) Copy(ctx context.Context, source, destination string, options TransferOptions) (Result, error) {
	return e.transfer(ctx, opCopy, source, destination, options, (*operation).copy)
}

// Move moves source, a symlink itself, to destination, or into it if that is a folder; Result.Path says where.
func (e *Engine) Move(ctx context.Context, source, destination string, options TransferOptions) (Result, error) {
	return e.transfer(ctx, opMove, source, destination, options, (*operation).move)
}

// A route is a copy's or a move's two ends, resolved.
type route struct {
	from, to  string
	source    fs.FileInfo
	overwrite bool
}

func (e *Engine) transfer(ctx context.Context, kind, source, destination string, options TransferOptions, run func(*operation, route) error) (Result, error) {
	r := route{overwrite: options.Overwrite}
	var err error
	if kind == opCopy && strings.HasSuffix(source, "/") {
		r.from, err = resolve(source)
	} else {
		r.from, err = resolveEntry(source)
	}
	if err == nil {
		r.source, err = os.Lstat(r.from)
	}
	if err != nil {
		return Result{}, fail(kind, source, err)
	}
	info, err := os.Stat(destination)
	isFolder := err == nil && info.IsDir()
	err = r.aim(destination)
	respelling := kind == opMove && caseOnly(r.from, r.to)
	if err == nil && !respelling && (isFolder || strings.HasSuffix(destination, "/") && !r.source.IsDir()) {
		destination = strings.TrimRight(destination, "/") + "/" + filepath.Base(source)
		err = r.aim(destination)
	}
	o := e.start(ctx, kind)
	defer o.release()
	if err == nil {
		err = run(o, r)
	}
	result, err := o.end(destination, err)
	return result, failAs(fmt.Sprintf("%s %s to %s", kind, source, destination), destination, err)
}

func (r *route) aim(destination string) error {
	to, err := resolveEntry(destination)
	r.to = filepath.Join(spellLike(filepath.Dir(to), r.from), filepath.Base(to))
	return err
}

// check refuses a route that would lose something, and returns what is at its end now.
func (r route) check() (fs.FileInfo, error) {
	old, err := lookAt(r.to)
	if err != nil {
		return nil, err
	}
	if old != nil && (os.SameFile(r.source, old) || caseOnly(r.from, r.to) || linksTo(r.from, old) || linksTo(r.to, r.source)) {
		return nil, because(fs.ErrInvalid, "they are the same file")
	}
	// Folders are compared, not their names, since a mount can give one folder two.
	for dir := filepath.Dir(r.to); r.source.IsDir(); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && os.SameFile(info, r.source) {
			return nil, because(fs.ErrInvalid, "a folder cannot go into itself")
		}
		if dir == "/" {
			break
		}
	}
	switch {
	case old == nil:
		return nil, nil
	case old.IsDir():
		return nil, &plainError{"a folder of that name already exists, and a folder is never replaced", []error{ErrIsFolder, fs.ErrExist}}
	case r.source.IsDir():
		return nil, because(fs.ErrExist, "the destination exists and is not a folder; delete it first")
	case !r.overwrite:
		return nil, &plainError{"the destination already exists", []error{ErrExists, fs.ErrExist}}
	case old.Mode()&fs.ModeSymlink == 0:
		if old, err = writable(r.to); err != nil {
			return nil, because(err, "the destination cannot be replaced: %s", cause(err))
		}
	}
	return old, nil
}

func linksTo(path string, target fs.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, target)
}

func (o *operation) copy(r route) error {
	if !r.source.IsDir() && r.source.Mode()&fs.ModeSymlink == 0 && !r.source.Mode().IsRegular() {
		return notRegular(r.source.Mode())
	}
	old, err := r.check()
	if err == nil && old != nil && r.source.Mode().IsRegular() { // Like any write, it changes a symlink's target.
		if r.to, err = resolve(r.to); err == nil {
			old, err = r.check()
		}
	}
	if err != nil {
		return err
	}
	if old != nil && r.source.Mode().IsRegular() && (hardLinked(old) || unix.Access(filepath.Dir(r.to), unix.W_OK) != nil) {
		return o.copyInPlace(r)
	}
	if err := o.makeParents(r.to); err != nil {
		return err
	}
	// A flush for each file would make a large folder many times slower, and the source remains.
	copier := tree.Copier{Sync: !r.source.IsDir()}
	temp := o.work.Temp(filepath.Dir(r.to))
	if err := copier.Copy(o.ctx, r.from, temp); err != nil {
		return explainEntry(r.from, err)
	}
	o.noteSkipped(copier.Skipped)
	if err := o.locks.Lock(o.ctx, r.to); err != nil {
		return err
	}
	if old, err = r.check(); err != nil {
		return err
	}
	return o.replace(temp, r.to, old, false)
}

func (o *operation) copyInPlace(r route) error {
	f, info, err := open(r.from)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := o.lockFile(r.to); err != nil {
		return err
	}
	return o.overwrite(r.to, io.NewSectionReader(f, 0, info.Size()))
}

func (o *operation) noteSkipped(skipped []string) {
	if len(skipped) > 0 {
		o.addNote(fmt.Sprintf("FIFOs, sockets and devices cannot be copied: %d left out, such as %s", len(skipped), skipped[0]))
	}
}

func (o *operation) move(r route) (err error) {
	if err := o.locks.Lock(o.ctx, r.from, r.to); err != nil {
		return err
	}
	if r.source, err = os.Lstat(r.from); err != nil {
		return err
	}
	o.from = r.from
	if caseOnly(r.from, r.to) {
		return o.changeCase(r)
	}
	old, err := r.check()
	if err == nil {
		err = o.makeParents(r.to)
	}
	if err != nil {
		return err
	}
	err = o.carry(r.from, r.to, false, func(from string) error { return o.replace(from, r.to, old, false) })
	if err == nil {
		o.recordOutcome() // Another file system may round the file's time.
	}
	return err
}

// carry moves from to to by calling put, which renames its argument to to. Across devices that argument is a flushed
// copy, and from goes only when the copy is in place. lossy lets FIFOs, sockets and devices be left out of it.
func (o *operation) carry(from, to string, lossy bool, put func(from string) error) error {
	if sameDevice(from, to) { // Two mounts of one device still refuse.
		if err := put(from); !errors.Is(err, syscall.EXDEV) {
			return err
		}
	}
	if err := unix.Access(filepath.Dir(from), unix.W_OK); err != nil {
		return because(err, "it cannot be taken out of its folder: %s", cause(err))
	}
	before, err := tree.Stamp(o.ctx, from)
	if err != nil {
		return err
	}
	copier := tree.Copier{Sync: true, Owner: true}
	temp := o.work.Temp(filepath.Dir(to))
	if err := copier.Copy(o.ctx, from, temp); err != nil {
		return explainEntry(from, err)
	}
	if len(copier.Skipped) > 0 && (!lossy || copier.Skipped[0] == from) {
		return because(ErrNotRegular, "%s is a FIFO, a socket or a device, which cannot go to another file system", copier.Skipped[0])
	}
	o.noteSkipped(copier.Skipped)
	if after, err := tree.Stamp(o.ctx, from); err != nil {
		return err
	} else if after != before {
		return errors.New("it was written to while it was being copied to another file system; try again")
	}
	if err := put(temp); err != nil {
		return err
	}
	atomicfile.SyncDir(filepath.Dir(to))
	if err := o.discard(from); err != nil {
		o.partial = true
		return because(err, "it was copied whole, but the original could not be removed: %s", cause(err))
	}
	return nil
}

// sameDevice compares the folders of two paths: on an overlay, a file's own device differs from its folder's.
func sameDevice(a, b string) bool {
	dirA, errA := os.Stat(filepath.Dir(a))
	dirB, errB := os.Stat(filepath.Dir(b))
	return errA != nil || errB != nil || tree.Stat(dirA).Dev == tree.Stat(dirB).Dev
}
