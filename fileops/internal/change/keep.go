package change

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/units"
	"termux-mcp/internal/history"
)

// displaces reports whether the step takes away something that an undo would need.
func (s *Step) displaces() bool {
	return s.Old != nil && s.Do != history.Append && s.Do != history.Touch
}

// rewrites reports whether the step changes the file itself, which only a copy can keep.
func (s *Step) rewrites() bool { return s.InPlace || s.Do == history.Cut }

// displacedBytes is the size of what it takes away, or -1 for a folder.
func (s *Step) displacedBytes() int64 {
	switch {
	case s.Old.IsDir():
		return -1
	case s.Do == history.Cut:
		return max(s.Old.Size()-s.Size, 0)
	}
	return s.Old.Size()
}

// keep writes the journal, and gives everything that the plan displaces a slot.
func (p *Plan) keep() error {
	if p.Keeping != KeepNothing {
		err := p.keepForUndo()
		if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if !errors.Is(err, fault.ErrCannotKeep) {
			err = fault.New("it cannot be kept for undo: "+fault.Cause(err), fault.ErrCannotKeep, err)
		}
		p.forget()
		if p.Keeping == KeepOrRefuse {
			return err
		}
		p.Note("this cannot be undone: " + fault.Cause(err))
		if p.Keeping = KeepNothing; p.undone != nil {
			p.Keeping = leaveInSight
		}
	}
	return p.keepUntilDone()
}

func (p *Plan) forget() {
	if p.journal != nil {
		p.journal.Drop()
	}
	p.journal, p.copied = nil, 0
	for _, s := range p.steps {
		s.kept, s.Copied = disk.Path{}, false
		if s.Do == history.Remove {
			s.aside = disk.Path{}
		}
	}
}

// keepForUndo gives the whole plan one retention, so that no part of it is dropped before the rest.
func (p *Plan) keepForUndo() error {
	header, size := p.header, int64(0)
	for _, s := range p.steps {
		if s.displaces() {
			s.Bytes = s.displacedBytes()
			size += disk.Blocks(s.Bytes)
		}
		if s.Do == history.Remove || size > p.store.Bytes {
			header.Retention = history.Deleted
		}
	}
	if err := p.begin(header); err != nil {
		return err
	}
	for _, s := range p.steps {
		if s.displaces() {
			p.Failed = s.path.Abs
			if err := p.findSlot(s); err != nil {
				return err
			}
		}
	}
	return p.record()
}

func (p *Plan) begin(header history.Change) (err error) {
	if p.journal, err = p.store.Begin(header); err == nil {
		p.work.Note(history.NoteChange, p.journal.ID)
	}
	return err
}

// record writes the steps into the journal, once all have their slots.
func (p *Plan) record() error {
	for _, s := range p.steps {
		if s.sourceStep != nil {
			s.source = disk.At(s.sourceStep.kept.Abs + s.below)
			s.Origin = history.Path(s.source.Abs)
		}
	}
	if p.journal == nil {
		return nil
	}
	return p.journal.Add(p.saved()...)
}

func (p *Plan) saved() []*history.Step {
	saved := make([]*history.Step, len(p.steps))
	for i, s := range p.steps {
		saved[i] = s.saved()
	}
	return saved
}

// save stores a step that has changed since the journal was written.
func (p *Plan) save(s *Step) error {
	if p.journal == nil {
		return nil
	}
	return p.journal.Save(s.saved())
}

// findSlot picks the slot for what the step displaces: one that a rename reaches, or else one for a copy.
func (p *Plan) findSlot(s *Step) error {
	switch {
	case s.Old.IsDir() && p.store.Inside(s.path.Abs):
		return fault.Because(fault.ErrCannotKeep, "it holds the undo folder, so it cannot be kept for undo")
	case s.Do == history.Remove && history.InTrash(s.path.Abs):
		return fault.Because(fault.ErrCannotKeep, "it is in the trash already")
	}
	// Shared storage cannot exchange two files, so a small one is copied: then its name is never missing, and an edit
	// leaves no trash among the owner's files.
	small := p.journal.Retention == history.Replaced && s.Bytes <= disk.Small
	if s.rewrites() || small && !disk.SameMount(s.path.Dir(), disk.At(p.store.Dir)) {
		return p.copyToSlot(s)
	}
	slot, err := p.journal.Slot(s.path.Abs)
	if errors.Is(err, history.ErrNoTrash) {
		return p.copyWithinBudget(s)
	}
	s.kept = disk.At(slot)
	return err
}

