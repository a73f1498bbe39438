package fileops

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"termux-mcp/fileops/internal/fault"
	"termux-mcp/fileops/match"
	"termux-mcp/internal/base/units"
)

// Causes for which the caller may know a next step. Test for them with errors.Is.
var (
	ErrExists     = errors.New("it already exists")             // Overwrite would replace it
	ErrCannotKeep = fault.ErrCannotKeep                         // neither the trash nor the history takes it; Permanent would delete it
	ErrChanged    = fault.ErrChanged                            // Force would undo all the same
	ErrNotEmpty   = errors.New("it is a folder and not empty")  // Recursive would delete it
	ErrIsFolder   = fault.ErrIsFolder                           // where a file is needed
	ErrNotRegular = fault.ErrNotRegular                         // a FIFO, a socket or a device
	ErrReadOnly   = fault.ErrReadOnly                           // also matches fs.ErrPermission
	ErrNoChange   = fault.ErrNoChange                           // an unknown, dropped or damaged one
	ErrUndoOff    = errors.New("undo is turned off")            // UndoBytes is 0
	ErrUpload     = errors.New("the new content was cut short") // WriteFrom's reader failed; also matches that error
	ErrAmbiguous  = match.ErrAmbiguous                          // ReplaceAll would take every match
)

// Short names for what every file here needs.
var (
	cause      = fault.Cause
	notRegular = fault.NotRegular
)

// because gives err another text.
func because(err error, format string, args ...any) error { return fault.Because(err, format, args...) }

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

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// withTrashSize adds to the error of a full disk how much the trash takes, since a delete has freed nothing.
func (e *Engine) withTrashSize(ctx context.Context, err error) error {
	if !isDiskFull(err) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	size, sizeErr := e.TrashSize(ctx)
	if size == 0 {
		return err
	}
	amount := units.Size(size)
	if sizeErr != nil {
		amount = "at least " + amount
	}
	return because(err, "%s; the trash holds %s, which the owner can free with `termux-mcp trash empty`", cause(err), amount)
}
