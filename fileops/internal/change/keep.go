package change

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/fileops/internal/trash"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/units"
)

// stepBytes is about what a step takes in a record.
const stepBytes = 512

// displaces reports whether the step takes away something that an undo would need.
func (s *Step) displaces() bool { return s.Old != nil && s.Do != undo.Append }

// displacedBytes is the size of that, if it is a file.
func (s *Step) displacedBytes() int64 {
	if s.Do == undo.Cut {
		return s.Old.Size() - s.Size
	}
	return s.Old.Size()
}

// keep writes the record, and gives everything that the plan displaces a place to go to.
func (p *Plan) keep() error {
	if p.Keeping != KeepNothing {
		err := p.keepForUndo()
		if err == nil {
			return nil
		}
		p.forget()
		if p.Keeping == KeepOrRefuse || !errors.Is(err, fault.ErrCannotKeep) {
			return err
		}
		p.Note("this cannot be undone: " + fault.Cause(err))
		if p.Keeping == keepOrLeave {
			p.Keeping = leaveInSight
		} else {
			p.Keeping = KeepNothing
		}
	}
	return p.keepUntilDone()
}

func (p *Plan) forget() {
	if p.record != nil {
		p.record.Drop()
	}
	p.record, p.copied = nil, 0
	for _, s := range p.steps {
		s.kept, s.Copied, s.Unsynced = disk.Place{}, false, false
		if s.Do == undo.Remove {
			s.aside = disk.Place{}
		}
	}
}

// keepForUndo puts the whole plan into the history or into the trash, so that no part of it is dropped before the rest.
func (p *Plan) keepForUndo() (err error) {
	header := p.header
	for _, s := range p.steps {
		if s.displaces() {
			header.Bytes += disk.Blocks(s.displacedBytes())
			header.Trash = header.Trash || s.Do == undo.Remove
		}
	}
	if header.Trash || header.Bytes > p.store.Budget() {
		header.Trash, header.Bytes = true, 0
	} else {
		header.Bytes += int64(len(p.steps)) * stepBytes / disk.Block * disk.Block
	}
	p.record, err = p.work.Begin(header)
	if err != nil {
		return cannotKeep(err)
	}
	for _, s := range p.steps {
		if !s.displaces() {
			continue
		}
		p.Failed = s.path.Path
		if err := p.findRoom(s); err != nil {
			return cannotKeep(err)
		}
	}
	if err := p.saveSteps(); err != nil {
		return cannotKeep(err)
	}
	// The entries on other file systems are made only now that the record names them, so a kill leaves none behind.
	made := map[string]bool{}
	for _, s := range p.steps {
		if !header.Trash || s.kept.IsZero() || s.Copied || made[s.kept.Dir().Path] {
			continue
		}
		made[s.kept.Dir().Path], p.Failed = true, s.path.Path
		if err := trash.MakeEntry(s.kept.Dir().Path); err != nil {
			return cannotKeep(err)
		}
	}
	return nil
}

// findRoom picks the place for what the step displaces, and copies it there if no rename can take it.
func (p *Plan) findRoom(s *Step) error {
	dir := s.path.Dir()
	byRename := !s.InPlace && s.Do != undo.Cut
	if s.Old.IsDir() && p.store.Inside(s.path.Path) {
		return fault.Because(fault.ErrCannotKeep, "it holds the undo folder, so it cannot be kept for undo")
	}
	if p.record.Trash && trash.Holds(s.path.Path) {
		return fault.Because(fault.ErrCannotKeep, "it is in the trash already")
	}
	switch {
	case p.record.Trash:
		folder := p.store.HomeTrash()
		byRename = byRename && p.trashFor(dir) != ""
		if byRename {
			folder = p.trashFor(dir)
		}
		s.kept = disk.At(folder + "/" + p.record.ID + "/" + trash.ItemName(s.N, s.path.Name()))
	case len(p.steps) > 1:
		s.kept = disk.At(p.record.KeptPath()).Join(strconv.Itoa(s.N))
		if err := os.MkdirAll(s.kept.Dir().Path, 0o700); err != nil {
			return err
		}
	default:
		s.kept = disk.At(p.record.KeptPath())
	}
	if byRename && (p.record.Trash || disk.SameMount(dir, s.kept.Dir())) {
		return nil
	}
	return p.keepInStateFolder(s)
}

func (p *Plan) trashFor(dir disk.Place) string {
	folder, known := p.trashes[dir.Path]
	if !known {
		folder = trash.For(dir.Path, p.store.HomeTrash())
		p.trashes[dir.Path] = folder
	}
	return folder
}

