package change

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/history"
)

// An inversion adds to a plan the steps that take others back. It goes on past every obstacle as a forced undo would, and
// only lists it.
type inversion struct {
	*Plan
	view         *confine.View
	files, slots *node
	current      pastStep // the one being inverted
	single       bool     // only one change is taken back

	changed, lost obstacle
	missing       map[history.Path]bool // these count as changed, unless an earlier step turns out to have made them
	tracked       []*node
	rewritten     map[string]bool // the files with several names that are written in place
}

func newInversion(p *Plan, view *confine.View) *inversion {
	return &inversion{
		Plan: p, view: view, files: &node{onDisk: disk.Path{View: view, Abs: "/"}}, slots: &node{onDisk: disk.At("/"), inSlot: true},
		missing: map[history.Path]bool{}, rewritten: map[string]bool{},
	}
}

func (u *inversion) at(path history.Path) disk.Path {
	return disk.Path{View: u.view, Abs: string(path)}
}

// invert plans the reverse of one step. It reports false if the step should stay on record, for another try.
func (u *inversion) invert(t pastStep) (taken bool) {
	u.current = t
	now := u.files.at(string(t.Path))
	if now.viaSymlink() || t.From != "" && u.files.at(string(t.From)).viaSymlink() {
		u.changed.add(t.Path, errViaSymlink)
	}
	var kept *node
	if t.Kept != "" {
		kept = u.slots.at(string(t.Kept))
		if !u.intact(kept) {
			// Where the slot's folder is missing too, a card may only be out, and the step must wait for it.
			gone := !kept.exists() && kept.parent.exists()
			if neverMade := gone && t.command() && !t.Copied && now.exists(); !neverMade {
				u.lost.add(t.Path, errDamaged)
			}
			return gone
		}
	}
	var err error
	planned, lost := len(u.steps), u.lost.Count
	switch t.Do {
	case history.Pass:
		if t.Origin != "" {
			slot := u.slots.at(string(t.Origin))
			slot.onDisk, slot.info, slot.planned = disk.Path{}, nil, true
		}
	case history.Mkdir:
		u.prune(string(t.Path), cmp.Or(t.Made, t.Path))
		if u.single && !t.command() && u.files.at(string(t.Path)).isDir() {
			u.lost.add(t.Path, errNotEmpty)
			return false
		}
	case history.Remove:
		u.bring(kept, t.Path)
	case history.Append, history.Cut, history.Touch:
		err = u.invertInPlace(now, kept)
	default:
		err = u.invertPut(now, kept)
	}
	if err != nil {
		u.lost.add(t.Path, err)
	}
	u.prune(filepath.Dir(string(t.Path)), t.Made)
	if len(u.steps) == planned && u.lost.Count == lost { // A later undo by time must see that this step was taken back.
		u.addStep(history.Pass, t.Path, nil)
	}
	return err == nil || kept == nil
}

// intact reports whether a slot holds what was put there. A file may have grown, if a program still had it open.
func (u *inversion) intact(kept *node) bool {
	t := u.current
	return kept.exists() && (kept.moved || (!t.Content || kept.size >= t.Size) && (!t.Unsynced || kept.onDisk.Sum() == t.Before))
}

// check lists the step's path as changed unless it holds what the step left there.
func (u *inversion) check(now *node) (same bool) {
	t, unsure := u.current, false
	switch {
	case !now.exists():
		if !t.command() {
			u.missing[t.Path] = true
		}
		return false
	case t.command():
		same = t.From != "" || t.Do == history.Touch || !writtenAfter(now, t.record.End)
	case now.fingerprint == t.After && t.After != "", t.Do == history.Touch && now.isDir():
		same = true
	case now.altered && now.fingerprint != "" && strings.HasPrefix(t.After, "file:"):
	case now.stat() != nil && disk.HardLinked(now.info) && u.rewritten[inode(now.info)]:
		same = true
	default:
		if same = now.tree(&unsure).Matches(u.ctx, t.After); same && now.isFile() {
			now.fingerprint = t.After
		}
	}
	if !same && !unsure {
		u.changed.add(t.Path, fault.ErrChanged)
	}
	return same || unsure
}

