// Package fault words the errors of fileops. Each has a plain text, and still unwraps to its causes.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"termux-mcp/internal/base/advice"
)

// Package fileops offers these under the same names, and explains them.
var (
	ErrCannotKeep = errors.New("it cannot be kept for undo")
	ErrChanged    = errors.New("it has changed since")
	ErrMeanwhile  = errors.New("another program changed it meanwhile; read it and try again")
	ErrIsFolder   = errors.New("it is a folder")
	ErrNotRegular = errors.New("it is not a regular file")
	ErrReadOnly   = errors.New("it is read-only")
	ErrNoChange   = errors.New("there is no such change")
)

type plainError struct {
	text   string
	causes []error
}

func (e *plainError) Error() string   { return e.text }
func (e *plainError) Unwrap() []error { return e.causes }

// New returns an error with that text which matches each of the causes.
func New(text string, causes ...error) error { return &plainError{text, causes} }

// Because gives err another text.
func Because(err error, format string, args ...any) error {
	return New(fmt.Sprintf(format, args...), err)
}

// Cause is err's text without the system call and the path, which is often a temporary one.
func Cause(err error) string {
	if plain, ok := errors.AsType[*plainError](err); ok {
		return plain.text
	}
	switch {
	case errors.Is(err, context.Canceled):
		return "the call was cancelled"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return "it took too long"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errnoText(errno)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return Cause(failed.Err)
	}
	return err.Error()
}

func errnoText(errno syscall.Errno) string {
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

// NotRegular says what was found in place of a regular file.
func NotRegular(mode fs.FileMode) error {
	kind := "device"
	switch {
	case mode.IsDir():
		return New("it is a folder (a directory), not a file", ErrIsFolder, syscall.EISDIR)
	case mode&fs.ModeNamedPipe != 0:
		kind = "FIFO (a named pipe)"
	case mode&fs.ModeSocket != 0:
		kind = "socket"
	case mode&fs.ModeSymlink != 0:
		kind = "symlink"
	}
	return advice.WithCommand(Because(ErrNotRegular, "it is a %s, not a regular file", kind), "use it with a command such as cat")
}

// Forbidden is the offset of the first character in a path that Android's shared storage forbids, or -1.
func Forbidden(path string) int {
	return strings.IndexFunc(path, func(r rune) bool { return r < ' ' || r == 0x7f || strings.ContainsRune(`"*:<>?\|`, r) })
}

// BadName names the character for which Android's shared storage refused to create path: it only says EPERM.
func BadName(path string, err error) error {
	i := Forbidden(path)
	if i < 0 || !errors.Is(err, syscall.EPERM) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return Because(err, `the path holds %q, and shared storage allows no control character and none of " * : < > ? \ |`, path[i])
}
