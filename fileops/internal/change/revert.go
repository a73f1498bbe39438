package change

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/atomicfile"
)

// Recover leaves each change that a kill cut short wholly made or wholly taken back, and warns where it cannot.
func Recover(store *undo.Store) {
	store.Recover(func(r *undo.Record, done bool) bool {
		p := New(context.Background(), store, r.Op, r.Client)
		defer p.Close()
		p.record = r
		err := p.recover(done)
		store.Warn(fmt.Sprintf("change %s (%s of %s) was cut short by a kill", r.ID, r.Op, r.Path), err)
		return !errors.Is(err, errLater)
	})
}

// patience is how long a recovery waits for a missing folder to come back.
const patience = 24 * time.Hour

var errLater = errors.New("the next start will see to it")

func (p *Plan) recover(done bool) error {
	saved, err := p.store.Steps(p.record.Change)
	if err != nil {
		if !done { // No step is made before all are on record.
			p.record.Drop()
		}
		return nil
	}
	var places []disk.Place
	for _, step := range saved {
		at := func(path undo.Path) disk.Place { return disk.At(string(path)) }
		s := &Step{Step: step, path: at(step.Path), from: at(step.From), source: at(step.Source)}
		s.kept, s.aside, s.staged = at(step.Kept), at(step.Aside), atomicfile.IsTemp(s.source.Path)
		p.steps, places = append(p.steps, s), append(places, s.path)
		if !s.from.IsZero() {
			places = append(places, s.from)
		}
	}
	if err := p.Lock(places...); err != nil {
		return fmt.Errorf("%w; %w", err, errLater)
	}
	if !done {
		// After a reboot shared storage may come late, and until then every step there looks as if it was never made.
		lost := firstDetoured(places, true)
		if lost != "" && time.Since(p.record.Time) < patience {
			return fmt.Errorf("the folder of %s is not there; %w", lost, errLater)
		}
		if lost != "" {
			return fmt.Errorf("the folder of %s is gone, so all was left as it is", lost)
		}
		stuck := p.revertAll(p.steps)
		if stuck == nil {
			return nil
		}
		if slices.ContainsFunc(p.steps, func(s *Step) bool { return s.Void }) {
			return fmt.Errorf("%s has changed since, so it was left as it is", stuck.path.Path)
		}
	}
	if p.record.Undoes != "" {
		p.undoes, _ = p.store.Hold(p.record.Undoes) // It may have been retired before the kill.
	}
	p.closeBooks()
	return nil
}

// firstDetoured returns the first path whose folder is now reached through a symlink or, if that counts, is missing.
func firstDetoured(places []disk.Place, orMissing bool) string {
	seen := map[string]bool{}
	for _, place := range places {
		dir := place.Dir()
		if seen[dir.Path] {
			continue
		}
		seen[dir.Path] = true
		resolved, err := dir.View.Resolve(dir.Path)
		if err != nil || resolved != dir.Path || orMissing && !dir.Exists() {
			return place.Path
		}
	}
	return ""
}

// revertAll takes back the steps that were tried, the last first, and drops the record. If a step cannot be taken back it
// returns that one, and the record stays for an undo of what remains.
func (p *Plan) revertAll(tried []*Step) (stuck *Step) {
	p.ctx = context.WithoutCancel(p.ctx)
	for _, s := range slices.Backward(p.steps) {
		s.Void = s.N >= len(tried) || p.revert(s) == nil
		if !s.Void {
			stuck = s
		}
	}
	if p.record == nil {
		return stuck
	}
	if stuck == nil || p.record.Transient {
		p.record.Drop()
		p.record = nil
	} else {
		_ = p.saveSteps() // Without this an undo finds that those steps have nothing kept, and asks for force.
	}
	return stuck
}

// revert takes back as much of a step as was made, which it tells from the disk: after a kill nothing else knows.
// It may be run twice, and it never replaces what someone else has made since.
func (p *Plan) revert(s *Step) error {
	if !s.aside.IsZero() && s.aside != s.original() && s.aside.Exists() {
		if err := disk.RenameNew(s.aside, s.original()); err != nil {
			return err
		}
	}
	switch {
	case s.Do == undo.Remove:
		return s.renameBack()
	case s.Do == undo.Respell:
		if s.path.Exists() && !s.from.Listed() {
			return disk.Respell(s.path, s.from)
		}
		return nil
	case s.Do != undo.Put || s.InPlace:
		return s.revertInPlace()
	case s.staged && (s.Before != "" || s.Old != nil):
		return p.revertReplacement(s)
	}
	// The source was renamed to the path, so its absence tells.
	if s.After != "" && !s.source.Exists() && s.path.Exists() {
		if !s.path.Matches(p.ctx, s.After) {
			return fault.ErrChanged
		}
		if err := disk.RenameNew(s.path, s.source); err != nil {
			return err
		}
	}
	if s.Copied && !s.path.Exists() {
		return p.bringBack(s)
	}
	if s.path.Exists() {
		return nil
	}
	return s.renameBack()
}

// renameBack returns to its path what the step has renamed away, if it has.
func (s *Step) renameBack() error {
	if s.Copied || s.kept.IsZero() || !s.kept.Exists() {
		return nil
	}
	return disk.RenameNew(s.kept, s.path)
}

func (p *Plan) revertReplacement(s *Step) error {
	switch {
	case s.kept.IsZero() || !s.kept.Exists() || s.path.Sum() == s.Before:
		return nil
	case !s.path.Exists():
		return s.renameBack()
	case s.path.Matches(p.ctx, s.After):
		return p.bringBack(s)
	case s.source.Exists():
		return nil
	}
	return fault.ErrChanged
}

// bringBack puts what the step kept at its path, in the place of what the step brought.
func (p *Plan) bringBack(s *Step) error {
	if s.Unsynced && s.kept.Sum() != s.Before {
		return errDamaged
	}
	err := disk.Rename(s.kept, s.path)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	temp := p.temp(s.path.Dir())
	copier := disk.Copier{Sync: true, Owner: true}
	if err := copier.Copy(p.ctx, s.kept, temp); err != nil {
		return err
	}
	return disk.Rename(temp, s.path)
}

// revertInPlace cannot tell, after a kill, a write that was torn from someone else's. It leaves such a file alone.
func (s *Step) revertInPlace() error {
	if s.Do != undo.Put {
		now, err := s.path.Lstat()
		// One that fails has taken itself back.
		if s.begun && s.After == "" || err == nil && s.path.SumStart(now.Size(), now.ModTime()) == s.Before {
			return nil
		}
		return fault.ErrChanged
	}
	now := s.path.Sum()
	if now == s.Before || s.Old != nil && (!s.begun || s.kept.IsZero()) {
		return nil
	}
	if !s.begun && now != s.After {
		return fault.ErrChanged
	}
	kept, info, err := s.kept.OpenRegular()
	if err != nil {
		return err
	}
	defer kept.Close()
	defer setTime(s.path, info.ModTime())
	return writeInto(s.path, 0, func(f *os.File) error { return atomicfile.Overwrite(f, io.NewSectionReader(kept, 0, info.Size())) })
}
