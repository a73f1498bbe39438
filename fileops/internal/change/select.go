package change

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"termux-mcp/internal/history"
)

// A pastStep is a step on record, which an undo may take back.
type pastStep struct {
	*history.Step
	record *history.Record
	taken  *history.UndoneSteps
	time   int64
}

func (t pastStep) ref() history.Ref { return history.Ref{history.Number(t.record.ID), int64(t.N)} }
func (t pastStep) command() bool    { return t.record.Op == history.OpCommand }

// selectSteps lists the steps that the request takes back, the latest first.
func (p *Plan) selectSteps(request Request) []pastStep {
	past := withoutCancelled(p.inOrder(request.Records))
	if request.Wants != nil {
		past = wanted(past, request.Wants)
	}
	slices.Reverse(past)
	// A step that has been undone counts only together with the step that undid it, which is taken back first.
	redone := map[history.Ref]bool{}
	return slices.DeleteFunc(past, func(t pastStep) bool {
		skip := t.Undone && !redone[t.ref()]
		redone[t.Back] = redone[t.Back] || !skip
		return skip
	})
}

// inOrder lists all steps as they were made. Those of a long command may lie between other changes.
func (p *Plan) inOrder(records []history.Record) (past []pastStep) {
	p.undone = []*history.UndoneSteps{}
	var begun int64
	for i := range slices.Backward(records) {
		r := &records[i]
		taken := p.store.NewUndoneSteps(*r)
		p.undone = append(p.undone, taken)
		if taken.Orphans != "" {
			p.Note(fmt.Sprintf("the record of change %s is incomplete, so look in %s for more that it kept", r.ID, taken.Orphans))
		}
		begun = max(begun, r.Time.UnixNano()) // The order of the numbers holds even if the clock was set back.
		for j, at := 0, begun; j < len(r.Steps); j++ {
			at = max(at, r.Steps[j].At)
			past = append(past, pastStep{new(r.Steps[j]), r, taken, at})
		}
		r.Steps = nil
	}
	slices.SortStableFunc(past, func(a, b pastStep) int { return cmp.Compare(a.time, b.time) })
	return past
}

// withoutCancelled leaves out each undo that took back just the steps before it, and those steps. Together they did nothing,
// and playing them back would triple the work each time that someone goes back and forth.
func withoutCancelled(past []pastStep) []pastStep {
	left := past[:0]
	for rest := past; len(rest) > 0; {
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
			cancels = !slices.ContainsFunc(left[:start], func(t pastStep) bool { return refs[t.ref()] })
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
func wanted(past []pastStep, wants func(history.Step) bool) []pastStep {
	elsewhere := map[string]bool{}
	followed := func(path history.Path) bool {
		for path := string(path); len(path) > 1 && len(elsewhere) > 0; path = filepath.Dir(path) {
			if elsewhere[path] {
				return true
			}
		}
		return false
	}
	return slices.DeleteFunc(past, func(t pastStep) bool {
		keep := wants(*t.Step) || followed(t.From) || (t.Do == history.Remove || t.Origin != "") && followed(t.Path)
		if keep && t.From != "" {
			elsewhere[string(t.Path)] = true
			delete(elsewhere, string(t.From))
		}
		return !keep
	})
}
