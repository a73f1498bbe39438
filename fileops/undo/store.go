package undo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"termux-mcp/fileops/lock"
	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
)

// maxChanges bounds a search of the history.
const maxChanges = 10_000

// Store is an undo folder.
type Store struct {
	dir    string
	budget int64
	// Locks are the locks on paths that all users of the folder share.
	Locks *lock.Set
	// The ledger is locked while paths are, so its lock is in a file of its own.
	ledgerLock *lock.Set
}

// NewStore touches nothing until it is used. With an empty dir it stores nothing.
func NewStore(dir string, budget int64) *Store {
	if dir == "" {
		return &Store{Locks: lock.NewSet("")}
	}
	return &Store{dir: dir, budget: tree.Blocks(budget), Locks: lock.NewSet(dir + "/locks"), ledgerLock: lock.NewSet(dir + "/ledger")}
}

// Budget is the most that one change can keep; 0 means that undo is off.
func (s *Store) Budget() int64 { return s.budget }

// The ledger saves each change from looking at the others.
type ledger struct{ oldest, next, bytes int64 }

func (s *Store) lockLedger() (release func(), err error) {
	holder := s.ledgerLock.Holder()
	if err := holder.Lock(context.Background(), "ledger"); err != nil {
		holder.Release()
		return nil, err
	}
	return holder.Release, nil
}

// update lets change see and alter the ledger, alone. A ledger that cannot be written is emptied, so that it is rebuilt.
func (s *Store) update(change func(*ledger) error) error {
	release, err := s.lockLedger()
	if err != nil {
		return err
	}
	defer release()
	var l ledger
	var line [64]byte
	f, openErr := lock.OpenFile(s.dir+"/ledger", os.O_RDWR|os.O_CREATE)
	if openErr == nil {
		defer f.Close()
		_, _ = f.Read(line[:])
	}
	_, err = fmt.Sscanf(string(line[:]), "%d %d %d\n", &l.oldest, &l.next, &l.bytes)
	stored := l
	if err != nil || l.oldest < 1 || l.oldest > l.next || l.next-l.oldest > 10*maxChanges || l.bytes < 0 {
		l = s.rebuild(1)
	}
	err = change(&l)
	if openErr == nil && l != stored {
		if _, err := f.WriteAt(fmt.Appendf(nil, "%20d %20d %20d\n", l.oldest, l.next, l.bytes), 0); err != nil {
			_ = f.Truncate(0)
		}
	}
	return err
}

func (s *Store) numbers() (now ledger, err error) {
	err = s.update(func(l *ledger) error { now = *l; return nil })
	return now, err
}

// rebuild counts the records. No number below next is handed out again.
func (s *Store) rebuild(next int64) ledger {
	l := ledger{oldest: math.MaxInt64, next: next}
	entries, _ := os.ReadDir(s.dir + "/changes")
	seen := map[int64]bool{}
	for _, entry := range entries {
		digits, suffix, _ := strings.Cut(entry.Name(), ".")
		number, err := strconv.ParseInt(digits, 10, 48)
		if err != nil || number < 1 {
			continue
		}
		if "."+suffix == undone && tree.Sum(s.file(number, live)) == "" {
			_ = tree.Remove(s.file(number, kept))
		}
		if !seen[number] {
			seen[number] = true
			l = ledger{min(l.oldest, number), max(l.next, number+1), l.bytes + s.cost(number)}
		}
	}
	l.oldest = max(min(l.oldest, l.next), l.next-10*maxChanges)
	return l
}

// cost is a block for the record, and what it keeps.
func (s *Store) cost(number int64) int64 {
	c, err := s.read(number, live)
	if err == nil {
		return tree.Block + c.Bytes
	}
	size, _ := tree.Size(context.Background(), s.file(number, kept), math.MaxInt64)
	if _, undoneErr := os.Lstat(s.file(number, undone)); undoneErr == nil || !errors.Is(err, fs.ErrNotExist) {
		size += tree.Block
	}
	return size
}

// Begin stores c under a new id. Nothing is dropped for it yet, since the change may still fail.
func (w *Work) Begin(c Change) (*Record, error) {
	s := w.store
	r := &Record{Change: c, store: s}
	err := s.update(func(l *ledger) (err error) {
		create := func() {
			r.number = l.next
			r.file, err = lock.OpenFile(s.file(l.next, live), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND)
		}
		if create(); errors.Is(err, fs.ErrExist) { // A kill or a power cut left the ledger behind.
			*l = s.rebuild(l.next)
			create()
		}
		if err != nil {
			return err
		}
		lock.Try(r.file)
		r.ID, r.Time = fmt.Sprintf("%d-%s", r.number, strings.ToLower(rand.Text()[:4])), time.Now()
		w.Note(r.ID)
		if err := r.Save(); err != nil {
			r.Close()
			_ = os.Remove(s.file(r.number, live))
			return err
		}
		l.next++
		l.bytes += tree.Block + c.Bytes
		w.crowded = s.crowded(l)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Undone marks the change as taken back and frees what it kept.
func (r *Record) Undone() {
	r.retire(r.Bytes, func(path string) error { return atomicfile.Rename(path, r.store.file(r.number, undone)) })
}

// Drop forgets a change that was not made.
func (r *Record) Drop() { r.retire(tree.Block+r.Bytes, os.Remove) }

func (r *Record) retire(freed int64, retire func(path string) error) {
	defer r.Close()
	err := r.store.update(func(l *ledger) error {
		err := retire(r.store.file(r.number, live))
		if err == nil {
			l.bytes = max(0, l.bytes-freed)
		}
		return err
	})
	if err == nil {
		_ = tree.Remove(r.KeptPath())
	}
}

// crowded never counts the newest change out, so one that just fits the budget stays although its record takes a block.
func (s *Store) crowded(l *ledger) bool {
	return l.next-l.oldest > 1 && (l.bytes > s.budget || l.next-l.oldest > maxChanges)
}

// trim drops the oldest changes until the rest fit. It stops at one that is in use; a later trim goes on from there.
func (s *Store) trim() {
	var from, to int64
	_ = s.update(func(l *ledger) error {
		for from = l.oldest; s.crowded(l) && s.drop(l); {
			l.oldest++
		}
		to = l.oldest
		return nil
	})
	// A large folder takes long to remove, so others do not wait for that.
	for number := from; number < to; number++ {
		_ = tree.Remove(s.file(number, kept))
	}
}

func (s *Store) drop(l *ledger) bool {
	name := s.file(l.oldest, live)
	if f, err := lock.OpenFile(name, os.O_RDONLY); err == nil {
		defer lock.Close(f)
		if !lock.Try(f) {
			return false
		}
	} else {
		name = s.file(l.oldest, undone)
	}
	l.bytes = max(0, l.bytes-s.cost(l.oldest))
	_ = os.Remove(name)
	return true
}

// Inside reports whether the store is the folder at path or lies below it.
func (s *Store) Inside(path string) bool {
	dir, err := filepath.EvalSymlinks(s.dir)
	return err == nil && strings.HasPrefix(dir+"/", path+"/")
}
