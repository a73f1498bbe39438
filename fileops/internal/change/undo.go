package change

import (
	"cmp"
	"maps"
	"runtime/debug"
	"slices"
	"sync"

	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/history"
)

// heapSteps is the size of heap that an undo tries to stay within, in steps. Its plan takes about 1.2 KiB a step.
const heapSteps = 33_000

// savingMemory is held while a plan has changed the garbage collector's setting, which is the whole process's.
var savingMemory sync.Mutex

// saveMemory keeps the heap from growing to twice a large plan's size, as Go would let it. The last collection comes
// before the usual setting, or else the next call would be allowed that much.
func (p *Plan) saveMemory(steps int) {
	if steps <= heapSteps/2 || !savingMemory.TryLock() {
		return
	}
	usual := debug.SetGCPercent(max(100*heapSteps/steps-100, 10))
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
	p.saveMemory(len(past))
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
	for _, path := range slices.Sorted(maps.Keys(u.missing)) {
		u.changed.add(path, errMissing)
	}
	effects := u.effects()
	effects.Changes = len(counted)
	p.header.Undoes, p.header.Count = oldest.ID, effects.Paths()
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
