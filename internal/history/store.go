package history

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"termux-mcp/fileops/lock"
	"termux-mcp/fileops/tree"
)

// Options configure a Store.
type Options struct {
	Dir   string        // empty for a store that holds nothing
	Bytes int64         // the budget for replaced content; 0 turns undo off
	For   time.Duration // how long deleted files stay; the default is seven days
}

// Store is an undo folder.
type Store struct {
	Options
	// Locks are the locks on paths that all users of the folder share.
	Locks *lock.Set

	index      index
	expiry     expiry
	allErased  atomic.Bool // no journal is known to wait for its slots to be removed
	warn       func(error)
	announce   func(paths []string)
	background sync.WaitGroup
}

// Open touches nothing until the store is used.
func Open(options Options) *Store {
	s := &Store{Options: options, Locks: lock.NewSet("")}
	s.Bytes, s.For = tree.Blocks(s.Bytes), cmp.Or(s.For, 7*24*time.Hour)
	if s.Dir == "" {
		s.Bytes = 0
		return s
	}
	s.Dir = filepath.Clean(s.Dir)
	s.Locks, s.index.lock = lock.NewSet(s.Dir+"/locks"), lock.NewSet(s.Dir+"/index")
	return s
}

// OnWarning has warn told of trouble that no call is waiting to hear of. Call it before the store is used.
func (s *Store) OnWarning(warn func(error)) { s.warn = warn }

// Warn passes err on, unless it is nil.
func (s *Store) Warn(what string, err error) {
	if err != nil && s.warn != nil {
		s.warn(fmt.Errorf("%s: %w", what, err))
	}
}

// OnChange has announce told the old and new paths of each change that this process makes, before its reply.
// Call it before the store is used.
func (s *Store) OnChange(announce func(paths []string)) { s.announce = announce }

// Announce tells whoever OnChange named.
func (s *Store) Announce(paths []string) {
	if s.announce != nil && len(paths) > 0 {
		s.announce(paths)
	}
}

// Wait returns when what was dropped has been removed.
func (s *Store) Wait() { s.background.Wait() }

// Close stops the expiry and waits. Ending the process without it loses nothing: the next Recover goes on from there.
func (s *Store) Close() {
	s.expiry.stop()
	s.Wait()
}

// Inside reports whether the store is the folder at path or lies below it.
func (s *Store) Inside(path string) bool {
	dir, err := filepath.EvalSymlinks(s.Dir)
	return err == nil && strings.HasPrefix(dir+"/", path+"/")
}

// The extensions of a change's files.
const (
	liveFile   = ".json"
	undoneFile = ".undone"
	goneFile   = ".gone"
	keptFile   = ".kept"
)

func (s *Store) file(number int64, ext string) string {
	return s.Dir + "/changes/" + strconv.FormatInt(number, 10) + ext
}

// OldSlot is where formats 1 and 2 kept what a change replaced.
func (s *Store) OldSlot(id string) string { return s.file(Number(id), keptFile) }

// Number is the part of an id that tells the order of changes.
func Number(id string) int64 {
	digits, _, _ := strings.Cut(id, "-")
	number, _ := strconv.ParseInt(digits, 10, 48)
	return number
}
