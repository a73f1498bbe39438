package state

import (
	"errors"
	"io/fs"
	"os"

	"termux-mcp/internal/base/atomicfile"
)

// Lock makes every process that uses this folder refuse calls. The file is empty, so it fits on a full disk.
func (d Dir) Lock() error {
	err := os.WriteFile(d.join(lockedFile), nil, 0o600)
	atomicfile.SyncDir(string(d))
	return err
}

// Unlock lets calls in again.
func (d Dir) Unlock() error {
	if err := os.Remove(d.join(lockedFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Locked costs one system call. Where it cannot tell, the answer is yes.
func (d Dir) Locked() bool {
	_, err := os.Lstat(d.join(lockedFile))
	return !errors.Is(err, fs.ErrNotExist)
}
