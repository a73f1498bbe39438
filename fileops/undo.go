package fileops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/base/remarks"
	"termux-mcp/internal/history"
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

// UndoOptions name a change by its id, or else as the latest at or below a path that is not itself an undo.
type UndoOptions struct {
	ChangeID, Path string // several ids, separated by spaces, are taken back as one
	// Since names every change from that point on instead, and Path then keeps to what happened at or below it.
	Since history.Since
	// Force goes ahead where a path has changed since, and passes over what cannot come back. What is there is kept, as
	// in every undo.
	Force bool
	// DryRun only reports the Effects.
	DryRun bool
}

// UndoResult reports an undo. Its Path is where the old state is back, and undoing its ChangeID redoes the change.
type UndoResult struct {
	Result
	Undone  Change // of several, the oldest
	Action  string // "restored", "removed", "moved back" or "none"; empty with Already
	Already bool   // the change had been undone before, or nothing has changed since that point; nothing was done
	Effects *history.Effects
}

func summary(c history.Change) Change {
	return Change{ID: c.ID, Op: c.Op, Path: string(c.Path), From: string(c.From), Count: max(c.Count, 1), Client: c.Client, Time: c.Time}
}

// Changes returns up to limit changes that can be undone, the newest first, and whether there are more.
func (e *Engine) Changes(limit int) (changes []Change, more bool, err error) {
	return e.ChangesFrom(0, limit)
}

// ChangesFrom is Changes without the newest offset changes.
func (e *Engine) ChangesFrom(offset, limit int) (changes []Change, more bool, err error) {
	if e.store.Bytes == 0 {
		return nil, false, ErrUndoOff
	}
	for c := range e.store.Newest("") {
		switch {
		case c.Undone || !e.maySee(c.Change):
		case offset > 0:
			offset--
		case len(changes) == limit:
			return changes, true, nil
		default:
			changes = append(changes, summary(c.Change))
		}
	}
	return changes, false, nil
}

// maySee keeps a client with a view to its own changes. The paths are checked too, as a token's name can be reused.
func (e *Engine) maySee(c history.Change) bool {
	return e.view == nil || c.Client == e.client && e.mayReach(c.Path, c.From)
}

func (e *Engine) mayReach(paths ...history.Path) bool {
	return !slices.ContainsFunc(paths, func(path history.Path) bool { return path != "" && e.view.Check(string(path), confine.Read) != nil })
}

// Undo takes changes back, all their paths or none. That is a change too, which keeps what it replaces or removes.
func (e *Engine) Undo(ctx context.Context, options UndoOptions) (UndoResult, error) {
	if e.store.Bytes == 0 {
		return UndoResult{}, ErrUndoOff
	}
	change.Recover(e.store) // Another process may have been killed in this very change.
	// Some obstacles show only when the disk refuses a step. A forced undo then starts again without that step.
	refused := map[history.Ref]error{}
	for {
		p := e.plan(ctx, opUndo)
		result, err := e.undo(ctx, p, options, refused)
		p.Close()
		if p.Refused != (history.Ref{}) && options.Force && len(refused) < maxRefused {
			refused[p.Refused] = err
			continue
		}
		return e.reportUndo(ctx, p, options, result, err)
	}
}

// maxRefused is how often a forced undo starts again.
const maxRefused = 20

func (e *Engine) reportUndo(ctx context.Context, p *change.Plan, options UndoOptions, result UndoResult, err error) (UndoResult, error) {
	c := result.Undone
	switch {
	case err == nil:
		return result, nil
	case p.Refused != (history.Ref{}) && !options.Force && result.Effects.Paths() > 1:
		err = because(err, "%s; a forced undo takes back the rest", cause(err))
	case errors.Is(err, history.ErrUndone) && len(p.Notes) > 0: // It would be untrue that nothing differs from then.
		err, c = because(ErrNoChange, "nothing on record can be taken back; %s", remarks.Join(p.Notes...)), Change{}
	case errors.Is(err, history.ErrUndone):
		result.Already, result.Effects = true, &history.Effects{}
		return result, nil
	case errors.Is(err, history.ErrUnknown):
		err = fault.New(cause(err), ErrNoChange)
	}
	failed, action := cmp.Or(p.Failed, c.Path), fmt.Sprintf("undo change %s (%s of %s)", c.ID, c.Op, c.Path)
	switch {
	case c.ID == "":
		return UndoResult{}, because(err, "cannot undo %s: %s", cmp.Or(options.ChangeID, options.Since.ID, options.Path, "that"), cause(err))
	case !options.Since.IsZero():
		action = fmt.Sprintf("undo the changes since %s at %s", c.ID, failed)
	case c.Count > 1 || failed != c.Path:
		action = fmt.Sprintf("undo change %s (%s of %s) at %s", c.ID, c.Op, pathOrCount(c), failed)
	case c.From != "":
		action = fmt.Sprintf("undo change %s (%s of %s to %s)", c.ID, c.Op, c.From, c.Path)
	}
	return UndoResult{}, failAs(action, failed, e.withTrashSize(ctx, err))
}

func pathOrCount(c Change) string {
	if c.Count > 1 {
		return fmt.Sprint(c.Count, " paths")
	}
	return cmp.Or(c.From, c.Path)
}

func (e *Engine) undo(ctx context.Context, p *change.Plan, options UndoOptions, refused map[history.Ref]error) (result UndoResult, err error) {
	if !options.DryRun {
		if err := p.LockAll(); err != nil {
			return result, err
		}
	}
	request, err := e.find(ctx, p, options)
	if len(request.Records) > 0 {
		result.Undone = summary(request.Records[len(request.Records)-1].Change)
		result.Path = cmp.Or(result.Undone.From, result.Undone.Path)
	}
	if err != nil {
		return result, err
	}
	if options.Since.IsZero() && result.Undone.Op == opUndo {
		p.SetOp(opRedo)
	}
	request.View, request.Force, request.Refused = e.view, options.Force, refused
	effects, err := p.Undo(request)
	if !options.Since.IsZero() {
		oldest, _ := e.store.Get(p.Undoes())
		result.Path, result.Undone = effects.First(), summary(oldest.Change)
	}
	result.Effects, result.Action = &effects, action(effects)
	switch {
	case err == nil && !options.Since.IsZero() && effects.Paths() == 0 && effects.Lost.Count == 0:
		return result, history.ErrUndone
	case options.DryRun && (err == nil || effects.Changed.Count+effects.Lost.Count > 0):
		result.Note = remarks.Join(p.Notes...)
		return result, nil
	case err != nil:
		return result, err
	}
	result.Result, err = e.commit(p, result.Path)
	if err == nil && p.Trashed() && effects.Removed.Count+effects.Changed.Count > 0 {
		result.addNote("what this removed is in the trash")
	}
	return result, err
}

func action(effects history.Effects) string {
	switch {
	case effects.MovedBack.Count > 0:
		return "moved back"
	case effects.Restored.Count > 0:
		return "restored"
	case effects.Removed.Count > 0:
		return "removed"
	}
	return "none"
}
