package fileops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"termux-mcp/fileops/undo"
)

// Change is an entry of the undo history.
type Change struct {
	ID   string
	Op   string // write, append, edit, copy, move, delete, or undo for what a forced undo replaced
	Path string // resolved
	From string // where a move took it from
	Time time.Time
}

// UndoOptions name a change by its id, or else as the latest on a path.
type UndoOptions struct {
	ChangeID, Path string
	// Force goes ahead where the file has changed since, and keeps what it replaces as a change of its own.
	Force bool
}

// UndoResult reports an undo. Its Path is where the old state is back, and its ChangeID holds what Force replaced.
type UndoResult struct {
	Result
	Undone  Change
	Action  string // "restored", "removed" or "moved back"; empty with Already
	Already bool   // the change had been undone before, and nothing was done
}

func summary(c undo.Change) Change {
	return Change{ID: c.ID, Op: c.Op, Path: string(c.Path), From: string(c.From), Time: c.Time}
}

// Changes returns up to limit changes that can be undone, the newest first, and whether there are more.
func (e *Engine) Changes(limit int) (changes []Change, more bool, err error) {
	if e.store.Budget() == 0 {
		return nil, false, ErrUndoOff
	}
	for c := range e.store.Newest() {
		if len(changes) == limit {
			return changes, true, nil
		}
		changes = append(changes, summary(c))
	}
	return changes, false, nil
}

// Undo takes one change back.
func (e *Engine) Undo(ctx context.Context, options UndoOptions) (UndoResult, error) {
	if e.store.Budget() == 0 {
		return UndoResult{}, ErrUndoOff
	}
	c, err := e.find(ctx, options)
	var result UndoResult
	if err == nil {
		o := e.start(ctx, opUndo)
		defer o.release()
		result.Action, err = o.undo(c, options.Force)
		result.Result, err = o.end(string(cmp.Or(c.From, c.Path)), err)
	}
	result.Undone = summary(c)
	switch {
	case err == nil:
		return result, nil
	case errors.Is(err, undo.ErrUndone):
		return UndoResult{Result: Result{Path: string(cmp.Or(c.From, c.Path))}, Undone: summary(c), Already: true}, nil
	case errors.Is(err, undo.ErrUnknown):
		err = &plainError{cause(err), []error{ErrNoChange}}
	}
	if c.ID == "" {
		return UndoResult{}, because(err, "cannot undo %s: %s", cmp.Or(options.ChangeID, options.Path), cause(err))
	}
	return UndoResult{}, failAs(fmt.Sprintf("undo change %s (%s of %s)", c.ID, c.Op, c.Path), string(c.Path), err)
}

func (e *Engine) find(ctx context.Context, options UndoOptions) (undo.Change, error) {
	var entry, target string
	if options.Path != "" {
		var err error
		if entry, err = resolveEntry(options.Path); err != nil {
			return undo.Change{}, err
		}
		target, _ = resolve(options.Path)
	}
	is := func(recorded undo.Path, path string) bool {
		return strings.EqualFold(string(recorded), path) && spellLike(path, string(recorded)) == string(recorded)
	}
	on := func(c undo.Change) bool {
		return is(c.Path, entry) || is(c.From, entry) || is(c.Path, target) && c.Op != opDelete && c.Op != opMove
	}
	if options.ChangeID != "" {
		c, err := e.store.Get(strings.TrimSpace(options.ChangeID))
		if err == nil && entry != "" && !on(c) {
			err = because(fs.ErrInvalid, "it is not a change to %s; give the id or the path, not both", options.Path)
		}
		return c, err
	}
	err := because(ErrNoChange, "no change to it is on record")
	hinted := false
	for c := range e.store.Newest() {
		if entry != "" && on(c) {
			return c, nil
		}
		if !hinted && (within(entry, string(c.Path)) || c.From != "" && within(entry, string(c.From))) {
			hinted, err = true, because(err, "%v, but change %s is the %s of the folder %s", err, c.ID, c.Op, cmp.Or(c.From, c.Path))
		}
		if ctx.Err() != nil {
			return undo.Change{}, ctx.Err()
		}
	}
	return undo.Change{}, err
}
