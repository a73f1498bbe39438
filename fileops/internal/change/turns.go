package change

import (
	"cmp"
	"path/filepath"
	"slices"

	"termux-mcp/internal/history"
)

// A turn is a step to take back.
type turn struct {
	*history.Step
	record *history.Record
	taken  *history.Taken
	time   int64
}

func (t turn) ref() history.Ref { return history.Ref{history.Number(t.record.ID), int64(t.N)} }
func (t turn) command() bool    { return t.record.Op == history.OpCommand }

// turns lists the steps that the request takes back, the latest first.
func (p *Plan) turns(request Request) []turn {
	turns := uncancelled(p.inOrder(request.Records))
	if request.Wants != nil {
		turns = wanted(turns, request.Wants)
	}
	slices.Reverse(turns)
	// A step that has been undone counts only together with the step that undid it, which is taken back first.
	redone := map[history.Ref]bool{}
	return slices.DeleteFunc(turns, func(t turn) bool {
		skip := t.Undone && !redone[t.ref()]
		redone[t.Back] = redone[t.Back] || !skip
		return skip
	})
}

// inOrder lists all steps as they were made. Those of a long command may lie between other changes.
func (p *Plan) inOrder(records []history.Record) (turns []turn) {
	p.takes = []*history.Taken{}
	var begun int64
	for i := range slices.Backward(records) {
		r := &records[i]
		taken := p.store.Take(*r)
		p.takes = append(p.takes, taken)
		begun = max(begun, r.Time.UnixNano()) // The order of the numbers holds even if the clock was set back.
		for j, at := 0, begun; j < len(r.Steps); j++ {
			at = max(at, r.Steps[j].At)
			turns = append(turns, turn{new(r.Steps[j]), r, taken, at})
		}
		r.Steps = nil
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.time, b.time) })
	return turns
}

// uncancelled leaves out each undo that took back just the steps before it, and those steps. Together they did nothing,
// and playing them back would triple the work each time that someone goes back and forth.
func uncancelled(turns []turn) []turn {
	left := turns[:0]
	for rest := turns; len(rest) > 0; {
		n, refs := 1, map[history.Ref]bool{rest[0].Back: true}
		for ; n < len(rest) && rest[n].record == rest[0].record; n++ {
			refs[rest[n].Back] = true
		}
		start := len(left)
		for ; start > 0 && refs[left[start-1].ref()]; start-- {
			delete(refs, left[start-1].ref())
		}
		cancels := len(refs) == 0
		if cancels { // Where one of those steps is itself an undo of a step that stays, all must be played back.
			for _, t := range left[start:] {
				refs[t.Back] = true
			}
			cancels = !slices.ContainsFunc(left[:start], func(t turn) bool { return refs[t.ref()] })
		}
		if cancels {
			left = left[:start]
		} else {
			left = append(left, rest[:n]...)
		}
		rest = rest[n:]
	}
	return left
}

// wanted keeps the steps that are wanted, and those that later moved or deleted what one of them had moved elsewhere.
func wanted(turns []turn, wants func(history.Step) bool) []turn {
	elsewhere := map[string]bool{}
	followed := func(path history.Path) bool {
		for path := string(path); len(path) > 1 && len(elsewhere) > 0; path = filepath.Dir(path) {
			if elsewhere[path] {
				return true
			}
		}
		return false
	}
	return slices.DeleteFunc(turns, func(t turn) bool {
		keep := wants(*t.Step) || followed(t.From) || (t.Do == history.Remove || t.Origin != "") && followed(t.Path)
		if keep && t.From != "" {
			elsewhere[string(t.Path)] = true
			delete(elsewhere, string(t.From))
		}
		return !keep
	})
}
