// Package disk looks at, renames, copies, fingerprints and removes files, symlinks and whole folders, through a client's
// view. It follows no symlink at the end of a path.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/advice"
	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/base/confine"
)

// A Path is an absolute path, with the view through which it is reached. The zero Path names nothing.
type Path struct {
	View *confine.View
	Abs  string
}

// At is a path that no view confines: one in the state folder, or any that the owner names.
func At(path string) Path { return Path{Abs: path} }

// IsZero reports whether p names nothing.
func (p Path) IsZero() bool { return p.Abs == "" }

// Dir is the folder that holds p.
func (p Path) Dir() Path { return Path{p.View, filepath.Dir(p.Abs)} }

// Join is the entry of that name in the folder p.
func (p Path) Join(name string) Path { return Path{p.View, filepath.Join(p.Abs, name)} }

// Name is the last part of p's path.
func (p Path) Name() string { return filepath.Base(p.Abs) }

// Lstat describes what is at p.
func (p Path) Lstat() (fs.FileInfo, error) { return p.View.Lstat(p.Abs) }

// LstatOrNil returns nil and no error if nothing is at p.
func (p Path) LstatOrNil() (fs.FileInfo, error) {
	info, err := p.Lstat()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// Exists reports whether anything can be seen at p.
func (p Path) Exists() bool {
	_, err := p.Lstat()
	return err == nil
}

// Open opens p. It never waits, as it would on a FIFO that has replaced a file.
func (p Path) Open(flag int, perm fs.FileMode) (f *os.File, err error) {
	open := func() error {
		f, err = p.View.OpenFile(p.Abs, flag|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_NOCTTY, perm)
		return err
	}
	if flag&os.O_WRONLY == 0 {
		err = open()
	} else {
		err = atomicfile.Do(open)
	}
	return f, err
}

// OpenRegular opens the file at p for reading, and refuses anything else.
func (p Path) OpenRegular() (*os.File, fs.FileInfo, error) {
	return OnlyRegular(p.Open(os.O_RDONLY, 0))
}

// OnlyRegular takes the results of an open, and closes and refuses anything but a regular file.
func OnlyRegular(f *os.File, err error) (*os.File, fs.FileInfo, error) {
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fault.NotRegular(info.Mode())
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// MayWrite returns why this user cannot write the file or folder at p.
func (p Path) MayWrite() error { return p.View.Access(p.Abs, unix.W_OK) }

// Writable is LstatOrNil that refuses all but a regular file that may be written.
func (p Path) Writable() (fs.FileInfo, error) {
	info, err := p.LstatOrNil()
	if info == nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fault.NotRegular(info.Mode())
	}
	// A rename would replace it regardless, and root may write anything, so the mode is checked as well.
	err = p.MayWrite()
	if info.Mode()&0o222 == 0 || errors.Is(err, fs.ErrPermission) && info.Mode()&0o200 == 0 {
		return nil, advice.WithCommand(fault.New("it is read-only", fault.ErrReadOnly, syscall.EACCES), "make it writable with chmod u+w")
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return nil, fault.New("it is read-only for this user: "+fault.Cause(err), fault.ErrReadOnly, fs.ErrPermission, err)
	}
	return info, nil
}

// Stat gives the system's record behind info.
func Stat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// HardLinked reports whether info describes a file that has other names.
func HardLinked(info fs.FileInfo) bool { return info.Mode().IsRegular() && Stat(info).Nlink > 1 }

// IsLink reports whether info describes a symlink.
func IsLink(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }

// Rename moves from to to in one step, replacing a file that is there.
func Rename(from, to Path) error { return move(from, to, unix.Renameat) }

// Exchange swaps two entries in one step. Many file systems cannot, Android's shared storage among them.
func Exchange(a, b Path) error { return move(a, b, atomicfile.Exchange) }

// RenameNew is Rename that fails with EEXIST instead of replacing anything.
func RenameNew(from, to Path) error {
	err := move(from, to, atomicfile.RenameNew)
	if !errors.Is(err, syscall.EACCES) {
		return fault.BadName(to.Abs, err)
	}
	// A read-only folder must be writable for a moment to get another parent.
	info, statErr := from.Lstat()
	if statErr != nil || !info.IsDir() || info.Mode()&0o200 != 0 || from.View.Chmod(from.Abs, info.Mode()|0o200) != nil {
		return err
	}
	now := from
	err = move(from, to, atomicfile.RenameNew)
	if err == nil {
		now = to
	}
	_ = now.View.Chmod(now.Abs, info.Mode())
	return err
}

// SameMount reports whether a rename can lead from one of these folders to the other.
func SameMount(a, b Path) bool { return atomicfile.SameMount(a.Abs, b.Abs) }

func move(from, to Path, rename func(int, string, int, string) error) error {
	return atomicfile.Do(func() error { return confine.Move(from.View, from.Abs, to.View, to.Abs, rename) })
}
