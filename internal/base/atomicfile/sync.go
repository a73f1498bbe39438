package atomicfile

import (
	"errors"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// flushers is how many flushes wait at once. A file system commits those that wait together in one go.
const flushers = 16

// These are for tests.
var (
	// Fault, if set, is asked before each operation of a change that writes to a disk. Its error stands for that operation's.
	Fault func() error
	// SkipFlushes saves the time of flushing, which matters only in a power cut.
	SkipFlushes bool
)

// Do runs an operation that writes to a disk, so that a test can make it fail through Fault.
func Do(operation func() error) error {
	if Fault != nil {
		if err := Fault(); err != nil {
			return err
		}
	}
	return operation()
}

// Sync flushes f to its disk. A file that cannot be synced, such as one in /proc, is no failure.
func Sync(f *os.File) error { return Do(func() error { return flush(f) }) }

func flush(f *os.File) error {
	if SkipFlushes {
		return nil
	}
	err := f.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// SyncDir flushes the names in dir, where the file system and the folder's mode allow it.
func SyncDir(dir string) { _ = SyncAll(dir + "/.") }

// SyncAll flushes files and folders, each once. It passes over what cannot be opened, such as a link or what has gone.
func SyncAll(paths ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return Do(func() error { return flushAll(paths) })
}

func flushAll(paths []string) error {
	slices.Sort(paths)
	var group errgroup.Group
	group.SetLimit(flushers)
	for _, path := range slices.Compact(paths) {
		group.Go(func() error {
			f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_NOCTTY, 0)
			if err != nil {
				return nil //nolint:nilerr // There is nothing to flush.
			}
			defer f.Close()
			return flush(f)
		})
	}
	return group.Wait()
}
