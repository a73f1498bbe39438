package change

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/confine"
)

// What an undo does.
const (
	Restored  = "restored"
	Removed   = "removed"
	MovedBack = "moved back"
)

var (
	errDamaged = fault.Because(fault.ErrNoChange, "what was kept of it is missing or damaged")
	errTaken   = fault.Because(fault.ErrChanged, "it has changed since: something else has that name now")
)

// An inversion adds to a plan the steps that take a change back.
type inversion struct {
	*Plan
	force   bool
	vacated map[string]bool // the paths that the steps so far will have emptied
}

// Undo locks the paths of the change c and adds the steps that take it back, which makes this plan a change like any other:
// it keeps what it displaces. With force it goes ahead where a path has changed since, or where a part of what was kept is gone.
func (p *Plan) Undo(c undo.Change, steps []undo.Step, view *confine.View, force bool) (action string, err error) {
	p.view = view
	u := inversion{p, force, map[string]bool{}}
	var places []disk.Place
	for _, step := range steps {
		places = append(places, u.at(step.Path))
		if step.From != "" {
			places = append(places, u.at(step.From))
		}
	}
	if err := p.LockFiles(places...); err != nil {
		return "", err
	}
	p.undoes, err = p.store.Hold(c.ID)
	if err != nil {
		return "", err
	}
	steps, err = p.store.Steps(c) // The change may have been still under way when they were first read.
	if err != nil {
		return "", err
	}
	p.Failed = firstDetoured(places, false)
	if p.Failed != "" && !force {
		return "", fault.Because(fault.ErrChanged, "it has changed since: a folder on the way to it is now a symlink")
	}
	p.Keeping = keepOrLeave
	p.header.Undoes, p.header.Count, p.header.Path = c.ID, c.Count, cmp.Or(c.From, c.Path)
	if c.From != "" {
		p.header.From = c.Path
	}
	return u.invertAll(steps)
}

func (u inversion) invertAll(steps []undo.Step) (action string, err error) {
	var lost []string
	for _, step := range slices.Backward(steps) {
		if step.Void {
			continue
		}
		u.Failed = string(step.Path)
		added := len(u.steps)
		did, err := u.invert(step)
		// Folders that cannot go now, because they hold something else too, may be empty when this is redone and undone again.
		for _, s := range u.steps[added:] {
			if s.Made == "" || step.Made != "" && confine.Within(string(s.Made), string(step.Made)) {
				s.Made = step.Made
			}
		}
		if errors.Is(err, errDamaged) {
			lost = append(lost, u.Failed)
		} else if err != nil {
			return "", err
		}
		if action == "" || did == MovedBack || did == Restored && action == Removed {
			action = did
		}
	}
	if len(lost) == 0 {
		return action, nil
	}
	u.Failed = lost[len(lost)-1]
	if len(u.steps) == 0 {
		return "", errDamaged
	}
	if !u.force {
		return "", fault.New(errDamaged.Error()+"; a forced undo takes back the rest", fault.ErrChanged)
	}
	u.Note(fmt.Sprintf("what was kept is missing for %d of the paths, such as %s", len(lost), u.Failed))
	return action, nil
}

func (u inversion) at(path undo.Path) disk.Place { return disk.Place{View: u.view, Path: string(path)} }

// look is what will be at path once the steps so far are made.
func (u inversion) look(path disk.Place) (fs.FileInfo, error) {
	if u.vacated[path.Path] {
		return nil, nil
	}
	return path.Look()
}

func (u inversion) remove(path disk.Place, now fs.FileInfo) {
	u.Remove(path, now)
	u.vacated[path.Path] = true
}

