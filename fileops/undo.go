package fileops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/confine"
)

// Change is an entry of the undo history.
type Change struct {
	ID     string
	Op     string // write, append, edit, copy, move, delete, undo or redo
	Path   string // resolved; the first, where there are several
	From   string // where a move took it from
	Count  int    // how many paths it changed
	Client string // empty for the owner's own token
	Time   time.Time
}

// UndoOptions name a change by its id, or else as the latest on a path that is not itself an undo.
type UndoOptions struct {
	ChangeID, Path string
	// Force goes ahead where a path has changed since. What is there is kept, as in every undo.
	Force bool
}

// UndoResult reports an undo. Its Path is where the old state is back, and undoing its ChangeID redoes the change.
type UndoResult struct {
	Result
	Undone  Change
	Action  string // "restored", "removed" or "moved back"; empty with Already
	Already bool   // the change had been undone before, and nothing was done
}

func summary(c undo.Change) Change {
	return Change{ID: c.ID, Op: c.Op, Path: string(c.Path), From: string(c.From), Count: max(c.Count, 1), Client: c.Client, Time: c.Time}
}

// Changes returns up to limit changes that can be undone, the newest first, and whether there are more.
func (e *Engine) Changes(limit int) (changes []Change, more bool, err error) {
	return e.ChangesFrom(0, limit)
}

// ChangesFrom is Changes without the newest offset changes.
func (e *Engine) ChangesFrom(offset, limit int) (changes []Change, more bool, err error) {
	if e.store.Budget() == 0 {
		return nil, false, ErrUndoOff
	}
	for c := range e.store.Newest() {
		switch {
		case !e.maySee(c):
		case offset > 0:
			offset--
		case len(changes) == limit:
			return changes, true, nil
		default:
			changes = append(changes, summary(c))
		}
	}
	return changes, false, nil
}

// maySee keeps a client with a view to its own changes. A name can be given out again, with other folders.
func (e *Engine) maySee(c undo.Change) bool {
	return e.view == nil || c.Client == e.client && e.mayReach(c.Path, c.From)
}

func (e *Engine) mayReach(paths ...undo.Path) bool {
	return !slices.ContainsFunc(paths, func(path undo.Path) bool { return path != "" && e.view.Check(string(path), confine.Read) != nil })
}

// Undo takes one change back, with all its paths. That is a change too, which keeps what it replaces or removes.
func (e *Engine) Undo(ctx context.Context, options UndoOptions) (UndoResult, error) {
	if e.store.Budget() == 0 {
		return UndoResult{}, ErrUndoOff
	}
	change.Recover(e.store) // Another process may have been killed in this very change.
	c, err := e.find(ctx, options)
	result := UndoResult{Result: Result{Path: string(cmp.Or(c.From, c.Path))}, Undone: summary(c)}
	failed := string(c.Path)
	if err == nil {
		failed, err = e.undo(ctx, c, options.Force, &result)
	}
	switch {
	case err == nil:
		return result, nil
	case errors.Is(err, undo.ErrUndone):
		result.Already = true
		return result, nil
	case errors.Is(err, undo.ErrUnknown):
		err = fault.New(cause(err), ErrNoChange)
	}
	if c.ID == "" {
		return UndoResult{}, because(err, "cannot undo %s: %s", cmp.Or(options.ChangeID, options.Path), cause(err))
	}
	action := fmt.Sprintf("undo change %s (%s of %s)", c.ID, c.Op, c.Path)
	if c.From != "" {
		action = fmt.Sprintf("undo change %s (%s of %s to %s)", c.ID, c.Op, c.From, c.Path)
	}
	if c.Count > 1 {
		action = fmt.Sprintf("undo change %s (%s of %d paths) at %s", c.ID, c.Op, c.Count, failed)
	}
	return UndoResult{}, failAs(action, failed, e.withTrashSize(ctx, err))
}

// undo fills in result. With an error it names the path at fault.
func (e *Engine) undo(ctx context.Context, c undo.Change, force bool, result *UndoResult) (failed string, err error) {
	steps, err := e.store.Steps(c)
	if err != nil {
		return string(c.Path), err
	}
	if slices.ContainsFunc(steps, func(step undo.Step) bool { return !e.mayReach(step.Path, step.From) }) {
		return string(c.Path), confine.ErrOutside
	}
	op := opUndo
	if c.Op == opUndo {
		op = opRedo
	}
	p := e.plan(ctx, op)
	defer p.Close()
	action, err := p.Undo(c, steps, e.view, force)
	if err != nil {
		return cmp.Or(p.Failed, string(c.Path)), err
	}
	result.Result, err = e.commit(p, result.Path)
	result.Action = action
	return cmp.Or(p.Failed, string(c.Path)), err
}

func (e *Engine) find(ctx context.Context, options UndoOptions) (undo.Change, error) {
	var wanted pathInHistory
	if options.Path != "" {
		entry, err := e.entries().entry(options.Path, confine.Read)
		if err != nil {
			return undo.Change{}, err
		}
		target, _ := e.resolve(options.Path) // A link that leads nowhere that the client may go has only its own changes.
		wanted = pathInHistory{e.store, entry, target}
	}
	if options.ChangeID == "" {
		return e.latest(ctx, wanted)
	}
	c, err := e.store.Get(strings.TrimSpace(options.ChangeID))
	if c.Transient || c.ID != "" && !e.maySee(c) {
		return undo.Change{}, undo.ErrUnknown
	}
	if err == nil && options.Path != "" && !wanted.in(c) {
		err = because(fs.ErrInvalid, "it is not a change to %s; give the id or the path, not both", options.Path)
	}
	return c, err
}

// latest passes over undos, so that asking again goes further back in time.
func (e *Engine) latest(ctx context.Context, wanted pathInHistory) (undo.Change, error) {
	if wanted.entry.IsZero() {
		return undo.Change{}, because(ErrNoChange, "no change is named")
	}
	var hint string
	for c := range e.store.Newest() {
		if ctx.Err() != nil {
			return undo.Change{}, ctx.Err()
		}
		if !e.maySee(c) {
			continue
		}
		switch on := wanted.in(c); {
		case on && c.Op != opUndo:
			return c, nil
		case hint != "":
		case on:
			hint = fmt.Sprintf(", but undoing change %s redoes what was last undone", c.ID)
		case confine.Within(wanted.entry.Path, string(c.Path)) || c.From != "" && confine.Within(wanted.entry.Path, string(c.From)):
			hint = fmt.Sprintf(", but change %s is the %s of the folder %s", c.ID, c.Op, cmp.Or(c.From, c.Path))
		}
	}
	if hint == "" && e.store.HasDropped() {
		hint = ", though the oldest changes have been dropped"
	}
	return undo.Change{}, because(ErrNoChange, "no change to it is on record%s", hint)
}

// pathInHistory is a path that changes are looked up by: the entry itself, and the file that it may link to.
type pathInHistory struct {
	store         *undo.Store
	entry, target disk.Place
}

func (w pathInHistory) in(c undo.Change) bool {
	on := func(step undo.Step) bool {
		throughLink := c.Op != opDelete && c.Op != opMove && !w.target.IsZero() && w.target.Is(string(step.Path))
		return throughLink || w.entry.Is(string(step.Path)) || w.entry.Is(string(step.From))
	}
	if c.Count <= 1 {
		return on(undo.Step{Path: c.Path, From: c.From})
	}
	steps, _ := w.store.Steps(c) // One that is damaged cannot be undone anyway.
	return slices.ContainsFunc(steps, on)
}
