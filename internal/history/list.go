package history

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// rows yields the rows below a number that are wanted, the newest first. It holds the index for a page at a time.
func (s *Store) rows(below int64, wanted func(row) bool) iter.Seq[row] {
	return func(yield func(row) bool) {
		for size := 64; ; size *= 4 {
			var page []row
			s.withIndex(func(x *index) {
				for i, _ := x.find(below); i > 0 && len(page) < size; i-- {
					if wanted(x.rows[i-1]) {
						page = append(page, x.rows[i-1])
					}
				}
			})
			for _, r := range page {
				if below = r.number; !yield(r) {
					return
				}
			}
			if len(page) < size {
				return
			}
		}
	}
}

func (s *Store) records(below int64, all bool, wanted func(row) bool) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for r := range s.rows(below, wanted) {
			if record, err := s.record(r, all); err == nil && !yield(record) {
				return
			}
		}
	}
}

func (r row) listed() bool { return r.undoable() || r.state == undone }

// Newest yields the changes that are older than the one with that id, or all, the newest first.
func (s *Store) Newest(before string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for r := range s.records(cmp.Or(Number(before), math.MaxInt64), false, row.listed) {
			if !yield(r.Entry) {
				return
			}
		}
	}
}

// maxLater is how many later changes After looks through.
const maxLater = 1000

// After returns where the bytes are that a step of r left at its path: in the slot of the next step that displaced them,
// or at the path that they have now. It is empty where they were not kept. size is how many they were before the next
// append, or -1 if there was none.
func (s *Store) After(r Record, step Step) (at string, size int64) {
	later := slices.Collect(s.rows(math.MaxInt64, func(l row) bool { return l.number >= Number(r.ID) && l.listed() }))
	path, passed, size := step.Path, false, int64(-1)
	for _, l := range slices.Backward(later[max(len(later)-maxLater, 0):]) {
		record := r
		if l.number != Number(r.ID) {
			record, _ = s.record(l, true)
		}
		for _, next := range record.Steps {
			switch {
			case !passed:
				passed = next.N == step.N
			case next.Undone && !step.Undone || next.Back[0] > Number(r.ID): // The two cancel out.
			case next.From == path:
				path = next.Path
			case next.Path == path && (next.Do == Put || next.Do == Remove):
				return string(next.Kept), size
			case next.Path == path && next.Do == Append && size < 0:
				size = next.Size
			}
		}
	}
	return string(path), size
}

// Since returns the visible changes with a step at or after that point, the newest first, without their earlier steps.
// Those that were undone are among them. incomplete says that a change of that time was dropped or damaged.
func (s *Store) Since(since Since, visible func(Record) bool) (records []Record, incomplete bool) {
	first, start := Number(since.ID), since.Time.UnixNano()
	s.withIndex(func(x *index) {
		if first > 0 {
			start = x.get(first).first
		}
		// The numbers tell the order, whatever the clock did. An older change counts only with steps that were added later.
		for i := len(x.rows) - 1; since.ID == "" && i >= 0 && (x.rows[i].first >= start || x.rows[i].first == 0); i-- {
			first = x.rows[i].number
		}
		first = cmp.Or(first, x.next())
		incomplete = x.lastDropped().number >= first
	})
	wanted := func(r row) bool {
		return r.listed() && (r.number >= first || r.state == open || r.last > r.first && r.last >= start)
	}
	for row := range s.rows(math.MaxInt64, wanted) {
		r, err := s.record(row, true)
		incomplete = incomplete || err != nil
		// An undo of format 2 does not say which steps it took back. It cancels out with its change, so it is left out.
		if err != nil || r.Op == "undo" && Number(r.Undoes) >= first && len(r.Steps) > 0 && r.Steps[0].Back == (Ref{}) {
			continue
		}
		for Number(r.ID) < first && len(r.Steps) > 0 && r.Steps[0].At < start {
			r.Steps, r.size = r.Steps[1:], 0
		}
		if visible(r) {
			records = append(records, r)
		}
	}
	return records, incomplete
}

// HasDropped reports whether a change has ever been dropped that could still be undone.
func (s *Store) HasDropped() (has bool) {
	s.withIndex(func(x *index) { has = x.lastDropped().number > 0 })
	return has
}
