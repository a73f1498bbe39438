package fileops

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
)

const maxLinks = 40

// resolve follows every symlink in path, also one whose target does not exist yet.
func resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", because(fs.ErrInvalid, "the path is not absolute")
	}
	if strings.Contains(path, "\x00") {
		return "", because(fs.ErrInvalid, "the path holds a NUL character")
	}
	done, rest := "/", path
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(done, name)
		if next == done {
			continue
		}
		target, err := os.Readlink(next)
		if err != nil { // Not a link. Any other trouble shows when the path is used.
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", syscall.ELOOP
		}
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			done = "/"
		}
	}
	return done, nil
}

// resolveEntry follows the symlinks above path but not one at path itself, whatever slashes end it.
func resolveEntry(path string) (string, error) {
	for len(path) > 1 && (strings.HasSuffix(path, "/") || strings.HasSuffix(path, "/.")) {
		path = path[:len(path)-1]
	}
	dir, name := filepath.Split(path)
	dir, err := resolve(dir)
	return filepath.Join(dir, name), err
}

// resolveFile is resolve for a file that will be written.
func resolveFile(path string) (string, error) {
	if strings.HasSuffix(path, "/") {
		return "", because(ErrIsFolder, "a path that ends in a slash names a folder, not a file")
	}
	return resolve(path)
}

// lookAt is Lstat, with nil for nothing there.
func lookAt(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// writable is lookAt that refuses all but a regular file that may be written.
func writable(path string) (fs.FileInfo, error) {
	info, err := lookAt(path)
	if info == nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, notRegular(info.Mode())
	}
	// A rename would replace it regardless, and root may write anything, so the mode is checked as well.
	err = unix.Access(path, unix.W_OK)
	if info.Mode()&0o222 == 0 || errors.Is(err, fs.ErrPermission) && info.Mode()&0o200 == 0 {
		return nil, &plainError{"it is read-only; chmod u+w makes it writable", []error{ErrReadOnly, syscall.EACCES}}
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return nil, &plainError{"it is read-only for this user: " + cause(err), []error{ErrReadOnly, fs.ErrPermission, err}}
	}
	return info, nil
}

func hardLinked(info fs.FileInfo) bool { return info.Mode().IsRegular() && tree.Stat(info).Nlink > 1 }

// makeDirs makes dir and its parents, and returns the topmost that it made, even with an error.
func makeDirs(dir string) (made string, err error) {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return "", because(syscall.ENOTDIR, "%s is a file, not a folder", dir)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if made, err = makeDirs(filepath.Dir(dir)); err != nil {
		return made, err
	}
	if err = os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) { // Someone else was quicker.
		return made, nil
	}
	if err == nil && made == "" {
		made = dir
	}
	return made, explainName(filepath.Base(dir), err)
}

// prune removes dir and its parents up to top, as far as they are empty.
func prune(dir, top string) {
	for ; top != "" && top != "/" && within(dir, top); dir = filepath.Dir(dir) {
		_ = syscall.Rmdir(dir)
	}
}

// within reports whether path is dir or lies below it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// place renames from to a path where nothing is.
func place(from, to string) error {
	return explainName(filepath.Base(to), atomicfile.RenameNew(from, to))
}

// placeSynced is place for a copy whose original is about to go.
func placeSynced(from, to string) error {
	err := place(from, to)
	if err == nil {
		atomicfile.SyncDir(filepath.Dir(to))
	}
	return err
}

// hasOwners is false on FUSE, sdcardfs, FAT and exFAT, which is what Android's shared storage and cards are.
func hasOwners(path string) bool {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return true
	}
	switch int64(stat.Type) { //nolint:unconvert // Its type differs between systems.
	case 0x65735546, 0x5dca2df5, 0x4d44, 0x2011bab0:
		return false
	}
	return true
}
