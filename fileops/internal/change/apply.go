package change

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/history"
)

// apply makes one step. Where it fails half-way, revert knows what to do.
func (p *Plan) apply(s *Step) error {
	if s.Do == history.Pass { // It stays Waiting, so nothing takes it back either.
		return nil
	}
	if s.Waiting {
		return p.retry(s, p.prepareLate(s))
	}
	switch {
	case s.Do == history.Remove:
		return p.remove(s)
	case s.Do == history.Respell:
		return disk.Respell(s.from, s.path)
	case s.Do == history.Mkdir:
		_, err := s.path.MakeDirs()
		return err
	case s.Do != history.Put || s.InPlace:
		return p.writeInPlace(s)
	}
	err := p.put(s)
	switch {
	case errors.Is(err, syscall.EXDEV) && !s.staged: // Also an overlay, as in a container, renames no folder of its image.
		return p.retry(s, p.copyOver(s))
	case errors.Is(err, syscall.EBUSY) && s.Content: // The file is a mount point, as in a container.
		s.InPlace = true
		if s.kept.IsZero() || s.Copied {
			return p.retry(s, nil)
		}
		return p.retry(s, p.keepCopy(s))
	}
	return err
}

// prepareLate prepares a step of an undo that had to wait for those before it.
func (p *Plan) prepareLate(s *Step) (err error) {
	if s.Old != nil {
		if s.Old, err = s.path.Lstat(); err != nil {
			return err
		}
		if s.Do != history.Put && s.Do != history.Remove {
			s.Modified = s.Old.ModTime()
		}
	}
	if s.Do == history.Append {
		s.Size = s.Old.Size()
	}
	s.fingerprint()
	if s.Copied {
		err = p.keepCopy(s)
	}
	s.Waiting = err != nil
	return err
}

// retry records and makes a step whose method has just been changed. err is the error of that change, if any.
func (p *Plan) retry(s *Step, err error) error {
	if err == nil {
		err = p.save(s)
	}
	if err == nil && len(p.unsynced) > 0 { // It has been given a copy.
		err = p.flushJournal()
	}
	if err != nil {
		return err
	}
	return p.apply(s)
}

func (p *Plan) remove(s *Step) error {
	if !s.aside.IsZero() {
		return setAside(s)
	}
	err := disk.RenameNew(s.path, s.kept)
	if !errors.Is(err, syscall.EXDEV) || p.id() == "" {
		return err
	}
	return p.retry(s, p.copyWithinBudget(s))
}

// setAside takes an original out of sight in one step, so that a kill does not leave half of it under its name.
func setAside(s *Step) error {
	err := disk.RenameNew(s.original(), s.aside)
	// A full disk may have no room for a new name, and an overlay may refuse. Then it is removed from where it is.
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EXDEV) {
		s.aside = s.original()
		return nil
	}
	return err
}

func (p *Plan) put(s *Step) (err error) {
	if !s.aside.IsZero() {
		stamp, err := s.from.Stamp(p.ctx)
		if err != nil {
			return err
		}
		if stamp != s.stamp {
			return errors.New("it was written to while it was being copied to another file system; try again")
		}
	}
	if s.Old == nil {
		err = disk.RenameNew(s.source, s.path)
	} else {
		err = p.replace(s)
	}
	if err != nil || s.aside.IsZero() {
		return err
	}
	return setAside(s)
}

// replace renames the source over a file or symlink, which goes into its slot.
func (p *Plan) replace(s *Step) error {
	if s.Content && p.undone != nil { // Only the bytes go back, so that a mode that was set since stays.
		if now, err := s.path.Lstat(); err == nil {
			copyOwnerAndMode(s.source, now)
		}
	}
	if s.kept.IsZero() || s.Copied {
		return p.renameOver(s)
	}
	// One exchange both keeps the old and brings the new, so that the name is never missing.
	if err := disk.RenameNew(s.source, s.kept); err != nil {
		return err
	}
	swapped, err := p.swap(s, s.kept)
	if swapped {
		return nil
	}
	if err := errors.Join(err, disk.RenameNew(s.kept, s.source)); err != nil {
		return err
	}
	return p.watching(s, func() error {
		if err := disk.RenameNew(s.path, s.kept); err != nil {
			return err
		}
		return disk.RenameNew(s.source, s.path)
	})
}

// renameOver replaces something that is kept already, or is not to be.
func (p *Plan) renameOver(s *Step) error {
	if s.Edited {
		swapped, err := p.swap(s, s.source)
		if swapped {
			_ = s.source.Remove() // It holds the old content now, and must not outlast a power cut.
		}
		if swapped || err != nil {
			return err
		}
	}
	return p.watching(s, func() error { return disk.Rename(s.source, s.path) })
}

// watching runs replace, which cannot be reversed, and carries over what another program appends in that moment.
func (p *Plan) watching(s *Step, replace func() error) error {
	w, err := p.watch(s)
	if err != nil {
		return err
	}
	defer w.close()
	if err := replace(); err != nil {
		return err
	}
	return w.rescue()
}

// swap exchanges the new content with the step's path. It reports neither success nor an error if the file system cannot.
func (p *Plan) swap(s *Step, content disk.Path) (swapped bool, err error) {
	w, err := p.watch(s)
	if err != nil {
		return false, err
	}
	defer w.close()
	if disk.Exchange(content, s.path) != nil {
		return false, nil
	}
	if w.disturbed() && disk.Exchange(content, s.path) == nil {
		return false, fault.ErrMeanwhile
	}
	return true, nil
}

// writeInPlace changes the file itself, which is not atomic.
func (p *Plan) writeInPlace(s *Step) error {
	w, err := p.watch(s)
	if err != nil {
		s.begun = false
		return err
	}
	w.close() // Our own write would wait for the lease.
	content := s.text
	if !s.source.IsZero() {
		f, info, err := s.source.OpenRegular()
		if err != nil {
			return err
		}
		defer f.Close()
		content = io.NewSectionReader(f, 0, info.Size())
	}
	switch s.Do {
	case history.Touch:
	case history.Append:
		err = writeInto(s.path, os.O_APPEND, func(f *os.File) error { return atomicfile.Append(f, content) })
	case history.Cut:
		err = writeInto(s.path, 0, func(f *os.File) error { return cut(f, s) })
	default:
		err = writeInto(s.path, 0, func(f *os.File) error { return atomicfile.Overwrite(f, content) })
	}
	if err != nil {
		return err
	}
	setTime(s.path, s.modified)
	if p.journal != nil && s.Before != disk.Folder {
		s.After = s.path.Sum()
		_ = p.save(s) // Without it an undo has a weaker fingerprint to go by.
	}
	return nil
}

func writeInto(path disk.Path, flag int, write func(*os.File) error) error {
	f, err := path.Open(os.O_WRONLY|flag, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return atomicfile.Do(func() error { return write(f) })
}

func cut(f *os.File, s *Step) error {
	now, err := f.Stat()
	if err != nil {
		return err
	}
	if now.Size() != s.Old.Size() { // What was added since would not be kept.
		return fault.ErrMeanwhile
	}
	return f.Truncate(s.Size)
}

// setTime sets a modification time, unless that is zero. Shared storage may refuse.
func setTime(path disk.Path, modified time.Time) {
	if !modified.IsZero() {
		_ = path.View.Chtimes(path.Abs, time.Now(), modified)
	}
}