func (u inversion) invert(step undo.Step) (action string, err error) {
	path, kept := u.at(step.Path), disk.At(string(step.Kept))
	var keptInfo fs.FileInfo
	if step.Kept != "" {
		keptInfo, err = kept.Lstat()
		// A file that was renamed away may have grown, if a program still had it open.
		if err != nil || step.Content && keptInfo.Size() < step.Size || step.Unsynced && kept.Sum() != step.Before {
			return "", errDamaged
		}
	}
	now, err := u.look(path)
	if err != nil {
		return "", err
	}
	if step.From != "" {
		return MovedBack, u.moveBack(step, now, keptInfo)
	}
	switch {
	case u.force, step.Do == undo.Remove && now == nil:
	case step.Do == undo.Remove:
		return "", errTaken
	case now == nil:
		return "", fault.Because(fault.ErrChanged, "it has changed since: it was deleted or moved")
	case !path.Matches(u.ctx, step.After):
		return "", fault.ErrChanged
	}
	switch {
	case step.Do == undo.Append || step.Do == undo.Cut:
		return Restored, u.resize(step, now, keptInfo)
	case keptInfo != nil:
		return Restored, u.restore(step, now, keptInfo)
	case now != nil:
		u.remove(path, now)
	}
	return Removed, nil
}

// restore brings what the step kept back to its path, where now is.
func (u inversion) restore(step undo.Step, now, keptInfo fs.FileInfo) error {
	path, kept := u.at(step.Path), disk.At(string(step.Kept))
	content := step.Content && now != nil && now.Mode().IsRegular()
	if content {
		if _, err := path.Writable(); err != nil {
			return err
		}
	}
	// Only the bytes go back, so that a mode that was set since stays. A large file is renamed back, which needs no room.
	if content && (!isLarge(keptInfo) || step.InPlace || needsInPlace(path, now)) {
		s, err := u.writeCopy(kept, path, now)
		if err == nil {
			s.modified = keptInfo.ModTime()
			setTime(s.source, s.modified)
		}
		return err
	}
	if now != nil && (keptInfo.IsDir() || !now.Mode().IsRegular() && !disk.IsLink(now)) {
		u.remove(path, now)
		now = nil
	}
	return u.bring(u.add(&Step{Step: undo.Step{Do: undo.Put, Content: content}, path: path, source: kept, Old: now}))
}

// resize takes back an append by cutting the file, and a cut by appending what it kept.
func (u inversion) resize(step undo.Step, now, keptInfo fs.FileInfo) error {
	path := u.at(step.Path)
	if now == nil || !now.Mode().IsRegular() {
		return errors.New("it is no longer a file")
	}
	if _, err := path.Writable(); err != nil {
		return err
	}
	if step.Do == undo.Cut {
		s := u.Append(path, now, "")
		s.source, s.modified = disk.At(string(step.Kept)), keptInfo.ModTime()
		return nil
	}
	if now.Size() < step.Size || path.SumStart(step.Size, step.Modified) != step.Before {
		return errors.New("the text that it was appended to has changed, and an append keeps no copy of that")
	}
	u.add(&Step{Step: undo.Step{Do: undo.Cut, Size: step.Size}, path: path, Old: now, modified: step.Modified})
	return nil
}

func (u inversion) moveBack(step undo.Step, now, keptInfo fs.FileInfo) error {
	path, from := u.at(step.Path), u.at(step.From)
	switch {
	case now == nil && keptInfo != nil && u.force:
		return u.restore(step, nil, keptInfo)
	case now == nil:
		return fault.Because(fs.ErrNotExist, "it is no longer there; undo what moved or deleted it first")
	case !u.force && !path.Matches(u.ctx, step.After):
		return fault.ErrChanged
	}
	atSource, err := u.look(from)
	if err != nil {
		return err
	}
	if atSource != nil && !disk.CaseOnly(from, path) {
		if !u.force {
			return fault.Because(errTaken, "%s has changed since: something else has that name now", from.Path)
		}
		u.remove(from, atSource)
	}
	if _, err := u.Move(path, from, nil); err != nil {
		return err
	}
	u.vacated[path.Path] = true
	if keptInfo == nil {
		return nil
	}
	return u.restore(step, nil, keptInfo)
}
