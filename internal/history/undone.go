package history

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"termux-mcp/fileops/lock"
	"termux-mcp/internal/base/atomicfile"
)

// UndoneSteps collects the steps of one change that an undo takes back, for MarkUndone.
type UndoneSteps struct {
	// Orphans is a folder with slots that no step names, as after a power cut during a command. It stays until the change expires.
	Orphans string

	number, size int64 // of the change, and of its journal as it was read
	slotDirs     []string
	left         int // how many of its steps are still in force
	steps        []int
}

// NewUndoneSteps starts an empty list for the change r.
func (s *Store) NewUndoneSteps(r Record) *UndoneSteps {
	t := &UndoneSteps{number: Number(r.ID), size: r.size, slotDirs: s.slotDirs(Number(r.ID), r)}
	for _, step := range r.Steps {
		if !step.Undone {
			t.left++
		}
	}
	if !r.End.IsZero() && r.size > 0 { // A command has ended, and these are all its steps.
		t.Orphans = orphans(t.slotDirs, r.Steps)
	}
	if t.Orphans != "" {
		t.slotDirs = nil
	}
	return t
}

func orphans(slotDirs []string, steps []Step) (slotDir string) {
	named := map[Path]bool{}
	for _, step := range steps {
		named[step.Kept] = true
	}
	for _, dir := range slotDirs {
		if slices.ContainsFunc(names(dir), func(name string) bool { return !named[Path(dir+"/"+name)] }) {
			return dir
		}
	}
	return ""
}

// Add notes one more step.
func (t *UndoneSteps) Add(step Step) {
	if !step.Undone {
		t.steps, t.left = append(t.steps, step.N), t.left-1
	}
}

// UndoneBy lists what the undo r has taken back, as far as that is not yet on record.
func (s *Store) UndoneBy(r Record) (all []*UndoneSteps) {
	refs, numbers := map[Ref]bool{}, map[int64]bool{Number(r.Undoes): true}
	for _, step := range r.Steps {
		refs[step.Back], numbers[step.Back[0]] = true, true
	}
	for earlier := range s.records(Number(r.ID), true, func(row row) bool { return numbers[row.number] && row.undoable() }) {
		taken := s.NewUndoneSteps(earlier)
		for _, step := range earlier.Steps {
			if refs[Ref{Number(earlier.ID), int64(step.N)}] || refs[Ref{}] { // Format 2 names no steps.
				taken.Add(step)
			}
		}
		all = append(all, taken)
	}
	return all
}

// MarkUndone records that the steps have been taken back, and frees the slots of the changes that have no others.
func (s *Store) MarkUndone(all ...*UndoneSteps) error {
	var slotDirs []string
	var failure error
	unsynced := []string{s.Dir + "/changes"}
	s.withIndex(func(x *index) {
		for _, t := range all {
			r := x.get(t.number)
			if len(t.steps) == 0 && t.left > 0 || r.state != live && r.state != open {
				continue
			}
			whole, err := s.mark(t)
			failure, r.unmeasured = errors.Join(failure, err), !whole
			if whole {
				r.state, r.bytes, slotDirs = undone, 0, append(slotDirs, t.slotDirs...)
			} else {
				unsynced = append(unsynced, s.file(t.number, liveFile))
			}
			x.set(r)
		}
	})
	failure = errors.Join(failure, atomicfile.SyncAll(unsynced...))
	// What stays of them, for whatever reason, goes when their journals do.
	if len(all) > 1 {
		s.background.Go(func() { _ = removeSlotDirs(slotDirs) })
	} else {
		_ = removeSlotDirs(slotDirs)
	}
	return failure
}

// retire marks a change as undone if all its steps were taken back while it was open.
func (s *Store) retire(id string) {
	if r, err := s.Read(id); err == nil {
		s.Warn("change "+id+" could not be marked as undone", s.MarkUndone(s.NewUndoneSteps(r)))
	}
}

// mark renames a journal that is wholly taken back and to which nobody adds. In any other it marks the steps.
func (s *Store) mark(t *UndoneSteps) (whole bool, err error) {
	f, err := lock.OpenFile(s.file(t.number, liveFile), os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return false, err
	}
	defer lock.Close(f)
	if t.left == 0 && lock.Try(f) {
		info, err := f.Stat()
		rename := func() error { return atomicfile.Rename(f.Name(), s.file(t.number, undoneFile)) }
		if err == nil && info.Size() == t.size && atomicfile.Do(rename) == nil {
			return true, nil
		}
	}
	marks := bytes.NewBufferString("\n")
	for _, n := range t.steps {
		fmt.Fprintf(marks, "{\"n\":%d,\"undone\":true}\n", n)
	}
	_, err = f.Write(marks.Bytes())
	return false, err
}
