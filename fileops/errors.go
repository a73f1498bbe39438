package fileops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"termux-mcp/fileops/match"
	"termux-mcp/fileops/tree"
)

// Causes for which the caller may know a next step. Test for them with errors.Is.
var (
	ErrExists     = errors.New("it already exists")             // Overwrite would replace it
	ErrCannotKeep = errors.New("it cannot be kept for undo")    // too large, or the undo folder failed; Permanent would delete it
	ErrChanged    = errors.New("it has changed since")          // Force would undo all the same
	ErrNotEmpty   = errors.New("it is a folder and not empty")  // Recursive would delete it
	ErrIsFolder   = errors.New("it is a folder")                // where a file is needed
	ErrNotRegular = errors.New("it is not a regular file")      // a FIFO, a socket or a device
	ErrReadOnly   = errors.New("it is read-only")               // also matches fs.ErrPermission
	ErrNoChange   = errors.New("there is no such change")       // an unknown, dropped or damaged one
	ErrUndoOff    = errors.New("undo is turned off")            // UndoBytes is 0
	ErrUpload     = errors.New("the new content was cut short") // WriteFrom's reader failed; also matches that error
	ErrAmbiguous  = match.ErrAmbiguous                          // ReplaceAll would take every match
)

// plainError has a text of its own and still unwraps to its causes.
type plainError struct {
	text   string
	causes []error
}

func (e *plainError) Error() string   { return e.text }
func (e *plainError) Unwrap() []error { return e.causes }

// because gives err another text.
func because(err error, format string, args ...any) error {
	return &plainError{fmt.Sprintf(format, args...), []error{err}}
}

// fail is the form in which every error leaves the package. It passes nil through.
func fail(verb, path string, err error) error {
	return failAs(verb+" "+path, path, err)
}

func failAs(action, path string, err error) error {
	if err == nil {
		return nil
	}
	op, _, _ := strings.Cut(action, " ")
	return because(&fs.PathError{Op: op, Path: path, Err: err}, "cannot %s: %s", action, cause(err))
}

// cause leaves out the system call and the path, which is often a temporary one.
func cause(err error) string {
	if plain, ok := errors.AsType[*plainError](err); ok {
		return plain.text
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "the call was cancelled"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return "it took too long"
	case !ok:
		return err.Error()
	}
	switch errno {
	case syscall.ENOTDIR:
		return "a part of the path is a file, not a folder"
	case syscall.ENOSPC:
		return "the disk is full (no space left on device)"
	case syscall.ELOOP:
		return "its symlinks form a loop"
	case syscall.ENAMETOOLONG:
		return "the name is too long (255 bytes at most for each part)"
	}
	return errno.Error()
}

func cannotKeep(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return &plainError{"it cannot be kept in the undo folder: " + cause(err), []error{ErrCannotKeep, err}}
}

func notRegular(mode fs.FileMode) error {
	kind := "device"
	switch {
	case mode.IsDir():
		return &plainError{"it is a folder (a directory), not a file", []error{ErrIsFolder, syscall.EISDIR}}
	case mode&fs.ModeNamedPipe != 0:
		kind = "FIFO (a named pipe)"
	case mode&fs.ModeSocket != 0:
		kind = "socket"
	}
	return because(ErrNotRegular, "it is a %s, not a regular file", kind)
}

// explainName names the character for which Android's shared storage refused to create name: it only says EPERM.
func explainName(name string, err error) error {
	if !errors.Is(err, syscall.EPERM) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	i := strings.IndexFunc(name, func(r rune) bool { return r < ' ' || r == 0x7f || strings.ContainsRune(`"*:<>?\|`, r) })
	if i < 0 {
		return err
	}
	return because(err, `the name holds %q, and shared storage allows no control character and none of " * : < > ? \ |`, name[i])
}

// explainEntry says which entry below root a copy or a removal failed at.
func explainEntry(root string, err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	switch {
	case failed.Op == tree.OpSymlink && (errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)):
		err = because(err, "it is a symlink, which the destination cannot hold (shared storage has none); pack it with tar instead")
	case errors.Is(err, syscall.EEXIST):
		err = because(err, "its name differs from another only by case, which the destination ignores")
	case failed.Op != "remove":
		err = explainName(filepath.Base(failed.Path), err)
	}
	if entry, ok := strings.CutPrefix(failed.Path, root+"/"); ok {
		return because(err, "%s inside it: %s", entry, cause(err))
	}
	return err
}

func sizeText(size int64) string {
	if size >= 1<<20 {
		return fmt.Sprintf("%.4g MiB", float64(size)/(1<<20))
	}
	return fmt.Sprintf("%d KiB", size>>10)
}
