package change

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/history"
)

// manySteps is the size from which an undo saves memory. Its plan takes about 1 KiB a step.
const manySteps = 5000

// savingMemory is held while a plan has changed the garbage collector's setting, which is the whole process's.
var savingMemory sync.Mutex

// saveMemory keeps the heap from growing to twice the plan's size, as Go would let it. The last collection comes
// before the usual setting, or else the next call would be allowed that much.
func (p *Plan) saveMemory() {
	if !savingMemory.TryLock() {
		return
	}
	usual := debug.SetGCPercent(10)
	p.cleanUp = append(p.cleanUp, func() {
		p.steps, p.undone = nil, nil
		debug.FreeOSMemory()
		debug.SetGCPercent(usual)
		savingMemory.Unlock()
	})
}

// A Request names what an undo takes back.
type Request struct {
	Records []history.Record        // the newest first; Undo takes their steps away
	Wants   func(history.Step) bool // nil for all steps
	View    *confine.View
	// Force goes ahead where a path has changed since, and passes over what cannot come back.
	Force bool
	// Refused are the steps to pass over, each with the error that an earlier try met.
	Refused map[history.Ref]error
}

// Undo adds the steps that take changes back, which makes this plan a change like any other: it keeps what it displaces.
// It changes nothing yet. The effects are complete also with an error that says why the plan must not be committed.
func (p *Plan) Undo(request Request) (history.Effects, error) {
	u := newInversion(p, request.View)
	u.single = len(request.Records) == 1
	var oldest *history.Record
	counted := map[*history.Record]bool{}
	past := p.selectSteps(request)
	if len(past) > manySteps {
		p.saveMemory()
	}
	for i, t := range past {
		past[i] = pastStep{} // The plan takes as much memory again.
		if err := p.ctx.Err(); err != nil {
			return history.Effects{}, err
		}
		if err := request.Refused[t.ref()]; err != nil {
			u.lost.add(t.Path, err)
		} else if u.invert(t) {
			t.taken.Add(*t.Step)
		}
		oldest, counted[t.record] = t.record, true
	}
	if oldest == nil {
		return history.Effects{}, history.ErrUndone
	}
	effects := u.effects()
	effects.Changes = len(counted)
	p.Keeping, p.header.Undoes, p.header.Count = keepOrLeave, oldest.ID, effects.Paths()
	if p.header.Path = cmp.Or(oldest.From, oldest.Path); oldest.From != "" {
		p.header.From = oldest.Path
	}
	if len(counted) == 1 && request.Wants == nil {
		p.header.Count = oldest.Count
	} else {
		p.header.Path, p.header.From = history.Path(cmp.Or(effects.First(), string(oldest.Path))), ""
	}
	// What this displaces may be the owner's own work. A command's steps have no fingerprints that would rule that out.
	if len(counted) > 1 || effects.Changed.Count > 0 || oldest.Op == history.OpCommand {
		p.header.Retention = history.Deleted
	}
	return effects, u.verdict(request.Force)
}

// Undoes is the id of the oldest change that the plan takes back.
func (p *Plan) Undoes() string { return p.header.Undoes }

// An obstacle is the first of the paths that stand in an undo's way for one kind of reason.
type obstacle struct {
	history.Paths
	first error
	seen  map[string]bool
}

func (o *obstacle) add(path history.Path, err error) {
	if o.first == nil {
		o.first, o.seen = err, map[string]bool{}
	}
	if !o.seen[string(path)] {
		o.seen[string(path)] = true
		o.Add(string(path))
	}
}

// others names the paths after the first.
func (o *obstacle) others() string {
	const named = 10
	if o.Count == 1 {
		return ""
	}
	text := "; likewise " + strings.Join(o.First[1:min(len(o.First), named)], ", ")
	if o.Count > named {
		text += fmt.Sprintf(" and %d more", o.Count-named)
	}
	return text
}

// verdict refuses a plan that has met obstacles, unless it is forced and can do something.
func (u *inversion) verdict(force bool) error {
	changed, lost := &u.changed, &u.lost
	switch {
	case lost.Count > 0 && len(u.steps) == 0:
		u.Failed = lost.First[0]
		return fault.Because(lost.first, "%s%s", fault.Cause(lost.first), lost.others())
	case changed.Count > 0 && !force:
		u.Failed = changed.First[0]
		return fault.Because(changed.first, "%s%s", fault.Cause(changed.first), changed.others())
	case lost.Count > 0 && !force:
		u.Failed = lost.First[0]
		return fault.Because(fault.ErrChanged, "%s%s; a forced undo takes back the rest", fault.Cause(lost.first), lost.others())
	case lost.Count > 0:
		u.Note(fmt.Sprintf("%s could not be taken back, as %s%s", lost.First[0], fault.Cause(lost.first), lost.others()))
	}
	return nil
}

// effects compares where each thing that a step touches is now with where it ends up.
func (u *inversion) effects() history.Effects {
	effects := history.Effects{Changed: u.changed.Paths, Lost: u.lost.Paths}
	for _, n := range u.tracked {
		top, path := n.location()
		switch {
		case top != u.files && !n.inSlot && !n.planned:
			if now := u.files.at(n.last); !now.inSlot || !now.exists() { // Otherwise it only makes way for its old self.
				effects.Removed.Add(n.onDisk.Abs)
			}
		case top != u.files || n.planned || n.altered && n.isDir() && !n.moved:
		case n.inSlot || n.altered && path == n.onDisk.Abs:
			effects.Restored.Add(path)
		case path != n.onDisk.Abs:
			effects.MovedBack.Add(path)
		}
	}
	return effects
}

var (
	errDamaged    = fault.Because(fault.ErrNoChange, "what was kept of it is missing or damaged")
	errTaken      = fault.Because(fault.ErrChanged, "it has changed since: something else has that name now")
	errMissing    = fault.Because(fault.ErrChanged, "it has changed since: it was deleted or moved")
	errViaSymlink = fault.Because(fault.ErrChanged, "it has changed since: a folder on the way to it is now a symlink")
	errNotEmpty   = errors.New("it is no longer empty")
	errNoFile     = errors.New("it is no longer a file")
	errNoStart    = errors.New("the text that it was appended to has changed, and an append keeps no copy of that")
)

func (u *inversion) at(path history.Path) disk.Path {
	return disk.Path{View: u.view, Abs: string(path)}
}
