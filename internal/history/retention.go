package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/fileops/lock"
	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
)

// Retention says how long a change stays. All but Replaced are what the owner knows as the trash, and stay for Options.For.
type Retention uint8

// The retentions.
const (
	Replaced      Retention = iota // within Options.Bytes and maxChanges
	Deleted                        // whatever its size
	Command                        // within commandBytes, and it gives way when the disk is nearly full
	sharedCommand                  // a Command with slots on shared storage, which commandBytes does not limit
)

const (
	maxChanges   = 10_000
	commandBytes = 2 << 30
	reserveBytes = 200 << 20
	// maxJournalAge is the age at which a journal goes although its slots could not be removed.
	maxJournalAge = 365 * 24 * time.Hour
)

// excess picks the changes of one retention that must go so that the costs of the rest fit the limit. Each time, the
// client that holds the most loses its oldest. What costs nothing stays, and so does the newest.
func (x *index) excess(retention Retention, limit int64, cost func(row) int64) (excess []row) {
	var total, newest int64
	held, next := map[uint32]int64{}, map[uint32]int{}
	costs := func(r row) bool { return r.retention == retention && r.stored() && cost(r) > 0 }
	for _, r := range x.rows {
		if costs(r) {
			total, newest = total+cost(r), r.number
		}
	}
	for i := 0; i < len(x.rows) && total > limit; i++ {
		if costs(x.rows[i]) {
			held[x.rows[i].client] += cost(x.rows[i])
		}
	}
	for total > limit {
		var client uint32
		most := int64(-1)
		for other, amount := range held {
			if amount > most {
				client, most = other, amount
			}
		}
		i := slices.IndexFunc(x.rows[next[client]:], func(r row) bool { return r.client == client && costs(r) && r.state >= live })
		if i += next[client]; i < next[client] || x.rows[i].number == newest {
			break
		}
		r := x.rows[i]
		excess, next[client], held[client], total = append(excess, r), i+1, most-cost(r), total-cost(r)
	}
	return excess
}

func (r row) size() int64 { return r.bytes }
func (row) one() int64    { return 1 }

// Trim drops the changes for which there is no more room, and returns those of them that could still be undone.
// The caller must hold none of Locks.
func (s *Store) Trim() (lost []Change) {
	var excess []row
	look := func(x *index) {
		excess = slices.Concat(x.excess(Replaced, s.Bytes, row.size), x.excess(Replaced, maxChanges, row.one),
			x.excess(Command, commandBytes, row.size))
	}
	unmeasured, limited := false, func(r row) bool { return r.retention == Replaced || r.retention == Command }
	s.withIndex(func(x *index) {
		look(x)
		unmeasured = slices.ContainsFunc(x.rows, func(r row) bool { return r.unmeasured && r.state == live && limited(r) })
	})
	if unmeasured {
		_ = s.measure(context.Background(), limited)
		s.withIndex(look)
	}
	for _, r := range excess {
		if c, ok := s.drop(r); ok && r.state == live {
			lost = append(lost, c)
		}
		if r.bytes > tree.Small || r.total() > 16 { // No call waits for that much.
			s.background.Go(func() { s.eraseDropped(r) })
		} else {
			s.eraseDropped(r)
		}
	}
	return lost
}

// MakeRoom drops what commands have displaced on the file system of dir, the oldest first, while that is nearly
// full, or would be with need more bytes.
func (s *Store) MakeRoom(dir string, need int64) (lost []Change) {
	full := func() bool {
		var stat unix.Statfs_t
		return unix.Statfs(dir, &stat) == nil && stat.Bavail*uint64(stat.Bsize) < uint64(reserveBytes+need) //nolint:gosec // Sizes.
	}
	if !full() {
		return nil
	}
	commands := s.rows(math.MaxInt64, func(r row) bool { return r.retention >= Command && r.state == live && r.keepsFiles() })
	for _, r := range slices.Backward(slices.Collect(commands)) {
		slotDirs := []string{s.Dir}
		if r.retention == sharedCommand {
			record, _ := s.record(r, true)
			slotDirs = s.slotDirs(r.number, record)
		}
		if !slices.ContainsFunc(slotDirs, func(slotDir string) bool { return sameDisk(dir, slotDir) }) {
			continue
		}
		if c, ok := s.drop(r); ok {
			lost = append(lost, c)
			s.eraseDropped(r)
		}
		if !full() {
			break
		}
	}
	return lost
}

// sameDisk goes by size and not by device, since shared storage is a view of the disk that the home is on.
func sameDisk(a, b string) bool {
	var statA, statB unix.Statfs_t
	return unix.Statfs(a, &statA) == nil && unix.Statfs(b, &statB) == nil && statA.Blocks == statB.Blocks
}

func (r row) keepsFiles() bool { return r.bytes > 0 || r.unmeasured || r.Deleted > 0 }

// drop makes a change one that cannot be undone, so that a kill never leaves half a folder to be restored as if it were
// whole. erase does the rest. It leaves a change that is in use, and waits for an undo, which holds all of Locks.
func (s *Store) drop(r row) (c Change, ok bool) {
	holder := s.Locks.Holder()
	defer holder.Release()
	f, err := lock.OpenFile(s.file(r.number, r.ext()), os.O_RDONLY)
	if err == nil {
		defer lock.Close(f)
		if holder.Lock(context.Background(), fmt.Sprint("change ", r.number)) != nil || !lock.Try(f) {
			return c, false
		}
	}
	record, _ := s.read(r.number, r.ext(), false)
	s.withIndex(func(x *index) {
		if ok = x.get(r.number).state == r.state; !ok {
			return
		}
		name, gone := r.ext(), row{number: r.number, first: r.first, state: void}
		if r.state == live {
			gone.state = dropped
		}
		x.set(gone)
		// A full disk may have no room for the new name, and must be freed all the same.
		if err := atomicfile.Rename(s.file(r.number, name), s.file(r.number, goneFile)); err != nil {
			_ = s.erase(r.number, name, nil)
		}
	})
	return record.Change, ok
}

// erase removes the slots of a change, and more folders of slots, and then its journal.
func (s *Store) erase(number int64, ext string, more []string) error {
	record, err := s.read(number, ext, true)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := removeSlotDirs(append(more, s.slotDirs(number, record)...)); err != nil && time.Since(record.Time) < maxJournalAge {
		s.allErased.Store(false)
		return fmt.Errorf("change number %d stays in the trash: %w", number, err)
	}
	return tree.Remove(s.file(number, ext))
}

func (s *Store) eraseDropped(r row) {
	s.Warn("old undo data could not be removed", s.erase(r.number, goneFile, nil))
}

// Expire removes for good what went into the trash before the deadline. It returns the time of the oldest change that is
// not yet due, or zero if there is none. It goes on past a failure, and leaves out a change that is in use.
func (s *Store) Expire(ctx context.Context, deadline time.Time) (oldest time.Time, err error) {
	for r := range s.rows(math.MaxInt64, func(r row) bool { return r.retention != Replaced && r.stored() && r.state != pending }) {
		if last := time.Unix(0, r.last).Add(max(r.stay-s.For, 0)); !last.After(deadline) && ctx.Err() == nil {
			s.drop(r)
			s.allErased.Store(false)
		} else if oldest.IsZero() || last.Before(oldest) {
			oldest = last
		}
	}
	if s.allErased.Load() {
		return oldest, ctx.Err()
	}
	for number, ext := range s.journalFiles() {
		if ext == goneFile && ctx.Err() == nil {
			err = errors.Join(err, s.erase(number, goneFile, nil))
		}
	}
	return oldest, errors.Join(err, ctx.Err())
}
