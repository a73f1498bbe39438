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
	"strconv"
	"strings"
	"sync"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/lock"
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
	warn       *func(error)
	background *sync.WaitGroup
}

// NewStore touches nothing until it is used. With an empty dir it stores nothing.
func NewStore(dir string, budget int64) *Store {
	s := &Store{Locks: lock.NewSet(""), ledgerLock: lock.NewSet(""), background: &sync.WaitGroup{}}
	if dir != "" {
		s.dir, s.budget = filepath.Clean(dir), disk.Blocks(budget)
		s.Locks, s.ledgerLock = lock.NewSet(dir+"/locks"), lock.NewSet(dir+"/ledger")
	}
	return s
}

// OnWarning has warn told of what could not be cleared up. Call it before the store is used.
func (s *Store) OnWarning(warn func(error)) { s.warn = &warn }

// Warn passes err on, unless it is nil.
func (s *Store) Warn(what string, err error) {
	if err != nil && s.warn != nil {
		(*s.warn)(fmt.Errorf("%s: %w", what, err))
	}
}

// Wait returns when what was dropped has been removed.
func (s *Store) Wait() { s.background.Wait() }

// Dir is the store's folder, or empty if it has none.
func (s *Store) Dir() string { return s.dir }

// Budget is the most that one change can keep in the history; 0 means that undo is off.
func (s *Store) Budget() int64 { return s.budget }

// Inside reports whether the store is the folder at path or lies below it.
func (s *Store) Inside(path string) bool {
	dir, err := filepath.EvalSymlinks(s.dir)
	return err == nil && strings.HasPrefix(dir+"/", path+"/")
}

// HasDropped reports whether the history has ever had to drop a change.
func (s *Store) HasDropped() bool { return s.numbers().oldest > 1 }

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
	if s.dir == "" {
		return errors.New("there is no undo folder")
	}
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

func (s *Store) numbers() ledger {
	now := ledger{oldest: 1, next: 1}
	s.Warn("the undo history cannot be read", s.update(func(l *ledger) error {
		now = *l
		return nil
	}))
	return now
}

// listed returns the numbers that have files in one of the folders of records, in order.
func (s *Store) listed(folder string) []int64 {
	if s.dir == "" {
		return nil
	}
	entries, _ := os.ReadDir(s.dir + "/" + folder)
	var numbers []int64
	for _, entry := range entries {
		digits, _, _ := strings.Cut(entry.Name(), ".")
		number, err := strconv.ParseInt(digits, 10, 48)
		if err == nil && number > 0 {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// rebuild counts the records. No number below next is handed out again.
func (s *Store) rebuild(next int64) ledger {
	l := ledger{oldest: math.MaxInt64, next: next}
	for _, number := range s.listed(inHistory) {
		if disk.At(s.file(inHistory, number, undone)).Exists() && !disk.At(s.file(inHistory, number, live)).Exists() {
			s.discard(s.file(inHistory, number, kept))
		}
		l = ledger{min(l.oldest, number), max(l.next, number+1), l.bytes + s.cost(number)}
	}
	for _, number := range s.listed(inTrash) {
		l.next = max(l.next, number+1)
	}
	l.oldest = max(min(l.oldest, l.next), l.next-10*maxChanges)
	return l
}

// cost is what a number takes in the history: a block for its record, and what it keeps.
func (s *Store) cost(number int64) int64 {
	c, err := readChange(s.file(inHistory, number, live), number)
	if err == nil {
		return c.cost()
	}
	size, _ := disk.At(s.file(inHistory, number, kept)).Size(context.Background(), math.MaxInt64)
	if !errors.Is(err, fs.ErrNotExist) || disk.At(s.file(inHistory, number, undone)).Exists() {
		size += disk.Block
	}
	return size
}

func (c Change) cost() int64 {
	if c.Trash {
		return 0
	}
	return disk.Block + c.Bytes
}
