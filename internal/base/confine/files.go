package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// OpenFile is os.OpenFile. Pass what is listed from an open folder through Visible.
func (v *View) OpenFile(path string, flag int, perm fs.FileMode) (*os.File, error) {
	if v == nil {
		return os.OpenFile(path, flag, perm)
	}
	use := Read
	if flag&(os.O_WRONLY|os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND) != 0 {
		use = Write
	}
	var fd int
	err := v.at(path, use, flag&(syscall.O_NOFOLLOW|os.O_EXCL) == 0, func(dir int, name string) (err error) {
		fd, err = unix.Openat(dir, name, flag|unix.O_NOFOLLOW|unix.O_CLOEXEC, uint32(perm.Perm()))
		return err
	})
	if err != nil {
		return nil, pathError("open", path, err)
	}
	return os.NewFile(uintptr(fd), path), nil
}

// Stat is os.Stat.
func (v *View) Stat(path string) (fs.FileInfo, error) {
	if v == nil {
		return os.Stat(path)
	}
	return v.stat("stat", path, true)
}

// Lstat is os.Lstat.
func (v *View) Lstat(path string) (fs.FileInfo, error) {
	if v == nil {
		return os.Lstat(path)
	}
	return v.stat("lstat", path, false)
}

func (v *View) stat(op, path string, follow bool) (fs.FileInfo, error) {
	w := walker{view: v}
	defer w.close()
	if err := w.walk(path, follow); err != nil {
		return nil, pathError(op, path, err)
	}
	if w.endsInFile(path) {
		return nil, pathError(op, path, syscall.ENOTDIR)
	}
	return w.last().info, pathError(op, path, w.last().err)
}

// Readlink is os.Readlink. The target may name something outside: show it only if Resolve accepts the link.
func (v *View) Readlink(path string) (target string, err error) {
	if v == nil {
		return os.Readlink(path)
	}
	err = v.At(path, Read, func(dir int, name string) error {
		buffer := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, name, buffer)
		target = string(buffer[:max(n, 0)])
		return err
	})
	return target, pathError("readlink", path, err)
}

// ReadDir is os.ReadDir, without what is private.
func (v *View) ReadDir(path string) ([]fs.DirEntry, error) {
	if v == nil {
		return os.ReadDir(path)
	}
	dir, err := v.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return v.Visible(path, entries), err
}

// Visible drops what is private from entries of the folder dir, and makes their Info go through the View.
func (v *View) Visible(dir string, entries []fs.DirEntry) []fs.DirEntry {
	if v == nil {
		return entries
	}
	visible := entries[:0]
	for _, found := range entries {
		e := entry{found, v, dir + "/" + found.Name()}
		named := func(p identity) bool { return strings.EqualFold(filepath.Base(p.path), e.Name()) }
		suspect := IsTrash(e.Name()) || slices.ContainsFunc(v.private, named)
		if !suspect || v.Check(e.path, Read) == nil {
			visible = append(visible, e)
		}
	}
	return visible
}

type entry struct {
	fs.DirEntry
	view *View
	path string
}

func (e entry) Info() (fs.FileInfo, error) { return e.view.Lstat(e.path) }

// Mkdir is os.Mkdir.
func (v *View) Mkdir(path string, perm fs.FileMode) error {
	return pathError("mkdir", path, v.At(path, Write, func(dir int, name string) error {
		return unix.Mkdirat(dir, name, uint32(perm.Perm()))
	}))
}

// Remove is os.Remove.
func (v *View) Remove(path string) error {
	return pathError("remove", path, v.At(path, Replace, func(dir int, name string) error {
		fileErr := unix.Unlinkat(dir, name, 0)
		if fileErr == nil {
			return nil
		}
		dirErr := unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
		if errors.Is(dirErr, syscall.ENOTDIR) {
			return fileErr
		}
		return dirErr
	}))
}

// Rmdir removes an empty folder, and nothing else.
func (v *View) Rmdir(path string) error {
	return pathError("remove", path, v.At(path, Replace, func(dir int, name string) error {
		return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
	}))
}

// Symlink makes a link at path. Its target is only text, and gives the client nothing.
func (v *View) Symlink(target, path string) error {
	return pathError("symlink", path, v.At(path, Replace, func(dir int, name string) error {
		return unix.Symlinkat(target, dir, name)
	}))
}

// Chtimes sets the times of the entry itself, also of a link. A zero accessed stands for modified.
func (v *View) Chtimes(path string, accessed, modified time.Time) error {
	if accessed.IsZero() {
		accessed = modified
	}
	times := []unix.Timespec{unix.NsecToTimespec(accessed.UnixNano()), unix.NsecToTimespec(modified.UnixNano())}
	return pathError("chtimes", path, v.At(path, Write, func(dir int, name string) error {
		return unix.UtimesNanoAt(dir, name, times, unix.AT_SYMLINK_NOFOLLOW)
	}))
}

// Lchown is os.Lchown.
func (v *View) Lchown(path string, uid, gid int) error {
	return pathError("lchown", path, v.At(path, Write, func(dir int, name string) error {
		return unix.Fchownat(dir, name, uid, gid, unix.AT_SYMLINK_NOFOLLOW)
	}))
}

// Chmod is os.Chmod. In a View the file must be readable: Android kills a process that calls fchmodat2,
// so the only way not to follow a link is through an open file.
func (v *View) Chmod(path string, mode fs.FileMode) error {
	if v == nil {
		return os.Chmod(path, mode)
	}
	if err := v.Check(path, Write); err != nil {
		return pathError("chmod", path, err)
	}
	f, err := v.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return pathError("chmod", path, err)
	}
	defer f.Close()
	return f.Chmod(mode)
}

// Access is unix.Access, whose errors are bare errnos.
func (v *View) Access(path string, mode uint32) error {
	return v.at(path, Read, true, func(dir int, name string) error {
		return unix.Faccessat(dir, name, mode, 0) // with flags it would be faccessat2, for which Android kills
	})
}
