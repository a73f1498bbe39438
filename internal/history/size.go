package history

import (
	"context"
	"math"

	"termux-mcp/fileops/tree"
)

// measure walks the slots of the wanted changes whose size the index lacks.
func (s *Store) measure(ctx context.Context, wanted func(row) bool) error {
	for r := range s.rows(math.MaxInt64, func(r row) bool { return r.unmeasured && r.state == live && wanted(r) }) {
		record, _ := s.record(r, true)
		measured := r
		measured.bytes, measured.unmeasured = 0, false
		for _, step := range record.Steps {
			size, err := tree.Size(ctx, string(step.Kept), math.MaxInt64)
			if err != nil {
				return err
			}
			measured.bytes += size
		}
		s.withIndex(func(x *index) {
			if x.get(r.number) == r {
				x.set(measured)
			}
		})
	}
	return nil
}

func (r row) trashed() bool { return r.retention != Replaced && r.undoable() && r.keepsFiles() }

// TrashSize is the disk that the trash takes. A deleted folder is measured once, when this first asks; if ctx ends
// meanwhile, the size is what was known by then.
func (s *Store) TrashSize(ctx context.Context) (size int64, err error) {
	err = s.measure(ctx, row.trashed)
	s.withIndex(func(x *index) {
		for _, r := range x.rows {
			if r.trashed() {
				size += r.bytes
			}
		}
	})
	return size, err
}

// Trashed returns the changes in the trash, the newest first, measured like TrashSize.
func (s *Store) Trashed(ctx context.Context) (entries []Entry, err error) {
	err = s.measure(ctx, row.trashed)
	for r := range s.records(math.MaxInt64, false, row.trashed) {
		entries = append(entries, r.Entry)
	}
	return entries, err
}
