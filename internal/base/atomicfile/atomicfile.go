// Package atomicfile replaces files so that a reader, a kill or a power cut finds the old content or the new, whole.
// It uses no hard links and no O_TMPFILE, which Android denies.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	tempPrefix = ".termux-mcp-"
	tempSuffix = ".tmp"
	// abandoned is far longer than any WriteFile takes.
	abandoned = time.Minute
)

// WriteFile replaces path, or creates it, with data and the mode perm. The folder must exist.
// A symlink at path is replaced, not followed.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	dir := filepath.Dir(path)
	temp := TempName(dir)
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return writeError(path, err)
	}
	_ = f.Chmod(perm) // Undoes the umask. Android's shared storage refuses it.
	_, err = f.Write(data)
	if err == nil {
		err = Sync(f)
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return writeError(path, err)
	}
	SyncDir(dir)
	return nil
}

// writeError names the file that the caller asked for, not the temporary one.
func writeError(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}

// TempName returns an unused name in dir. It is short whatever the target's name, which may fill all 255 bytes.
func TempName(dir string) string {
	return filepath.Join(dir, tempPrefix+strings.ToLower(rand.Text()[:13])+tempSuffix)
}

// IsTemp reports whether path could have come from TempName.
func IsTemp(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, tempPrefix) && strings.HasSuffix(name, tempSuffix)
}

// Sweep removes what a killed WriteFile left in dir more than a minute ago.
func Sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !IsTemp(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandoned {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
