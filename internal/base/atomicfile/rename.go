package atomicfile

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// Rename moves from to to in one step, replacing a file that is there. Errors are bare errnos.
func Rename(from, to string) error {
	for {
		err := syscall.Rename(from, to)
		if !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// RenameNew is unix.Renameat that fails with EEXIST instead of replacing anything.
func RenameNew(fromDir int, from string, toDir int, to string) error {
	err := renameNew(fromDir, from, toDir, to)
	if !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	// Older Android shared storage takes no rename flags.
	var stat unix.Stat_t
	if unix.Fstatat(toDir, to, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
		return syscall.EEXIST
	}
	return unix.Renameat(fromDir, from, toDir, to)
}
