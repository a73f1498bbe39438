// Package undo is a thin layer over the store in which fileops keeps changes and what they displaced.
//
// Deprecated: use fileops.Engine, which lists and takes back changes.
package undo

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"termux-mcp/fileops/lock"
	"termux-mcp/fileops/tree"
	"termux-mcp/internal/history"
)

// Errors of Get and Hold.
var (
	ErrUnknown = history.ErrUnknown
	ErrUndone  = history.ErrUndone
)

// Store is an undo folder.
type Store struct {
	// Locks are the locks on paths that all users of the folder share.
	Locks *lock.Set
	store *history.Store
}

// NewStore touches nothing until it is used. With an empty dir it stores nothing.
func NewStore(dir string, budget int64) *Store {
	store := history.Open(history.Options{Dir: dir, Bytes: budget})
	return &Store{store.Locks, store}
}

// OnWarning has warn told of what could not be cleared up. Call it before the store is used.
func (s *Store) OnWarning(warn func(error)) { s.store.OnWarning(warn) }

// Warn passes err on, unless it is nil.
func (s *Store) Warn(what string, err error) { s.store.Warn(what, err) }

// Wait returns when what was dropped has been removed.
func (s *Store) Wait() { s.store.Wait() }

// Dir is the store's folder, or empty if it has none.
func (s *Store) Dir() string { return s.store.Dir }

// Budget is the most that one change can keep outside the trash; 0 means that undo is off.
func (s *Store) Budget() int64 { return s.store.Bytes }

// Inside reports whether the store is the folder at path or lies below it.
func (s *Store) Inside(path string) bool { return s.store.Inside(path) }

// HasDropped reports whether the store has ever had to drop a change.
func (s *Store) HasDropped() bool { return s.store.HasDropped() }

// HomeTrash is the trash for the files on the store's own file system.
func (s *Store) HomeTrash() string { return s.store.HomeTrash() }

// Whole reports whether what a change without steps has kept is there.
func (s *Store) Whole(c Change) bool { return !c.Kept || tree.Sum(s.store.OldSlot(c.ID)) != "" }

func changeOf(entry history.Entry) Change {
	entry.Trash, entry.Change.Bytes = entry.Retention != history.Replaced, entry.Bytes
	return convert[Change](entry.Change)
}

// Get returns the change with that id. With ErrUndone the change is returned too.
func (s *Store) Get(id string) (Change, error) {
	entry, err := s.store.Get(id)
	return changeOf(entry), err
}

// Steps returns the steps of a change that can be taken back.
func (s *Store) Steps(c Change) ([]Step, error) {
	r, err := s.store.Read(c.ID)
	return convert[[]Step](r.Steps), err
}

// Newest yields the changes that can be taken back, the newest first.
func (s *Store) Newest() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for entry := range s.store.Newest("") {
			if c := changeOf(entry); !entry.Undone && s.Whole(c) && !yield(c) {
				return
			}
		}
	}
}

// Trashed returns the changes in the trash, the newest first.
func (s *Store) Trashed() []Change {
	return slices.DeleteFunc(slices.Collect(s.Newest()), func(c Change) bool { return !c.Trash })
}

// TrashBytes is the disk that a change takes in the trash. If ctx ends it is what was counted until then.
func (s *Store) TrashBytes(ctx context.Context, c Change) (total int64, err error) {
	steps, _ := s.Steps(c)
	for i := 0; c.Trash && i < len(steps) && err == nil; i++ {
		var size int64
		size, err = tree.Size(ctx, string(steps[i].Kept), math.MaxInt64)
		total += size
	}
	return total, err
}

// Expire removes for good what went into the trash before the deadline, and returns the time of the oldest that stays.
func (s *Store) Expire(ctx context.Context, deadline time.Time) (oldest time.Time, err error) {
	return s.store.Expire(ctx, deadline)
}

// Sweep clears up after operations whose process was killed. It leaves a change that has steps to Recover.
func (s *Store) Sweep() { s.Recover(nil) }

// Recover is Sweep that hands each unfinished change with steps to settle, which must complete it or take it back.
// done says that all the steps had been made. If settle reports false, the next Recover tries again.
func (s *Store) Recover(settle func(r *Record, done bool) bool) {
	s.store.Recover(func(j *history.Journal, done bool) bool {
		return j.Steps == 0 || settle != nil && settle(&Record{changeOf(j.Summary()), s.store, j}, done)
	})
	s.store.Reconcile()
}
