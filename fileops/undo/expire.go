package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/trash"
	"termux-mcp/fileops/lock"
	"termux-mcp/internal/base/atomicfile"
)

// giveUp is the age at which a record goes although its files could not be removed.
const giveUp = 365 * 24 * time.Hour

// HomeTrash is the trash for the files on the store's own file system.
func (s *Store) HomeTrash() string { return s.dir + "/" + trash.HomeName }

// entries lists the change's folders, one in each trash that it may have used.
func (r *Record) entries(suffix string) []string {
	if !r.Trash {
		return nil
	}
	entries := []string{r.store.HomeTrash() + "/" + r.ID}
	steps, _ := r.steps(suffix) // Those that can be read are better than none.
	for _, step := range steps {
		entry := filepath.Dir(string(step.Kept))
		if filepath.Base(entry) == r.ID && !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

func removeEntries(entries []string) error {
	var failures []error
	for _, entry := range entries {
		// Its record must stay while a card is out or the storage permission is withdrawn, or nothing would ever remove it.
		_, err := os.Stat(filepath.Dir(filepath.Dir(entry)))
		if err == nil {
			err = trash.RemoveEntry(entry)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// TrashBytes is the disk that a change takes in the trash. If ctx ends it is what was counted until then.
func (s *Store) TrashBytes(ctx context.Context, c Change) (int64, error) {
	r := Record{Change: c, store: s, number: numberOf(c.ID)}
	var total int64
	for _, entry := range r.entries(live) {
		size, err := disk.At(entry).Size(ctx, math.MaxInt64)
		total += size
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

// Trashed returns the changes in the trash, the newest first.
func (s *Store) Trashed() []Change {
	var changes []Change
	for _, number := range slices.Backward(s.listed(inTrash)) {
		c, err := readChange(s.file(inTrash, number, live), number)
		if err == nil {
			changes = append(changes, c)
		}
	}
	return changes
}

// Expire removes for good what went into the trash before the deadline. It returns the time of the oldest change that is
// not yet due, or zero if there is none. It goes on past a failure, and leaves out a change that is in use.
func (s *Store) Expire(ctx context.Context, deadline time.Time) (oldest time.Time, err error) {
	var failures []error
	for _, number := range s.listed(inTrash) {
		for _, suffix := range []string{gone, undone, live} {
			made, err := s.expire(number, suffix, deadline)
			if err != nil {
				failures = append(failures, fmt.Errorf("change number %d stays in the trash: %w", number, err))
			}
			if !made.IsZero() && (oldest.IsZero() || made.Before(oldest)) {
				oldest = made
			}
		}
		if ctx.Err() != nil {
			return oldest, ctx.Err()
		}
	}
	return oldest, errors.Join(failures...)
}

// expire removes one record and its files, or returns the change's time if it is not yet due.
func (s *Store) expire(number int64, suffix string, deadline time.Time) (time.Time, error) {
	path := s.file(inTrash, number, suffix)
	f, err := lock.OpenFile(path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, err
	}
	defer lock.Close(f)
	r := Record{store: s, number: number}
	r.Change, err = readChange(path, number)
	if info, statErr := f.Stat(); err != nil && statErr == nil {
		r.Time = info.ModTime()
	}
	if suffix != gone && r.Time.After(deadline) {
		return r.Time, nil
	}
	if !lock.Try(f) || !disk.At(path).Exists() {
		return time.Time{}, nil
	}
	entries := r.entries(suffix)
	if !r.Trash { // The record is damaged.
		entries, _ = filepath.Glob(fmt.Sprint(s.HomeTrash(), "/", number, "-????"))
	}
	// From here on it cannot be undone, so a kill never leaves half a folder to be restored as if it were whole.
	// A full disk may have no room for the new name, and must be freed all the same.
	if atomicfile.Rename(path, s.file(inTrash, number, gone)) == nil {
		path = s.file(inTrash, number, gone)
	}
	err = removeEntries(entries)
	if err != nil && time.Since(r.Time) < giveUp {
		return time.Time{}, err
	}
	return time.Time{}, os.Remove(path)
}
