package undo

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/lock"
	"termux-mcp/internal/base/atomicfile"
)

// Begin stores c under a new id. Nothing is dropped for it yet, since the change may still fail.
func (w *Work) Begin(c Change) (*Record, error) {
	s := w.store
	r := &Record{Change: c, store: s}
	err := s.update(func(l *ledger) error {
		err := r.create(l.next)
		if errors.Is(err, fs.ErrExist) { // A kill or a power cut left the ledger behind.
			*l = s.rebuild(l.next)
			err = r.create(l.next)
		}
		if err != nil {
			return err
		}
		r.ID, r.Time = fmt.Sprintf("%d-%s", r.number, strings.ToLower(rand.Text()[:4])), time.Now()
		w.Note(r.ID)
		if err := r.Save(); err != nil {
			r.Close()
			_ = os.Remove(r.name(live))
			return err
		}
		l.next++
		l.bytes += c.cost()
		w.crowded = !c.Transient && !c.Trash && s.crowded(l)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Record) create(number int64) (err error) {
	r.number = number
	other := inTrash
	if r.Trash {
		other = inHistory
	}
	if disk.At(r.store.file(other, number, live)).Exists() {
		return fs.ErrExist
	}
	r.file, err = lock.OpenFile(r.name(live), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND)
	if err == nil {
		lock.Try(r.file)
	}
	return err
}

// Undone marks the change as taken back and frees what it kept.
func (r *Record) Undone() {
	retired := r.retire(r.Bytes, func(path string) error { return atomicfile.Rename(path, r.name(undone)) })
	if retired && r.Steps > 1 { // Only the first line is of use now.
		line, _ := json.Marshal(r.Change)
		_ = os.Truncate(r.name(undone), int64(len(line))+1)
	}
}

// Drop forgets a change that was not made.
func (r *Record) Drop() {
	_ = removeEntries(r.entries(live)) // First, as nothing would find them after a kill. retire tries again, and reports.
	r.retire(r.cost(), os.Remove)
}

func (r *Record) retire(freed int64, retire func(path string) error) bool {
	defer r.Close()
	entries := r.entries(live)
	err := r.store.update(func(l *ledger) error {
		err := retire(r.name(live))
		if err == nil {
			l.bytes = max(0, l.bytes-freed)
		}
		return err
	})
	if err == nil {
		r.store.discard(r.KeptPath())
		err = removeEntries(entries)
	}
	r.store.Warn("change "+r.ID+" could not be cleared away", err)
	return err == nil
}

// crowded never counts the newest change out, so one that just fits the budget stays although its record takes a block.
func (s *Store) crowded(l *ledger) bool {
	return l.next-l.oldest > 1 && (l.bytes > s.budget || l.next-l.oldest > maxChanges)
}

// trim drops the oldest changes until the rest fit, and returns those of them that could still be undone.
// It stops at one that is in use; a later trim goes on from there.
func (s *Store) trim() (dropped []Change) {
	var from, to int64
	s.Warn("the undo history cannot be trimmed", s.update(func(l *ledger) error {
		for from = l.oldest; s.crowded(l); l.oldest++ {
			c, err := readChange(s.file(inHistory, l.oldest, live), l.oldest)
			if !s.drop(l) {
				break
			}
			if err == nil {
				dropped = append(dropped, c)
			}
		}
		to = l.oldest
		return nil
	}))
	for number := from; number < to; number++ {
		s.discard(s.file(inHistory, number, kept))
	}
	return dropped
}

func (s *Store) drop(l *ledger) bool {
	name := s.file(inHistory, l.oldest, live)
	f, err := lock.OpenFile(name, os.O_RDONLY)
	if err == nil {
		defer lock.Close(f)
		if !lock.Try(f) {
			return false
		}
	} else {
		name = s.file(inHistory, l.oldest, undone)
	}
	l.bytes = max(0, l.bytes-s.cost(l.oldest))
	_ = os.Remove(name)
	return true
}

// discard removes something that the history kept. A folder or a large file takes long, so no call waits for that.
func (s *Store) discard(path string) {
	info, err := os.Lstat(path)
	if err != nil {
		return
	}
	if info.IsDir() || info.Size() > disk.Small {
		// Under that name the next start finds it, if this process ends first.
		dropped := s.dir + "/dropped/" + rand.Text()
		if os.MkdirAll(s.dir+"/dropped", 0o700) == nil && disk.RenameNew(disk.At(path), disk.At(dropped)) == nil {
			s.background.Go(func() { s.remove(dropped) })
			return
		}
	}
	s.remove(path)
}

func (s *Store) remove(path string) {
	err := disk.At(path).Remove()
	if !errors.Is(err, fs.ErrNotExist) { // Another process may be at it too.
		s.Warn("old undo data could not be removed", err)
	}
}
