package atomicfile

import (
	"errors"
	"os"
	"syscall"
)

// Rename moves from to to in one step, replacing a file that is there. Errors are bare errnos.
func Rename(from, to string) error {
	for {
		if err := syscall.Rename(from, to); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// RenameNew is Rename that fails with EEXIST instead of replacing anything.
func RenameNew(from, to string) error {
	err := renameNew(from, to)
	if !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	// Older Android shared storage takes no rename flags.
	if _, err := os.Lstat(to); err == nil {
		return syscall.EEXIST
	}
	return Rename(from, to)
}
