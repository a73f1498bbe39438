package change

import (
	"fmt"
	"slices"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/history"
)

// Commit makes all the steps or none, and returns the id that undoes them, if one does. The paths must be locked.
// When it returns, the change and its journal are on their disks.
func (p *Plan) Commit() (id string, err error) {
	if len(p.steps) == 0 {
		p.markUndone() // An undo may find nothing left to do.
		return "", nil
	}
	if p.store.Bytes == 0 {
		p.Keeping = KeepNothing
	}
	for _, s := range p.steps {
		if p.undone == nil {
			p.complete(s)
		}
	}
	first := p.steps[0]
	p.Failed, p.header.Steps = first.path.Abs, len(p.steps)
	if p.header.Path == "" {
		p.header.Path, p.header.From, p.header.Count = history.Path(first.path.Abs), history.Path(first.from.Abs), len(p.steps)
	}
	if err := p.keep(); err != nil {
		return "", p.abandon(nil, err)
	}
	var notes []string
	if !p.atomic() {
		notes = p.work.Paths()
	}
	if err := p.flushJournal(notes...); err != nil {
		return "", p.abandon(nil, err)
	}
	for i, s := range p.steps {
		p.Failed = s.path.Abs
		err := p.ctx.Err()
		if err == nil {
			s.begun = true
			err = p.apply(s)
		}
		if err != nil {
			return "", p.abandon(p.steps[:i+1], err)
		}
	}
	return p.finish()
}

// atomic reports whether the plan is one step that leaves nothing to be removed afterwards. A power cut cannot leave that
// half made, which saves it a round of flushes.
func (p *Plan) atomic() bool {
	return len(p.steps) == 1 && p.steps[0].aside.IsZero() && !p.steps[0].InPlace && p.undone == nil
}

// abandon takes back the steps that were made before one failed with err.
func (p *Plan) abandon(tried []*Step, err error) error {
	refused := len(tried) > 0 && p.ctx.Err() == nil
	stuck := p.revertAll(tried)
	if stuck == nil {
		if refused {
			p.Refused = tried[len(tried)-1].Back
		}
		return err
	}
	p.made = nil
	text := fmt.Sprintf("%s; and %s could not be put back as it was", fault.Cause(err), stuck.path.Abs)
	if p.id() != "" {
		text += fmt.Sprintf(": that is change %s, which a forced undo takes back", p.id())
	}
	return fault.New(text, err)
}

func (p *Plan) id() string {
	if p.journal == nil || p.journal.Transient {
		return ""
	}
	return p.journal.ID
}

// finish flushes the steps, and then does what cannot be taken back.
func (p *Plan) finish() (id string, err error) {
	paths := p.touched()
	if !p.atomic() { // Neither may the note overtake the steps, nor an original go before its copy is safe.
		p.noteUnflushed(p.flush())
	}
	p.noteUnflushed(p.flush(p.work.Done(p.atomic())...))
	for _, s := range p.steps {
		if p.Keeping == leaveInSight && !s.kept.IsZero() {
			p.Note("what was there is left as " + s.kept.Abs)
		}
		if failed := p.removeOriginal(s); failed != nil && err == nil {
			p.Failed, err = s.path.Abs, failed
		}
	}
	p.noteUnflushed(p.flush())
	p.markUndone()
	switch id = p.id(); {
	case id == "" && p.journal != nil:
		p.journal.Drop()
	case id != "" && p.Batch != nil:
		id = p.Batch.Join(p.journal, p.saved())
	case id != "":
		_ = p.journal.Close() // Only a command's can fail.
	}
	p.locks.Release()
	p.store.Announce(paths)
	if id != "" && p.undone == nil { // An undo frees about as much as it keeps, and must not cost the owner an older change.
		p.noteDropped(p.store.Trim())
	}
	if err != nil && id != "" {
		err = fault.Because(err, "%s; this is change %s, which a forced undo takes back", fault.Cause(err), id)
	}
	return id, err
}

// touched returns the old and new paths, and has the next flush cover all that the steps have changed.
func (p *Plan) touched() (paths []string) {
	dirs := map[string]bool{}
	for _, s := range p.steps {
		for _, path := range []disk.Path{s.path, s.from, s.kept} {
			if !path.IsZero() {
				dirs[path.Dir().Abs] = true
			}
		}
		if paths = append(paths, s.path.Abs); !s.from.IsZero() {
			paths = append(paths, s.from.Abs)
		}
		if s.rewrites() || s.Do == history.Append || s.Do == history.Touch {
			p.unsynced = append(p.unsynced, s.path.Abs)
			if p.journal != nil { // It has the step's last fingerprint.
				dirs[p.journal.File()] = true
			}
		}
	}
	for _, dir := range p.made {
		dirs[dir.Dir().Abs] = true
	}
	for dir := range dirs {
		p.unsynced = append(p.unsynced, dir)
	}
	p.made = nil
	return paths
}

func (p *Plan) noteUnflushed(err error) {
	if err != nil {
		p.Note("the disk could not flush this change, so a power cut may lose it: " + fault.Cause(err))
	}
}

func (p *Plan) markUndone() {
	if p.undone != nil {
		p.store.Warn("a change could not be marked as undone", p.store.MarkUndone(p.undone...))
	}
}

// removeOriginal removes for good what a step displaced and does not keep. What cannot be removed gets its name back.
func (p *Plan) removeOriginal(s *Step) error {
	if p.Keeping == KeepNothing && !s.kept.IsZero() {
		_ = s.kept.Remove() // It has a temporary name.
		p.unsynced = append(p.unsynced, s.kept.Dir().Abs)
	}
	if s.aside.IsZero() {
		return nil
	}
	p.unsynced = append(p.unsynced, s.aside.Dir().Abs)
	err := s.aside.Remove()
	if err == nil {
		return nil
	}
	_ = disk.RenameNew(s.aside, s.original())
	err = disk.Explain(s.aside.Abs, err)
	if s.Do == history.Remove {
		return fault.Because(err, "%s; the rest was removed", fault.Cause(err))
	}
	return fault.Because(err, "it was copied whole, but the original could not be removed: %s", fault.Cause(err))
}

// original is the path that the step empties.
func (s *Step) original() disk.Path {
	if s.Do == history.Remove {
		return s.path
	}
	return s.from
}

func (p *Plan) noteDropped(dropped []history.Change) {
	dropped = slices.DeleteFunc(dropped, func(c history.Change) bool { return time.Since(c.Time) > time.Hour })
	const note = "the undo history is full, so this pushed out %s of the last hour, which can no longer be undone"
	if len(dropped) == 1 {
		p.Note(fmt.Sprintf(note, "a change"))
	} else if len(dropped) > 1 {
		p.Note(fmt.Sprintf(note, fmt.Sprint(len(dropped), " changes")))
	}
}