// copyWithinBudget is for what cannot go into a trash. Its copy takes room on a disk where it took none.
func (p *Plan) copyWithinBudget(s *Step) error {
	size, err := s.path.Size(p.ctx, p.store.Bytes)
	if p.copied += size; err == nil && p.copied > p.store.Bytes {
		const tooLarge = "it cannot go into a trash, and is too large for the undo history, which has %s"
		err = fault.Because(fault.ErrCannotKeep, tooLarge, units.Size(p.store.Bytes))
	}
	if err != nil {
		return err
	}
	return p.copyToSlot(s)
}

func (p *Plan) copyToSlot(s *Step) error {
	slot, err := p.journal.CopySlot(s.path.Abs)
	if err != nil {
		return err
	}
	s.kept, s.Copied, s.Waiting = disk.At(slot), true, p.undone != nil
	if s.Waiting { // Earlier steps may yet change what is there.
		return nil
	}
	return p.keepCopy(s)
}

// keepCopy copies what the step displaces to its slot.
func (p *Plan) keepCopy(s *Step) error {
	s.Copied, p.unsynced = true, append(p.unsynced, s.kept.Dir().Abs)
	if s.Do == history.Cut {
		p.unsynced = append(p.unsynced, s.kept.Abs)
		return keepEnd(s)
	}
	skipped, err := p.copy(s.path, s.kept, true)
	if err == nil && !s.kept.Exists() {
		err = fault.NotRegular(s.Old.Mode())
	}
	if err != nil {
		return err
	}
	p.noteSkipped(skipped)
	if s.Do == history.Remove {
		s.aside = p.temp(s.path.Dir())
	} else {
		s.Before = s.kept.Sum() // Another program may have written since the first look.
	}
	return nil
}

// keepEnd keeps the end that is about to be cut off a file.
func keepEnd(s *Step) error {
	in, _, err := s.path.OpenRegular()
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := s.kept.Open(os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = fill(out, io.NewSectionReader(in, s.Size, s.displacedBytes()))
	setTime(s.kept, s.Old.ModTime())
	return err
}

// aside picks the path at which an original waits until the change is complete. That is in its own folder, except in an
// undo, whose later steps may move that folder.
func (p *Plan) aside(original disk.Path) disk.Path {
	if p.undone != nil && p.journal != nil {
		if slot, err := p.journal.Slot(original.Abs); err == nil {
			return disk.At(slot)
		}
	}
	return p.temp(original.Dir())
}

// keepUntilDone is for a plan that cannot be undone. A group must still be able to take back its steps, also after a kill.
func (p *Plan) keepUntilDone() error {
	group := len(p.steps) > 1
	for _, s := range p.steps {
		switch {
		case !s.displaces():
			continue
		case p.Keeping == leaveInSight:
			s.kept = inSight(s.path)
		case s.Do == history.Remove:
			s.aside = p.temp(s.path.Dir())
		case group && s.InPlace:
			s.kept = p.scratch()
		case group:
			s.kept = p.temp(s.path.Dir())
		}
		if s.Copied = !s.kept.IsZero() && s.rewrites(); !s.Copied || s.Waiting {
			continue
		}
		p.Failed = s.path.Abs
		if err := p.keepCopy(s); err != nil {
			return fault.Because(err, "what it holds now could not be kept: %s", fault.Cause(err))
		}
	}
	if group {
		header := p.header
		header.Transient = true
		_ = p.begin(header) // A full state folder must not stop a delete that would free it.
	}
	if p.record() != nil {
		p.journal.Drop()
		p.journal = nil
	}
	return nil
}

// inSight is a free name beside path that no clean-up removes.
func inSight(path disk.Path) disk.Path {
	name := path.Name()
	name = strings.ToValidUTF8(name[:min(len(name), 200)], "")
	return path.Dir().Join(fmt.Sprintf("before-undo-%s-%s", strings.ToLower(rand.Text()[:4]), name))
}
