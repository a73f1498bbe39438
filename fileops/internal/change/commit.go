package change

import (
	"fmt"
	"slices"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/fileops/undo"
)

// Commit makes all the steps or none, and returns the id that undoes them, if one does. The paths must be locked.
func (p *Plan) Commit() (id string, err error) {
	if len(p.steps) == 0 {
		p.closeBooks() // A forced undo may find nothing left to do.
		return "", nil
	}
	if p.store.Budget() == 0 {
		p.Keeping = KeepNothing
	}
	for _, s := range p.steps {
		p.complete(s)
	}
	first := p.steps[0]
	p.Failed, p.header.Steps = first.path.Path, len(p.steps)
	if p.header.Path == "" {
		p.header.Path, p.header.From, p.header.Count = undo.Path(first.path.Path), undo.Path(first.from.Path), len(p.steps)
	}
	if err := p.keep(); err != nil {
		return "", err
	}
	for i, s := range p.steps {
		p.Failed = s.path.Path
		err := p.ctx.Err()
		if err == nil {
			s.begun = true
			err = p.apply(s)
		}
		if err != nil {
			return "", p.abandon(p.steps[:i+1], err)
		}
	}
	p.work.NoteDone()
	p.made = nil
	return p.finish()
}

// abandon takes back the steps that were made before one failed with err.
func (p *Plan) abandon(tried []*Step, err error) error {
	stuck := p.revertAll(tried)
	if stuck == nil {
		return err
	}
	p.made = nil
	text := fmt.Sprintf("%s; and %s could not be put back as it was", fault.Cause(err), stuck.path.Path)
	if p.id() != "" {
		text += fmt.Sprintf(": that is change %s, which a forced undo takes back", p.id())
	}
	return fault.New(text, err)
}

func (p *Plan) id() string {
	if p.record == nil || p.record.Transient {
		return ""
	}
	return p.record.ID
}

// finish does what cannot be taken back, now that every step has been made.
func (p *Plan) finish() (id string, err error) {
	id = p.id()
	// A copy must be on its disk, with its name, before its original goes.
	synced := map[disk.Place]bool{}
	for _, s := range p.steps {
		if s.staged && (!s.aside.IsZero() || p.undoes != nil) && !synced[s.path.Dir()] {
			synced[s.path.Dir()] = true
			s.path.Dir().SyncDir()
		}
	}
	for _, s := range p.steps {
		if p.Keeping == leaveInSight && !s.kept.IsZero() {
			p.Note("what was there is left as " + s.kept.Path)
		}
		failed := removeAside(s)
		if failed != nil && err == nil {
			p.Failed, err = s.path.Path, failed
		}
	}
	p.closeBooks()
	p.noteDropped(p.work.Trim())
	if err != nil && id != "" {
		err = fault.Because(err, "%s; this is change %s, which a forced undo takes back", fault.Cause(err), id)
	}
	return id, err
}

// closeBooks retires the records that a complete change makes useless.
func (p *Plan) closeBooks() {
	if p.undoes != nil {
		steps, _ := p.store.Steps(p.undoes.Change)
		for _, step := range slices.Backward(steps) {
			disk.Place{View: p.view, Path: string(step.Path)}.Dir().Prune(string(step.Made))
		}
		p.undoes.Undone()
	}
	if p.record != nil && p.record.Transient {
		p.record.Drop()
	}
}

// removeAside removes an original for good. What cannot be removed gets its name back.
func removeAside(s *Step) error {
	if s.aside.IsZero() {
		return nil
	}
	err := s.aside.Remove()
	if err == nil {
		return nil
	}
	_ = disk.RenameNew(s.aside, s.original())
	err = disk.Explain(s.aside.Path, err)
	if s.Do == undo.Remove {
		return fault.Because(err, "%s; the rest was removed", fault.Cause(err))
	}
	return fault.Because(err, "it was copied whole, but the original could not be removed: %s", fault.Cause(err))
}

// original is the place that the step empties.
func (s *Step) original() disk.Place {
	if s.Do == undo.Remove {
		return s.path
	}
	return s.from
}

func (p *Plan) noteDropped(dropped []undo.Change) {
	dropped = slices.DeleteFunc(dropped, func(c undo.Change) bool { return time.Since(c.Time) > time.Hour })
	switch {
	case len(dropped) == 1:
		p.Note("the undo history is full, so this pushed out a change of the last hour, which can no longer be undone")
	case len(dropped) > 1:
		p.Note(fmt.Sprintf("the undo history is full, so this pushed out %d changes of the last hour, which can no longer be undone",
			len(dropped)))
	}
}
