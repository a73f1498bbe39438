package fileops

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/fileops/internal/disk"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/history"
)

// find picks the changes that the options name.
func (e *Engine) find(ctx context.Context, p *change.Plan, options UndoOptions) (request change.Request, err error) {
	var wanted pathInHistory
	if options.Path != "" {
		if wanted.entry, err = e.entries().entry(options.Path, confine.Read); err != nil {
			return request, err
		}
		wanted.target, _ = e.resolve(options.Path) // A link that leads nowhere that the client may go has only its own changes.
	}
	ids := strings.Fields(options.ChangeID)
	switch {
	case len(ids) > 0 && !options.Since.IsZero():
		return request, because(fs.ErrInvalid, "give one change or a point to go back to, not both")
	case !options.Since.IsZero():
		return e.since(p, options.Since, wanted)
	case len(ids) == 0:
		id, err := e.latest(ctx, wanted)
		if ids = append(ids, id); err != nil {
			return request, err
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Compare(history.Number(b), history.Number(a)) })
	for _, id := range slices.Compact(ids) {
		r, err := e.store.Read(id)
		switch {
		case r.ID == "":
			return change.Request{}, err
		case r.Transient || !e.maySee(r.Change):
			return change.Request{}, history.ErrUnknown
		case options.Path != "" && !slices.ContainsFunc(r.Steps, wanted.covers):
			err = because(fs.ErrInvalid, "it is not a change to %s; give the id or the path, not both", options.Path)
		case !e.mayTakeBack(r):
			err = confine.ErrOutside
		default:
			err = nil // One that has been undone has no steps left to take back.
		}
		if request.Records = append(request.Records, r); err != nil {
			return request, err
		}
	}
	return request, nil
}

func (e *Engine) mayTakeBack(r history.Record) bool {
	return e.view == nil || !slices.ContainsFunc(r.Steps, func(step history.Step) bool { return !e.mayReach(step.Path, step.From) })
}

func (e *Engine) since(p *change.Plan, since history.Since, wanted pathInHistory) (request change.Request, err error) {
	if since.ID != "" {
		if first, err := e.store.Get(since.ID); first.ID == "" {
			return request, err
		} else if !e.maySee(first.Change) {
			return request, history.ErrUnknown
		}
	}
	if !wanted.entry.IsZero() {
		request.Wants = wanted.covers
	}
	records, incomplete := e.store.Since(since, func(r history.Record) bool { return e.maySee(r.Change) && e.mayTakeBack(r) })
	request.Records = records
	if i := slices.IndexFunc(records, func(r history.Record) bool { return wanted.above(r) != "" }); i >= 0 {
		p.Note(wanted.above(records[i]))
	}
	if incomplete {
		p.Note("some changes of that time have been dropped or damaged, and stay as they are")
	}
	return request, nil
}

// latest passes over undos, so that asking again goes further back in time.
func (e *Engine) latest(ctx context.Context, wanted pathInHistory) (id string, err error) {
	if wanted.entry.IsZero() {
		return "", because(ErrNoChange, "no change is named")
	}
	var hint string
	for c := range e.store.Newest("") {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		if c.Undone || !e.maySee(c.Change) {
			continue
		}
		r, err := e.store.Read(c.ID)
		on := err == nil && slices.ContainsFunc(r.Steps, func(s history.Step) bool { return !s.Undone && wanted.covers(s) })
		switch {
		case on && c.Op != opUndo:
			return c.ID, nil
		case hint != "":
		case on:
			hint = fmt.Sprintf(", but undoing change %s redoes what was last undone", c.ID)
		case wanted.above(r) != "":
			hint = ", but " + wanted.above(r)
		}
	}
	if hint == "" && e.store.HasDropped() {
		hint = ", though the oldest changes have been dropped"
	}
	return "", because(ErrNoChange, "no change to it is on record%s", hint)
}

// pathInHistory is a path that changes are looked up by: the entry itself, and what it may link to.
type pathInHistory struct{ entry, target disk.Path }

// covers reports whether a step happened at or below the path, or moved something from there.
func (w pathInHistory) covers(step history.Step) bool {
	// To delete or move a link's target is no change to the link, but it is one to a linked folder.
	throughLink := holds(w.target, step.Path) && (step.Do != history.Remove && step.From == "" || len(step.Path) > len(w.target.Abs))
	return throughLink || holds(w.entry, step.Path) || holds(w.entry, step.From) ||
		len(step.From) > len(w.target.Abs) && holds(w.target, step.From)
}

// above names the change r if it brought or took away a folder that the path lies in. An undo by path leaves such a step alone.
func (w pathInHistory) above(r history.Record) string {
	inside := func(dir history.Path) bool {
		return dir != "" && len(dir) < len(w.entry.Abs) && confine.Within(w.entry.Abs, string(dir))
	}
	for _, s := range r.Steps {
		if !s.Undone && (s.Do == history.Put || s.Do == history.Remove) && (inside(s.Path) || inside(s.From)) {
			return fmt.Sprintf("change %s is the %s of the folder %s", r.ID, r.Op, cmp.Or(s.From, s.Path))
		}
	}
	return ""
}

// holds reports whether path is a spelling of dir, or of something below it.
func holds(dir disk.Path, path history.Path) bool {
	n := len(strings.TrimSuffix(dir.Abs, "/"))
	if dir.IsZero() || len(path) < n || len(path) > n && path[n] != '/' || path == "" {
		return false
	}
	top := string(path[:n])
	return n == 0 || top == dir.Abs ||
		strings.EqualFold(top, dir.Abs) && (dir.Is(top) || !dir.Exists() && disk.At(history.Existing(top)).IgnoresCase())
}
