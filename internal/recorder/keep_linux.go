package recorder

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/history"
)

// maxCopy is the largest file that is copied while its command waits.
const maxCopy = 64 << 20

var errLarge = errors.New("it is over 64 MiB and was written in place")

// The ways to keep an entry's file. Each gives the step a slot and adds it to the change.

// keepAside only prepares: the caller renames the file into the slot.
func (r *Recording) keepAside(e *entry, step *history.Step) error {
	if err := r.slot(e, step, 0); err != nil {
		return err
	}
	step.Copied = false
	return r.add(step)
}

// keepCopy leaves the file as it is, with its inode, for those who have it open.
func (r *Recording) keepCopy(e *entry, step *history.Step) error {
	if e.stat.Size > maxCopy {
		return errLarge
	}
	step.Copied = true
	return r.fill(e, step, e.stat.Size, func(slot string) error {
		if e.is(unix.S_IFREG) {
			return e.copyTo(slot)
		}
		target, err := readlink(e.dir, e.name)
		if err != nil {
			return err
		}
		return os.Symlink(target, slot)
	})
}

// keepEmptyFolder makes a folder like the empty one that is about to go. The real one must really go, or a process
// that has it open could go on using it.
func (r *Recording) keepEmptyFolder(e *entry, step *history.Step) error {
	if first := &r.folder(e.path()).stat; sameFile(first, &e.stat) {
		e.stat.Mtim = first.Mtim // from before the command emptied it
	}
	step.Modified = modified(&e.stat)
	return r.fill(e, step, 0, func(slot string) error {
		err := os.Mkdir(slot, 0o700)
		_ = unix.Chmod(slot, e.stat.Mode&0o7777|0o200) // Only a folder that can be written can be moved back.
		return err
	})
}

// fill adds the step only once its slot is complete, so that a kill never leaves half a copy to be restored.
func (r *Recording) fill(e *entry, step *history.Step, size int64, write func(slot string) error) error {
	if err := r.slot(e, step, size); err != nil {
		return err
	}
	slot := string(step.Kept)
	err := write(slot)
	if err == nil {
		e.giveTimes(slot)
		err = r.add(step)
	}
	if err != nil {
		_ = os.Remove(slot)
	}
	return err
}

// swapForEmpty keeps a file that is too large to copy and is about to be emptied, by putting an empty one in its place.
// That is done only where nobody could tell: it has no other name, no attributes, and is open nowhere.
func (r *Recording) swapForEmpty(e *entry, step *history.Step) error {
	f, err := e.open(unix.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_WRLCK) // It fails if another has the file open.
	attributes, _ := unix.Flistxattr(int(f.Fd()), nil)
	_ = f.Close()
	mine := e.folder.shared || int(e.stat.Uid) == os.Geteuid()
	unopened := err == nil || e.folder.shared && errors.Is(err, unix.EACCES) // Shared storage grants no leases.
	if !unopened || !mine || e.stat.Nlink > 1 || attributes > len("security.selinux\x00") {
		return errLarge
	}
	step.Content = false
	return r.perform(e, step, r.keepAside(e, step), func() error {
		return e.displace(step, func() error {
			empty, err := e.open(unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
			if err == nil {
				e.giveRights(empty)
				_ = empty.Close()
			}
			return err
		})
	})
}

func (e *entry) open(flags int, mode uint32) (*os.File, error) {
	fd, err := unix.Openat(e.dir, e.name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, mode)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), e.name), nil
}

// giveRights gives f the entry's owner and mode, as far as the file system has those.
func (e *entry) giveRights(f *os.File) {
	_ = f.Chown(int(e.stat.Uid), int(e.stat.Gid))
	_ = unix.Fchmod(int(f.Fd()), e.stat.Mode&0o7777)
}

func (e *entry) copyTo(slot string) error {
	from, err := e.open(unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(slot, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, io.LimitReader(from, e.stat.Size))
	e.giveRights(to)
	return errors.Join(err, to.Close())
}

// replaceByCopy gives the name to a copy, so that whoever has the file open can no longer change what is there.
func (e *entry) replaceByCopy() error {
	if e.stat.Size > maxCopy {
		return errLarge
	}
	temporary := e.folder.path + "/copy"
	defer os.Remove(temporary)
	if err := e.copyTo(temporary); err != nil {
		return err
	}
	e.giveTimes(temporary)
	return os.Rename(temporary, e.path())
}

func (e *entry) giveTimes(path string) {
	_ = unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{e.stat.Atim, e.stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
}

func (e *entry) moveTo(slot history.Path) error {
	return unix.Renameat(e.dir, e.name, unix.AT_FDCWD, string(slot))
}

// displace moves the file into the step's slot and has replace fill its name, or else moves it back.
func (e *entry) displace(step *history.Step, replace func() error) error {
	if err := e.moveTo(step.Kept); err != nil {
		return err
	}
	err := replace()
	if err != nil && unix.Renameat(unix.AT_FDCWD, string(step.Kept), e.dir, e.name) != nil {
		step.Path = "" // The step must stay, as its slot has the only copy.
	}
	return err
}
