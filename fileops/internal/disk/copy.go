package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/advice"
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
func (c *Copier) Copy(ctx context.Context, from, to Path) error {
	info, err := from.Lstat()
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
	case IsLink(info):
		err = c.link(from, to, info)
	default:
		c.Skipped = append(c.Skipped, from.Abs)
		return nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == to.Abs {
		failed.Path = from.Abs
	}
	if err == nil {
		_ = to.View.Chtimes(to.Abs, time.Now(), info.ModTime())
	}
	return err
}

func (c *Copier) file(ctx context.Context, from, to Path, info fs.FileInfo) error {
	in, err := from.Open(os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := to.Open(os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	for err == nil {
		_, err = io.CopyN(out, in, chunk)
		if err == nil {
			err = ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		err = c.finish(out, info)
	}
	closeErr := out.Close()
	if err != nil {
		return err
	}
	return closeErr
}

func (c *Copier) folder(ctx context.Context, from, to Path, info fs.FileInfo) error {
	names, err := from.Names()
	if err != nil {
		return err
	}
	if err := to.mkdir(0o700); err != nil {
		return err
	}
	for _, name := range names {
		if err := c.Copy(ctx, from.Join(name), to.Join(name)); err != nil {
			return err
		}
	}
	dir, err := to.Open(os.O_RDONLY, 0)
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
	if !sameOwner && !info.IsDir() && int(stat.Uid) != os.Geteuid() {
		mode &^= fs.ModeSetuid | fs.ModeSetgid // The copy would run as us.
	}
	_ = f.Chmod(mode)
	if c.Sync {
		return atomicfile.Sync(f)
	}
	return nil
}

func (c *Copier) link(from, to Path, info fs.FileInfo) error {
	target, err := from.View.Readlink(from.Abs)
	if err != nil {
		return err
	}
	if err := to.View.Symlink(target, to.Abs); err != nil {
		return err
	}
	if c.Owner {
		_ = to.View.Lchown(to.Abs, int(Stat(info).Uid), int(Stat(info).Gid))
	}
	return nil
}

// Explain says which entry below root a copy or a removal failed at, and why.
func Explain(root string, err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	switch {
	case failed.Op == OpSymlink && (errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)):
		err = fault.Because(err, "it is a symlink, which the destination cannot hold (shared storage has none)")
		err = advice.WithCommand(err, "pack it with tar instead")
	case errors.Is(err, syscall.EEXIST):
		err = fault.Because(err, "its name differs from another only by case, which the destination ignores")
	case failed.Op != "remove":
		err = fault.BadName(failed.Path, err)
	}
	if entry, ok := strings.CutPrefix(failed.Path, root+"/"); ok {
		return fault.Because(err, "%s inside it: %s", entry, fault.Cause(err))
	}
	return err
}
