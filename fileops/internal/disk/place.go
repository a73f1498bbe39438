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

// A Place is a path, with the view through which it is reached. The zero Place is nowhere.
type Place struct {
	View *confine.View
	Path string
}

// At is a place that no view confines: one of our own, or any of the owner's.
func At(path string) Place { return Place{Path: path} }

// IsZero reports whether p is nowhere.
func (p Place) IsZero() bool { return p.Path == "" }

// Dir is the folder that holds p.
func (p Place) Dir() Place { return Place{p.View, filepath.Dir(p.Path)} }

// Join is the entry of that name in the folder p.
func (p Place) Join(name string) Place { return Place{p.View, filepath.Join(p.Path, name)} }

// Name is the last part of p's path.
func (p Place) Name() string { return filepath.Base(p.Path) }

// Lstat describes what is at p.
func (p Place) Lstat() (fs.FileInfo, error) { return p.View.Lstat(p.Path) }

// Look is Lstat, with nil for nothing there.
func (p Place) Look() (fs.FileInfo, error) {
	info, err := p.Lstat()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// Exists reports whether anything can be seen at p.
func (p Place) Exists() bool {
	_, err := p.Lstat()
	return err == nil
}

// Open opens p. It never waits, as it would on a FIFO that has taken a file's place.
func (p Place) Open(flag int, perm fs.FileMode) (f *os.File, err error) {
	open := func() error {
		f, err = p.View.OpenFile(p.Path, flag|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_NOCTTY, perm)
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
func (p Place) OpenRegular() (*os.File, fs.FileInfo, error) {
	f, err := p.Open(os.O_RDONLY, 0)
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
func (p Place) MayWrite() error { return p.View.Access(p.Path, unix.W_OK) }

// Writable is Look that refuses all but a regular file that may be written.
func (p Place) Writable() (fs.FileInfo, error) {
	info, err := p.Look()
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
func Rename(from, to Place) error { return move(from, to, unix.Renameat) }

// Exchange swaps two entries in one step. Many file systems cannot, Android's shared storage among them.
func Exchange(a, b Place) error { return move(a, b, atomicfile.Exchange) }

// RenameNew is Rename that fails with EEXIST instead of replacing anything.
func RenameNew(from, to Place) error {
	err := move(from, to, atomicfile.RenameNew)
	if !errors.Is(err, syscall.EACCES) {
		return fault.BadName(to.Path, err)
	}
	// A read-only folder must be writable for a moment to get another parent.
	info, statErr := from.Lstat()
	if statErr != nil || !info.IsDir() || info.Mode()&0o200 != 0 || from.View.Chmod(from.Path, info.Mode()|0o200) != nil {
		return err
	}
	now := from
	err = move(from, to, atomicfile.RenameNew)
	if err == nil {
		now = to
	}
	_ = now.View.Chmod(now.Path, info.Mode())
	return err
}

// SameMount reports whether a rename can lead from one of these folders to the other.
func SameMount(a, b Place) bool { return atomicfile.SameMount(a.Path, b.Path) }

func move(from, to Place, rename func(int, string, int, string) error) error {
	return atomicfile.Do(func() error { return confine.Move(from.View, from.Path, to.View, to.Path, rename) })
}