// writtenAfter reports whether a file at or below n was written between a command's end and now.
func writtenAfter(n *node, end time.Time) (written bool) {
	if !end.IsZero() {
		n.tree(new(bool))(func(_ string, _ disk.Path, info fs.FileInfo) bool {
			written = !info.IsDir() && info.ModTime().After(end) && !info.ModTime().After(time.Now())
			return !written
		})
	}
	return written
}

// invertPut takes back a step that made, replaced or moved something.
func (u *inversion) invertPut(now, kept *node) error {
	t := u.current
	switch {
	case t.From != "" && !now.exists():
		if !t.command() || !u.files.at(string(t.From)).exists() {
			u.lost.add(t.Path, fault.Because(fs.ErrNotExist, "it is no longer there; undo what moved or deleted it first"))
		}
	case t.From != "":
		u.check(now)
		if u.files.at(string(t.From)) == now { // Only the letter case changed.
			u.setSource(u.addStep(history.Respell, t.From, nil), now).from = u.at(t.Path)
			u.attach(now.detach(), t.From)
			return nil
		}
		u.bring(now, t.From)
	case kept != nil && !kept.isDir() && now.exists() && (now.isFile() || now.info != nil && disk.IsLink(now.info)):
		u.check(now)
		return u.replace(now, kept)
	default:
		if u.check(now); now.exists() {
			u.remove(now, t.Path, t.Origin)
		}
		if kept == nil && !u.single { // It did not exist at the time that we go back to either.
			delete(u.missing, t.Path)
		}
	}
	if kept != nil {
		u.bring(kept, t.Path)
	}
	return nil
}

// addStep adds a step at a path. now is what will be there by then, or nil.
func (u *inversion) addStep(do history.Action, path history.Path, now *node) *Step {
	s := u.add(&Step{Step: history.Step{Do: do, Back: u.current.ref()}, path: u.at(path)})
	s.Waiting = do != history.Put && do != history.Remove
	if now != nil {
		s.Old = now.stat()
	}
	if now != nil && now.planned {
		s.Old, _ = disk.At("/").Lstat() // It does not exist yet, so any folder stands in until the step is made.
	}
	return s
}

// setSource has the step take n from where it will be by then.
func (u *inversion) setSource(s *Step, n *node) *Step {
	top, path := n.location()
	switch {
	case top == u.files:
		s.source = u.at(history.Path(path))
	case top.keptBy != nil:
		s.sourceStep, s.below = top.keptBy, path
	default:
		s.source, s.Origin = n.onDisk, history.Path(n.onDisk.Abs)
	}
	if s.Waiting = s.Waiting || !n.unchanged(); s.Waiting || s.Do != history.Put {
		return s
	}
	if n.fingerprint == "" && s.Content {
		n.fingerprint = n.tree(new(bool)).Sum()
	} else if n.fingerprint == "" {
		n.fingerprint = n.tree(new(bool)).Sample()
	}
	s.After = n.fingerprint
	return s
}

// attach puts n at a path.
func (u *inversion) attach(n *node, path history.Path) {
	u.files.at(string(path)).parent.setChild(filepath.Base(string(path)), n)
	n.keptBy = nil
	u.track(n, path)
	if n.isDir() {
		n.fingerprint = "" // Later steps may change what is inside.
	}
}

// track notes that a step affects n at a path, for the summary of the effects.
func (u *inversion) track(n *node, path history.Path) {
	if n.last == "" {
		u.tracked = append(u.tracked, n)
	}
	n.last = string(path)
}

// keepIn has the step keep n. If an undo had brought n from a slot, the earlier steps find it under that slot's name.
func (u *inversion) keepIn(s *Step, n *node, origin history.Path) {
	n.keptBy = s
	if origin != "" {
		u.slots.at(string(origin)).parent.setChild(filepath.Base(string(origin)), n)
	}
}

func (u *inversion) remove(now *node, path, origin history.Path) {
	u.track(now, path)
	u.keepIn(u.addStep(history.Remove, path, now), now.detach(), origin)
}