// keepInStateFolder is keepCopy within the budget, as that copy takes room on a disk where the original took none.
// A file that is written in place can be kept in no other way, so only the disk limits that.
func (p *Plan) keepInStateFolder(s *Step) (err error) {
	size, budget := disk.Blocks(s.displacedBytes()), p.store.Budget()
	if s.Old.IsDir() {
		size, err = s.path.Size(p.ctx, budget)
	}
	if err != nil {
		return err
	}
	if !s.InPlace && s.Do != undo.Cut {
		p.copied += size
	}
	if p.copied > budget {
		const tooLarge = "it cannot go into a trash, and is too large for the undo history, which has %s"
		return fault.Because(fault.ErrCannotKeep, tooLarge, units.Size(budget))
	}
	if err := os.MkdirAll(s.kept.Dir().Path, 0o700); err != nil {
		return err
	}
	return p.keepCopy(s)
}

// keepCopy copies what the step displaces to its place.
func (p *Plan) keepCopy(s *Step) error {
	s.Copied = true
	if s.Do == undo.Cut {
		return keepEnd(s)
	}
	// A small file that a rename replaces is copied without a flush, which would double the cost of an edit.
	s.Unsynced = s.Do == undo.Put && !s.InPlace && s.Old.Mode().IsRegular() && s.Old.Size() <= disk.Small
	copier := disk.Copier{Sync: !s.Unsynced, Owner: true}
	if err := copier.Copy(p.ctx, s.path, s.kept); err != nil {
		return disk.Explain(s.path.Path, err)
	}
	if !s.kept.Exists() {
		return fault.NotRegular(s.Old.Mode())
	}
	p.noteSkipped(copier.Skipped)
	if s.Unsynced {
		s.Before = s.kept.Sum() // Another program may have written since the first look.
	} else {
		s.kept.Dir().SyncDir()
	}
	if s.Do == undo.Remove {
		s.aside = p.temp(s.path.Dir())
	}
	return nil
}

// keepEnd keeps the end that is about to be cut off a file, with the file's time.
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
	if _, err := fill(out, io.NewSectionReader(in, s.Size, s.displacedBytes())); err != nil {
		return err
	}
	_ = s.kept.View.Chtimes(s.kept.Path, s.Old.ModTime(), s.Old.ModTime())
	return nil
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
		case s.Do == undo.Remove:
			s.aside = p.temp(s.path.Dir())
		case group && s.InPlace:
			s.kept = disk.At(p.work.Scratch())
		case group:
			s.kept = p.temp(s.path.Dir())
		}
		if s.kept.IsZero() || !s.InPlace && s.Do != undo.Cut {
			continue
		}
		p.Failed = s.path.Path
		if err := p.keepCopy(s); err != nil {
			_ = s.kept.Remove()
			return fault.Because(err, "what it holds now could not be kept: %s", fault.Cause(err))
		}
	}
	if !group {
		return nil
	}
	header := p.header
	header.Transient = true
	// A full state folder must not stop a delete that would free it.
	p.record, _ = p.work.Begin(header)
	if p.record != nil && p.saveSteps() != nil {
		p.record.Drop()
		p.record = nil
	}
	return nil
}

// inSight is a free name beside path that no clean-up removes.
func inSight(path disk.Place) disk.Place {
	name := path.Name()
	name = strings.ToValidUTF8(name[:min(len(name), 200)], "")
	return path.Dir().Join(fmt.Sprintf("before-undo-%s-%s", strings.ToLower(rand.Text()[:4]), name))
}

// saveSteps flushes the record unless all that a power cut could cost is the undo of one small write.
func (p *Plan) saveSteps() error {
	saved := make([]undo.Step, len(p.steps))
	for i, s := range p.steps {
		saved[i] = s.saved()
	}
	if err := p.record.SaveSteps(saved...); err != nil {
		return err
	}
	first := p.steps[0]
	if p.record.Trash || len(p.steps) > 1 || first.InPlace || first.displaces() && first.Old.Size() > disk.Small {
		p.record.Sync()
	}
	return nil
}

// save stores a step that has changed since the record was written.
func (p *Plan) save(s *Step) error {
	if p.record == nil {
		return nil
	}
	return p.record.SaveSteps(s.saved())
}

func cannotKeep(err error) error {
	if errors.Is(err, fault.ErrCannotKeep) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.New("it cannot be kept for undo: "+fault.Cause(err), fault.ErrCannotKeep, err)
}
