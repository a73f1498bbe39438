// Package fileops reads, writes, edits, lists, copies, moves and deletes files, and takes such changes back.
//
// Paths are absolute. The text of an error names the path and the cause in plain words; the error also unwraps to a
// *fs.PathError, to the errno, and to one of this package's sentinels where the caller may know a next step.
//
// The operations here decide what a change means and whether it is allowed. Package change makes it.
package fileops

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/base/remarks"
	"termux-mcp/internal/history"
)

// MaxPaths is the most paths that one change takes.
const MaxPaths = 5000

// Options configure an Engine.
type Options struct {
	// UndoDir holds the undo history, and also the locks and the notes for Sweep, so give it even with undo off.
	// It is made on first use.
	UndoDir string
	// UndoBytes is the disk that the history may take; 0 turns undo and the trash off.
	UndoBytes int64
	// TrashFor is how long things stay in the trash. The default is seven days.
	TrashFor time.Duration
	// LegacyEncoding is the WHATWG label assumed for text that has no BOM and is not UTF-8. The default is windows-1252.
	LegacyEncoding string
}

// Engine is safe for concurrent use, also beside other processes with the same UndoDir.
type Engine struct {
	store  *history.Store
	seen   *seenFiles
	legacy string

	client string
	view   *confine.View // nil for the whole file system
}

// New touches no file.
func New(options Options) *Engine {
	return &Engine{
		store: history.Open(history.Options{Dir: options.UndoDir, Bytes: options.UndoBytes, For: options.TrashFor}),
		seen:  &seenFiles{files: map[seenKey]seenVersion{}}, legacy: options.LegacyEncoding,
	}
}

// OnWarning has warn told of trouble that no call is waiting to hear of. Call it before the engine is used.
func (e *Engine) OnWarning(warn func(error)) { e.store.OnWarning(warn) }

// History is the store of changes, for this module's own use. It knows nothing of the client's view.
func (e *Engine) History() *history.Store { return e.store }

// For returns the engine as one client uses it. Its changes carry that name. With a view, it reaches only what the
// view does, and sees and undoes only the client's own changes.
func (e *Engine) For(name string, view *confine.View) *Engine {
	scoped := *e
	scoped.client, scoped.view = name, view
	return &scoped
}

// Sweep clears up after processes that were killed: it leaves each of their changes wholly made or wholly taken back, and
// removes their temporary files. It rebuilds the history from what is on disk, and starts to empty the trash of what is due.
// Call it at start-up; it is safe beside running operations, and costs a few listings unless there was a kill.
func (e *Engine) Sweep() {
	change.Recover(e.store)
	e.store.Reconcile()
	e.store.CheckExpiry()
}

// Close stops the expiry of the trash, and waits for what is being removed in the background. Ending the process
// without it loses nothing: the next Sweep goes on from there.
func (e *Engine) Close() { e.store.Close() }

// Result is what every change reports.
type Result struct {
	Path     string // what was written, made or deleted, as the caller spelled it; of several, the first or their folder
	ChangeID string // empty where the change cannot be undone
	Note     string // why it cannot although undo is on, or what else the caller should know
}

// The kinds of change.
const (
	opWrite  = "write"
	opAppend = "append"
	opEdit   = "edit"
	opCopy   = "copy"
	opMove   = "move"
	opDelete = "delete"
	opMkdir  = "mkdir"
	opUndo   = "undo"
	opRedo   = "redo"
)

// plan starts a change, which the caller must Close.
func (e *Engine) plan(ctx context.Context, op string) *change.Plan {
	e.store.CheckExpiry()
	return change.New(ctx, e.store, op, e.client)
}

// commit makes the change, and reports on path.
func (e *Engine) commit(p *change.Plan, path string) (Result, error) {
	id, err := p.Commit()
	if err != nil {
		return Result{}, err
	}
	for _, step := range p.Steps() {
		e.markOwnChange(step)
	}
	return Result{Path: path, ChangeID: id, Note: remarks.Join(p.Notes...)}, nil
}

func checkCount(count int, what string) error {
	switch {
	case count == 0:
		return because(fs.ErrInvalid, "the list of %s is empty", what)
	case count > MaxPaths:
		return fmt.Errorf("there are %d %s, and one change takes at most %d; split the list", count, what, MaxPaths)
	}
	return nil
}
