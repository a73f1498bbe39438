// Package tree copies, measures, fingerprints and removes a file, a symlink or a folder with all that it holds.
// It follows no symlink.
package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/atomicfile"
)

// chunk is how much is copied between looks at the context.
const chunk = 16 << 20

// OpSymlink is the Op of the PathError for a symlink that could not be made.
const OpSymlink = "symlink"

// Copier copies with modes, times and symlinks.
type Copier struct {
	Sync  bool // flush every file and folder
	Owner bool // keep owners too, where that is allowed
	// Skipped gathers the FIFOs, sockets and devices that were left out.
	Skipped []string
}

// Copy copies from to the new path to. An error is a *fs.PathError that names the source's entry.
func (c *Copier) Copy(ctx context.Context, from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	switch {
	case info.Mode().IsRegular():
		err = c.file(ctx, from, to, info)
	case info.IsDir():
		err = c.folder(ctx, from, to, info)
	case info.Mode()&fs.ModeSymlink != 0:
		return c.link(from, to, info)
	default:
		c.Skipped = append(c.Skipped, from)
		return nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == to {
		failed.Path = from
	}
	if err == nil {
		_ = os.Chtimes(to, time.Time{}, info.ModTime())
	}
	return err
}

func (c *Copier) file(ctx context.Context, from, to string, info fs.FileInfo) error {
	in, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	for err == nil {
		if _, err = io.CopyN(out, in, chunk); err == nil {
			err = ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		err = c.finish(out, info)
	}
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	return err
}

func (c *Copier) folder(ctx context.Context, from, to string, info fs.FileInfo) error {
	names, err := names(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	for _, name := range names {
		if err := c.Copy(ctx, from+"/"+name, to+"/"+name); err != nil {
			return err
		}
	}
	dir, err := os.Open(to)
	if err != nil {
		return err
	}
	defer dir.Close()
	return c.finish(dir, info)
}

// finish ignores a failing chown or chmod, because Android's shared storage has neither owners nor modes.
func (c *Copier) finish(f *os.File, info fs.FileInfo) error {
	mode, stat := info.Mode(), Stat(info)
	sameOwner := c.Owner && f.Chown(int(stat.Uid), int(stat.Gid)) == nil
	if !sameOwner && !info.IsDir() && mode&(fs.ModeSetuid|fs.ModeSetgid) != 0 && int(stat.Uid) != os.Geteuid() {
		mode &^= fs.ModeSetuid | fs.ModeSetgid // The copy would run as us.
	}
	_ = f.Chmod(mode)
	if c.Sync {
		return atomicfile.Sync(f)
	}
	return nil
}

func (c *Copier) link(from, to string, info fs.FileInfo) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if err := unix.Symlink(target, to); err != nil {
		return &fs.PathError{Op: OpSymlink, Path: from, Err: err}
	}
	if c.Owner {
		_ = os.Lchown(to, int(Stat(info).Uid), int(Stat(info).Gid))
	}
	modified := unix.NsecToTimeval(info.ModTime().UnixNano())
	_ = unix.Lutimes(to, []unix.Timeval{modified, modified})
	return nil
}

// Stat gives the system's record behind info.
func Stat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }
