// Package fileops reads, writes, edits, lists, copies, moves and deletes files, and takes such changes back.
//
// Paths are absolute. The text of an error names the path and the cause in plain words; the error also unwraps to a
// *fs.PathError, to the errno, and to one of this package's sentinels where the caller may know a next step.
package fileops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"

	"termux-mcp/fileops/lock"
	"termux-mcp/fileops/tree"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/confine"
)

// Options configure an Engine.
type Options struct {
	// UndoDir holds the undo history, and also the locks and the notes for Sweep, so give it even with undo off.
	// It is made on first use.
	UndoDir string
	// UndoBytes is the disk that the history may take; 0 turns undo off.
	UndoBytes int64
	// LegacyEncoding is the WHATWG label assumed for text that has no BOM and is not UTF-8. The default is windows-1252.
	LegacyEncoding string
}

// Engine is safe for concurrent use, also beside other processes with the same UndoDir.
type Engine struct {
	store  *undo.Store
	legacy string
	seen   *seenFiles
	dir    string

	client string
	view   *confine.View // nil for the whole file system
}

// New touches no file.
func New(options Options) *Engine {
	return &Engine{
		store: undo.NewStore(options.UndoDir, options.UndoBytes), legacy: options.LegacyEncoding,
		seen: &seenFiles{files: map[seenKey]seenVersion{}}, dir: options.UndoDir,
	}
}

// For returns the engine as one client uses it. Its changes carry that name. With a view, it reaches only what the
// view does, and sees and undoes only the client's own changes.
func (e *Engine) For(name string, view *confine.View) *Engine {
	scoped := *e
	scoped.client, scoped.view = name, view
	return &scoped
}

// TrashSize is the disk that the trash takes, on all file systems. It reads the whole trash, or until ctx ends.
func (e *Engine) TrashSize(ctx context.Context) (int64, error) {
	return tree.Size(ctx, e.dir+"/trash", math.MaxInt64)
}

// Sweep removes the temporary files of processes that were killed. Call it at start-up; it is safe beside running
// operations, and costs one listing of an empty folder unless there was a kill.
func (e *Engine) Sweep() { e.store.Sweep() }

// Result is what every change reports.
type Result struct {
	Path     string // what was written, made or deleted, as the caller spelled it
	ChangeID string // empty where the change cannot be undone
	Note     string // why it cannot although undo is on, or what was left out
}

// The kinds of change.
const (
	opWrite  = "write"
	opAppend = "append"
	opEdit   = "edit"
	opCopy   = "copy"
	opMove   = "move"
	opDelete = "delete"
	opUndo   = "undo"
)

// An operation is one change in progress, with all that must be released or taken back when it ends.
type operation struct {
	ctx   context.Context
	store *undo.Store
	work  *undo.Work
	locks *lock.Holder

	kind      string // empty where nothing is to be recorded
	from      string // a move's source
	made, dir string // the topmost and the deepest folder that were made for it
	record    *undo.Record
	editing   bool // the new content was made from the old
	partial   bool // it failed half-way, so the record is worth keeping
	note      string
}

func (e *Engine) start(ctx context.Context, kind string) *operation {
	if e.store.Budget() == 0 {
		kind = ""
	}
	return &operation{ctx: ctx, store: e.store, work: e.store.Work(), locks: e.store.Locks.Holder(), kind: kind}
}

// end releases everything and reports on path. It must follow start, with the operation's outcome.
func (o *operation) end(path string, err error) (Result, error) {
	result := Result{Path: path, Note: o.note}
	switch {
	case o.record == nil:
	case err != nil && !o.partial && (!o.record.Kept || tree.Sum(string(o.record.Path)) == o.record.Before):
		o.forget()
	default:
		result.ChangeID = o.record.ID
	}
	o.release()
	if err == nil {
		return result, nil
	}
	prune(o.dir, o.made)
	if result.ChangeID != "" {
		err = because(err, "%s; what was done so far is change %s, which a forced undo takes back", cause(err), result.ChangeID)
	}
	return Result{}, err
}

// release may be called twice, so that it can also be deferred: a panic must not leave a path locked.
func (o *operation) release() {
	if o.work == nil {
		return
	}
	if o.record != nil {
		o.record.Close()
	}
	o.locks.Release()
	o.work.Close()
	o.work = nil
}

// begin records c, which the caller is about to make. With c.Kept it reserves room for what is at c.Path now.
func (o *operation) begin(c undo.Change) (err error) {
	if c.Kept {
		budget := o.store.Budget()
		if c.Bytes, err = tree.Size(o.ctx, string(c.Path), budget); err != nil {
			return err
		}
		if c.Bytes > budget {
			return because(ErrCannotKeep, "it is too large to keep for undo, which has %s", sizeText(budget))
		}
		c.Before = tree.Sum(string(c.Path))
	}
	c.Op, c.From, c.Made = o.kind, undo.Path(o.from), undo.Path(o.made)
	if o.record, err = o.work.Begin(c); err != nil {
		return cannotKeep(err)
	}
	if c.Kept && !c.Unsynced {
		o.record.Sync()
	}
	return nil
}

// keepCopy copies what is at the record's path into the store.
func (o *operation) keepCopy() error {
	path, kept := string(o.record.Path), o.record.KeptPath()
	copier := tree.Copier{Sync: !o.record.Unsynced, Owner: true}
	if o.record.Unsynced {
		return cannotKeep(copier.Copy(o.ctx, path, kept))
	}
	temp := o.work.Scratch()
	if err := copier.Copy(o.ctx, path, temp); err != nil {
		return cannotKeep(err)
	}
	return cannotKeep(placeSynced(temp, kept))
}

// goOnWithout lets a change go ahead that cannot be recorded, and says so. Only a cancelled one stops.
func (o *operation) goOnWithout(err error) error {
	if err == nil {
		return nil
	}
	o.forget()
	if !errors.Is(err, ErrCannotKeep) {
		return err
	}
	o.kind = ""
	o.addNote("this cannot be undone: " + cause(err))
	return nil
}

func (o *operation) forget() {
	if o.record != nil {
		o.record.Drop()
		o.record = nil
	}
}

// recordOutcome stores the fingerprint that could not be known before the change was made.
func (o *operation) recordOutcome() {
	if o.record == nil {
		return
	}
	if after := tree.Sum(string(o.record.Path)); after != o.record.After {
		o.record.After = after
		_ = o.record.Save() // Without it an undo asks for force.
	}
}

func (o *operation) addNote(note string) {
	if o.note != "" {
		o.note += "; "
	}
	o.note += note
}

// lockFile locks the resolved path and looks at the file there, if any. It refuses one that cannot be written.
func (o *operation) lockFile(path string) (fs.FileInfo, error) {
	if err := o.locks.Lock(o.ctx, path); err != nil {
		return nil, err
	}
	info, err := writable(path)
	if err != nil || info == nil || !hardLinked(info) {
		return info, err
	}
	// Its other names must wait too. This lock is always the last one taken.
	if err := o.locks.Lock(o.ctx, fmt.Sprint("inode ", tree.Stat(info).Dev, tree.Stat(info).Ino)); err != nil {
		return nil, err
	}
	return writable(path)
}

// makeParents makes the folders that path lacks. They go again if the operation fails or is undone.
func (o *operation) makeParents(path string) error {
	made, err := makeDirs(filepath.Dir(path))
	if made != "" {
		o.made, o.dir = made, filepath.Dir(path)
	}
	return err
}