// bring takes n, from a slot or from among the files, to a path. A folder is merged into one that is there.
func (u *inversion) bring(n *node, path history.Path) {
	u.makeFolder(history.Path(filepath.Dir(string(path))))
	top, from := n.location()
	there := u.files.at(string(path))
	if n.isDir() && there.isDir() && n.listable() || n.planned && top != u.files {
		u.makeFolder(path)
		for _, child := range n.entries() {
			u.bring(child, path+"/"+history.Path(child.name))
		}
		if top == u.files {
			u.remove(n, history.Path(from), "")
		} else {
			u.setSource(u.addStep(history.Pass, path, nil), n)
		}
		return
	}
	if there.exists() {
		u.changed.add(path, errTaken)
		u.remove(there, path, "")
	}
	s := u.setSource(u.addStep(history.Put, path, nil), n)
	if top == u.files {
		s.from = s.source
	}
	u.attach(n.detach(), path)
}

// makeFolder plans the folders that are missing on the way to dir.
func (u *inversion) makeFolder(dir history.Path) {
	if n := u.files.at(string(dir)); n.isDir() || n.exists() && disk.IsLink(n.info) || u.view.Check(string(dir), confine.Read) != nil {
		return
	}
	u.makeFolder(history.Path(filepath.Dir(string(dir))))
	if n := u.files.at(string(dir)); n.exists() {
		u.changed.add(dir, errTaken)
		u.remove(n, dir, "")
	}
	u.addStep(history.Mkdir, dir, nil)
	u.attach(&node{planned: true}, dir)
}

// prune removes the folder dir and those above it up to top, as far as they will be empty.
func (u *inversion) prune(dir string, top history.Path) {
	for ; top != "" && top != "/" && confine.Within(dir, string(top)); dir = filepath.Dir(dir) {
		if n := u.files.at(dir); n.isDir() && len(n.entries()) == 0 {
			u.remove(n, history.Path(dir), "")
		}
	}
}

// replace plans to replace now with the file or link in a slot.
func (u *inversion) replace(now, kept *node) error {
	t := u.current
	content := t.Content && now.isFile() && kept.isFile()
	if content && !now.inSlot {
		if _, err := now.onDisk.Writable(); err != nil {
			return err
		}
	}
	s := u.addStep(history.Put, t.Path, now)
	s.Content, s.Size = content, now.size
	s.InPlace = content && (now.inPlace || !now.inSlot && needsInPlace(now.onDisk, now.info))
	s.Waiting = s.InPlace || now.altered
	if s.InPlace {
		s.modified, kept.inPlace, u.rewritten[inode(now.info)] = kept.info.ModTime(), true, true
	}
	if s.Before = now.fingerprint; !s.Waiting && !strings.HasPrefix(s.Before, "file:") {
		s.Before = now.onDisk.Sum()
	}
	u.setSource(s, kept)
	u.track(now, t.Path)
	kept.detach()
	u.keepIn(s, now.detach(), t.Origin)
	u.attach(kept, t.Path)
	return nil
}

// invertInPlace takes back an append by cutting the file, a cut by appending what it kept, and a touch by another.
func (u *inversion) invertInPlace(now, kept *node) error {
	t := u.current
	if t.Kind() == "" && (now.planned || !now.isDir()) { // A folder's time is no loss.
		return nil
	}
	if !now.exists() && (t.command() || !u.single) {
		u.check(now)
		return nil
	}
	if !now.isFile() && t.Kind() != "" {
		return errNoFile
	}
	if !now.inSlot && t.Do != history.Touch {
		if _, err := now.onDisk.Writable(); err != nil {
			return err
		}
	}
	same := u.check(now)
	lostStart := !same && !now.altered && !t.command() && now.onDisk.SumStart(t.Size, t.Modified) != t.Before
	if t.Do == history.Append && (now.size < t.Size || lostStart) {
		return errNoStart
	}
	s := u.addStep(history.Touch, t.Path, now)
	s.modified = t.Modified
	switch {
	case t.Do == history.Cut:
		s.Do, now.size = history.Append, now.size+kept.size
		if s.modified.IsZero() { // Format 2 has the time on what it kept.
			s.modified = kept.info.ModTime()
		}
		u.setSource(s, kept)
	case t.Do == history.Append && now.size > t.Size:
		s.Do, s.Size = history.Cut, t.Size
		u.keepIn(s, &node{looked: true, info: now.info, size: now.size - t.Size, altered: true, moved: true}, t.Origin)
		now.size = t.Size
	}
	if now.altered, now.fingerprint = true, ""; same && now.isFile() {
		now.fingerprint = t.Before
	}
	if disk.HardLinked(now.info) {
		u.rewritten[inode(now.info)] = true
	}
	u.track(now, t.Path)
	return nil
}
