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
	turn         turn
	single       bool // only one change is taken back

	changed, lost obstacle
	touched       []*node
	rewritten     map[string]bool // the files with several names that are written in place
}

func newInversion(p *Plan, view *confine.View) *inversion {
	return &inversion{
		Plan: p, view: view, files: &node{real: disk.Place{View: view, Path: "/"}}, slots: &node{real: disk.At("/"), stored: true},
		rewritten: map[string]bool{},
	}
}

// invert plans the reverse of one step. It reports false if the step should stay on record, for another try.
func (u *inversion) invert(t turn) (taken bool) {
	u.turn = t
	now := u.files.at(string(t.Path))
	if now.detoured() || t.From != "" && u.files.at(string(t.From)).detoured() {
		u.changed.add(t.Path, errDetour)
	}
	var kept *node
	if t.Kept != "" {
		kept = u.slots.at(string(t.Kept))
		if !u.sound(kept) {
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
			slot.real, slot.info, slot.planned = disk.Place{}, nil, true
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
		err = u.alter(now, kept)
	default:
		err = u.unput(now, kept)
	}
	if err != nil {
		u.lost.add(t.Path, err)
	}
	u.prune(filepath.Dir(string(t.Path)), t.Made)
	if len(u.steps) == planned && u.lost.Count == lost { // A later undo by time must still find the step.
		u.plan(history.Pass, t.Path, nil)
	}
	return err == nil || kept == nil
}

// sound reports whether a slot holds what was put there. A file may have grown, if a program still had it open.
func (u *inversion) sound(kept *node) bool {
	t := u.turn
	return kept.exists() && (kept.moved || (!t.Content || kept.size >= t.Size) && (!t.Unsynced || kept.real.Sum() == t.Before))
}

// check lists the step's path as changed unless it holds what the step left there.
func (u *inversion) check(now *node) (same bool) {
	t, unsure := u.turn, false
	switch {
	case !now.exists():
		if !t.command() {
			u.changed.add(t.Path, errMissing)
		}
		return false
	case t.command():
		same = t.From != "" || t.Do == history.Touch || !writtenAfter(now, t.record.End)
	case now.known == t.After && t.After != "", t.Do == history.Touch && now.isDir():
		same = true
	case now.altered && now.known != "" && strings.HasPrefix(t.After, "file:"):
	case now.look() != nil && disk.HardLinked(now.info) && u.rewritten[inode(now.info)]:
		same = true
	default:
		if same = now.tree(&unsure).Matches(u.ctx, t.After); same && now.isFile() {
			now.known = t.After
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
		n.tree(new(bool))(func(_ string, _ disk.Place, info fs.FileInfo) bool {
			written = !info.IsDir() && info.ModTime().After(end) && !info.ModTime().After(time.Now())
			return !written
		})
	}
	return written
}

// unput takes back a step that made, replaced or moved something.
func (u *inversion) unput(now, kept *node) error {
	t := u.turn
	switch {
	case t.From != "" && !now.exists():
		if !t.command() || !u.files.at(string(t.From)).exists() {
			u.lost.add(t.Path, fault.Because(fs.ErrNotExist, "it is no longer there; undo what moved or deleted it first"))
		}
	case t.From != "":
		u.check(now)
		if u.files.at(string(t.From)) == now { // Only the letter case changed.
			u.note(u.plan(history.Respell, t.From, nil), now).from = u.at(t.Path)
			u.place(now.take(), t.From)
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
	}
	if kept != nil {
		u.bring(kept, t.Path)
	}
	return nil
}

// plan adds a step at a path, where now is.
func (u *inversion) plan(do history.Action, path history.Path, now *node) *Step {
	s := u.add(&Step{Step: history.Step{Do: do, Back: u.turn.ref()}, path: u.at(path)})
	s.Waiting = do != history.Put && do != history.Remove
	if now != nil {
		s.Old = now.look()
	}
	if now != nil && now.planned {
		s.Old, _ = disk.At("/").Lstat() // Any folder stands for it until its turn comes.
	}
	return s
}

// note has the step take n from where it will be by then.
func (u *inversion) note(s *Step, n *node) *Step {
	top, path := n.location()
	switch {
	case top == u.files:
		s.source = u.at(history.Path(path))
	case top.keptBy != nil:
		s.after, s.below = top.keptBy, path
	default:
		s.source, s.Origin = n.real, history.Path(n.real.Path)
	}
	if s.Waiting = s.Waiting || !n.pristine(); s.Waiting || s.Do != history.Put {
		return s
	}
	if n.known == "" && s.Content {
		n.known = n.tree(new(bool)).Sum()
	} else if n.known == "" {
		n.known = n.tree(new(bool)).Mark()
	}
	s.After = n.known
	return s
}

// place puts n at a path.
func (u *inversion) place(n *node, path history.Path) {
	u.files.at(string(path)).parent.adopt(filepath.Base(string(path)), n)
	n.keptBy = nil
	u.touch(n, path)
	if n.isDir() {
		n.known = "" // Later steps may change what is inside.
	}
}

func (u *inversion) touch(n *node, path history.Path) {
	if n.last == "" {
		u.touched = append(u.touched, n)
	}
	n.last = string(path)
}

// putAway has the step keep n. If an undo had brought n from a slot, the earlier steps find it under that slot's name.
func (u *inversion) putAway(s *Step, n *node, origin history.Path) {
	n.keptBy = s
	if origin != "" {
		u.slots.at(string(origin)).parent.adopt(filepath.Base(string(origin)), n)
	}
}

func (u *inversion) remove(now *node, path, origin history.Path) {
	u.touch(now, path)
	u.putAway(u.plan(history.Remove, path, now), now.take(), origin)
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
			u.note(u.plan(history.Pass, path, nil), n)
		}
		return
	}
	if there.exists() {
		u.changed.add(path, errTaken)
		u.remove(there, path, "")
	}
	s := u.note(u.plan(history.Put, path, nil), n)
	if top == u.files {
		s.from = s.source
	}
	u.place(n.take(), path)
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
	u.plan(history.Mkdir, dir, nil)
	u.place(&node{planned: true}, dir)
}

// prune removes the folder dir and those above it up to top, as far as they will be empty.
func (u *inversion) prune(dir string, top history.Path) {
	for ; top != "" && top != "/" && confine.Within(dir, string(top)); dir = filepath.Dir(dir) {
		if n := u.files.at(dir); n.isDir() && len(n.entries()) == 0 {
			u.remove(n, history.Path(dir), "")
		}
	}
}

// replace puts the file or link in a slot in the place of now.
func (u *inversion) replace(now, kept *node) error {
	t := u.turn
	content := t.Content && now.isFile() && kept.isFile()
	if content && !now.stored {
		if _, err := now.real.Writable(); err != nil {
			return err
		}
	}
	s := u.plan(history.Put, t.Path, now)
	s.Content, s.Size = content, now.size
	s.InPlace = content && (now.inPlace || !now.stored && needsInPlace(now.real, now.info))
	s.Waiting = s.InPlace || now.altered
	if s.InPlace {
		s.modified, kept.inPlace, u.rewritten[inode(now.info)] = kept.info.ModTime(), true, true
	}
	if s.Before = now.known; !s.Waiting && !strings.HasPrefix(s.Before, "file:") {
		s.Before = now.real.Sum()
	}
	u.note(s, kept)
	u.touch(now, t.Path)
	kept.take()
	u.putAway(s, now.take(), t.Origin)
	u.place(kept, t.Path)
	return nil
}

// alter takes back an append by cutting the file, a cut by appending what it kept, and a touch by another.
func (u *inversion) alter(now, kept *node) error {
	t := u.turn
	if !now.exists() && t.command() || t.Kind() == "" && (now.planned || !now.isDir()) { // A folder's time is no loss.
		return nil
	}
	if !now.isFile() && t.Kind() != "" {
		return errNoFile
	}
	if !now.stored && t.Do != history.Touch {
		if _, err := now.real.Writable(); err != nil {
			return err
		}
	}
	same := u.check(now)
	lostStart := !same && !now.altered && !t.command() && now.real.SumStart(t.Size, t.Modified) != t.Before
	if t.Do == history.Append && (now.size < t.Size || lostStart) {
		return errNoStart
	}
	s := u.plan(history.Touch, t.Path, now)
	s.modified = t.Modified
	switch {
	case t.Do == history.Cut:
		s.Do, now.size = history.Append, now.size+kept.size
		if s.modified.IsZero() { // Format 2 has the time on what it kept.
			s.modified = kept.info.ModTime()
		}
		u.note(s, kept)
	case t.Do == history.Append && now.size > t.Size:
		s.Do, s.Size = history.Cut, t.Size
		u.putAway(s, &node{looked: true, info: now.info, size: now.size - t.Size, altered: true, moved: true}, t.Origin)
		now.size = t.Size
	}
	if now.altered, now.known = true, ""; same && now.isFile() {
		now.known = t.Before
	}
	if disk.HardLinked(now.info) {
		u.rewritten[inode(now.info)] = true
	}
	u.touch(now, t.Path)
	return nil
}
