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
	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/history"
)

// Recover leaves each change that a kill cut short wholly made or wholly taken back, and warns where it cannot.
func Recover(store *history.Store) {
	store.Recover(func(j *history.Journal, done bool) bool {
		p := New(context.Background(), store, j.Op, j.Client)
		defer p.Close()
		p.journal = j
		err := p.recover(done)
		p.journal = nil // The store closes it, unless it is for later.
		store.Warn(fmt.Sprintf("change %s (%s of %s) was cut short by a kill", j.ID, j.Op, j.Path), err)
		return !errors.Is(err, errLater)
	})
}

// maxWaitForFolder is how long a recovery waits for a missing folder to come back.
const maxWaitForFolder = 24 * time.Hour

var errLater = errors.New("the next start will see to it")

func (p *Plan) recover(done bool) error {
	record, err := p.store.Read(p.journal.ID)
	if err != nil {
		if !done { // No step is made before all are on record.
			p.journal.Drop()
		}
		return nil
	}
	for _, step := range record.Steps {
		at := func(path history.Path) disk.Path { return disk.At(string(path)) }
		s := p.add(&Step{Step: step, path: at(step.Path), from: at(step.From), source: at(step.Source)})
		s.kept, s.aside, s.staged = at(step.Kept), at(step.Aside), atomicfile.IsTemp(s.source.Abs)
	}
	if err := p.LockAll(); err != nil {
		return fmt.Errorf("%w; %w", err, errLater)
	}
	if !done && record.Change.Steps > 0 { // Format 1 has too little on record to tell, so its change stays.
		// After a reboot shared storage may come late, and until then every step there looks as if it was never made.
		lost := p.firstUnreachable()
		if lost != "" && time.Since(record.Time) < maxWaitForFolder {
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
			return fmt.Errorf("%s has changed since, so it was left as it is", stuck.path.Abs)
		}
	}
	for _, s := range p.steps {
		if !s.aside.IsZero() && s.aside != s.original() {
			_ = s.aside.Remove() // It takes only room.
		}
	}
	p.undone = p.store.UndoneBy(record)
	p.markUndone()
	if record.Transient {
		p.journal.Drop()
	}
	return nil
}

// firstUnreachable returns the first path whose folder is missing or reached through a symlink. An undo moves and makes folders
// as it goes, so there only the folder of a slot's trash tells.
func (p *Plan) firstUnreachable() string {
	seen := map[string]bool{}
	for _, s := range p.steps {
		dirs := []disk.Path{s.path.Dir(), s.from.Dir()}
		if s.Back != (history.Ref{}) {
			dirs = []disk.Path{s.kept.Dir().Dir().Dir(), disk.At(string(s.Origin)).Dir().Dir().Dir()}
		}
		for _, dir := range dirs {
			if dir.Abs == "." || seen[dir.Abs] || history.InTrash(dir.Abs) {
				continue
			}
			seen[dir.Abs] = true
			if resolved, err := dir.View.Resolve(dir.Abs); err != nil || resolved != dir.Abs && s.Back == (history.Ref{}) || !dir.Exists() {
				return s.path.Abs
			}
		}
	}
	return ""
}

// revertAll takes back the steps that were tried, the last first, and drops the journal. If a step cannot be taken back it
// returns that one, and the journal stays for an undo of what remains.
func (p *Plan) revertAll(tried []*Step) (stuck *Step) {
	p.ctx = context.WithoutCancel(p.ctx)
	for i, s := range slices.Backward(p.steps) {
		// A slot that is still filled holds the only copy of something, whatever else the disk seems to say.
		s.Void = i >= len(tried) || (s.Waiting || p.revert(s) == nil) && (s.Copied || s.kept.IsZero() || !s.kept.Exists())
		if !s.Void {
			stuck = s
		}
	}
	if p.journal == nil {
		return stuck
	}
	if stuck == nil || p.journal.Transient {
		p.journal.Drop()
		p.journal = nil
	} else {
		_ = p.journal.Save(p.saved()...) // Without this an undo finds that those steps have nothing kept, and asks for force.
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
	case !s.kept.IsZero() && !s.kept.Exists(): // A slot is filled before anything else happens.
		return nil
	case s.Do == history.Remove && s.kept.IsZero(), s.Do == history.Remove && s.Copied:
		return nil
	case s.Do == history.Remove:
		return disk.RenameNew(s.kept, s.path)
	case s.Do == history.Mkdir:
		_ = s.path.View.Rmdir(s.path.Abs) // One that holds something stays.
		return nil
	case s.Do == history.Respell:
		if s.path.Exists() && !s.from.Listed() {
			return disk.Respell(s.path, s.from)
		}
		return nil
	case s.Do != history.Put || s.InPlace:
		return p.revertInPlace(s)
	}
	return p.revertPut(s)
}

func (p *Plan) revertPut(s *Step) (err error) {
	waits := s.source.Exists()
	switch {
	case s.kept.IsZero() && (waits || s.After == "" || s.Before != ""): // It was not made, or there is no way back.
		return nil
	case !s.path.Exists():
	case s.path.Tree().Matches(p.ctx, s.After) && (!waits || s.staged): // An exchange leaves the old content at the source.
		err = disk.Rename(s.path, s.source)
	case waits:
		return nil
	case s.kept.IsZero() || s.path.Sum() != s.Before:
		return fault.ErrChanged
	case s.Copied:
		return nil
	default: // The new content is in the slot, and the exchange was still to come.
		return disk.RenameNew(s.kept, s.source)
	}
	if err != nil || s.kept.IsZero() {
		return err
	}
	if err = disk.RenameNew(s.kept, s.path); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	temp := p.temp(s.path.Dir())
	if _, err := p.copy(s.kept, temp, true); err != nil {
		return err
	}
	return errors.Join(p.flush(), disk.RenameNew(temp, s.path))
}

// revertInPlace cannot tell, after a kill, a write that was torn from someone else's. It leaves such a file alone.
func (p *Plan) revertInPlace(s *Step) error {
	unmade, made := s.path.Sum() == s.Before, s.path.Tree().Matches(p.ctx, s.After)
	switch {
	case s.Do == history.Touch && (unmade || made):
		setTime(s.path, s.Modified)
		return nil
	case unmade && !made, s.Old != nil && s.Do == history.Put && (!s.begun || s.kept.IsZero()):
		return nil
	case !made && s.begun && s.Do == history.Append: // One that fails has taken itself back.
		return nil
	case !made && (!s.begun || s.Do != history.Put):
		return fault.ErrChanged
	case s.Do == history.Append:
		defer setTime(s.path, s.Modified)
		return writeInto(s.path, 0, func(f *os.File) error { return f.Truncate(s.Size) })
	}
	kept, info, err := s.kept.OpenRegular()
	if err != nil {
		return err
	}
	defer kept.Close()
	defer setTime(s.path, info.ModTime())
	content := io.NewSectionReader(kept, 0, info.Size())
	if s.Do == history.Put {
		return writeInto(s.path, 0, func(f *os.File) error { return atomicfile.Overwrite(f, content) })
	}
	return writeInto(s.path, os.O_APPEND, func(f *os.File) error { return atomicfile.Append(f, content) })
}
