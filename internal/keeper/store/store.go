// Package store keeps sessions' records and output in one folder, and decides how long.
//
//	ID.json                    the State, written before the command runs and at each change
//	ID.stdout, ID.stderr       the start of each stream, once there is any
//	ID.stdout.tail and so on   the end of a stream that passed its limit
//	ID.exit, ID.cause          left by other processes: an old holder's exit status, and why the owner ended it
//
// Lock order: Entry.mu, a Buffer's lock, Store.mu. A running command's Buffer may also take the
// first two of a finished one, to make room.
package store

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/session/spool"
)

// Options configure a Store.
type Options struct {
	Dir         string
	MaxSessions int   // that have been seen, and as many that have not
	MaxOutput   int64 // kept from the start of one stream
	MaxSpool    int64 // on disk for all output
	Warn        func(error)
	Remake      func() // makes the folder ours again after someone has deleted it
	Removed     func(id string)
}

// Store is the sessions of one folder, which no other process may write.
type Store struct {
	opts     Options
	warnOnce sync.Once
	released atomic.Bool
	expiry   *time.Timer // of the oldest recent session

	mu      sync.Mutex
	entries map[string]*Entry
	queues  map[Queue][]*Entry
	spooled int64
}

// Open loads a folder. Damage there is a warning, never an error.
// Entries that are still Running can take more output, and the caller must Finish or Suspend them.
func Open(opts Options) *Store {
	s := newStore(opts)
	states := Read(opts.Dir, opts.Warn)
	slices.SortStableFunc(states, func(a, b State) int { return cmp.Or(a.Queued, a.Ended).Compare(cmp.Or(b.Queued, b.Ended)) })
	for _, state := range states {
		s.load(state)
	}
	s.sweep()
	s.Trim()
	s.makeRoom(0)
	return s
}

func newStore(opts Options) *Store {
	s := &Store{opts: opts, entries: map[string]*Entry{}, queues: map[Queue][]*Entry{}}
	s.expiry = time.AfterFunc(keepRecent, s.Trim)
	s.expiry.Stop()
	return s
}

func (s *Store) load(state State) *Entry {
	if state.Queue != Unseen && state.Queue != Recent {
		state.Queue = Seen
	}
	e := &Entry{ID: state.ID, store: s, state: state, onDisk: true, service: state.Service != ""}
	for stream := range e.Output {
		buffer, size := e.loadStream(stream)
		e.Output[stream] = buffer
		s.mu.Lock()
		s.spooled += size
		s.mu.Unlock()
		if state.Running {
			buffer.Reopen() // which removes the tail's file
		}
	}
	for stream, buffer := range e.Output {
		if state.Running && e.service && buffer.Overflowed() {
			e.mirrorTail(stream)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries[e.ID] = e
	if !state.Running {
		s.queues[state.Queue] = append(s.queues[state.Queue], e)
	}
	return e
}

// sweep removes the files that belong to no session, such as those of a damaged record.
func (s *Store) sweep() {
	files, _ := os.ReadDir(s.opts.Dir)
	for _, file := range files {
		id, kind, _ := strings.Cut(file.Name(), ".")
		ours := strings.HasPrefix(kind, "std") || slices.Contains([]string{recordSuffix, ExitSuffix, CauseSuffix}, "."+kind)
		if ours && s.entries[id] == nil || atomicfile.IsTemp(file.Name()) {
			os.Remove(filepath.Join(s.opts.Dir, file.Name()))
		}
	}
}

// Add makes the entry of a new command, with an unused id. It is on disk after its first Update.
func (s *Store) Add() *Entry { return s.add(false) }

// AddService is Add for a service, of whose output the latest matters most.
func (s *Store) AddService() *Entry { return s.add(true) }

func (s *Store) add(service bool) *Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := &Entry{ID: newID(), store: s, service: service}
	for s.entries[e.ID] != nil {
		e.ID = newID()
	}
	e.state.ID = e.ID
	for stream := range e.Output {
		e.Output[stream] = spool.New(e.spoolOptions(stream))
		e.Output[stream].Save() // so that even a little output goes to disk
	}
	s.entries[e.ID] = e
	return e
}

// Entries lists every entry, in no order.
func (s *Store) Entries() []*Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.entries))
}

// Repair writes again all that we still have, after someone has deleted the folder.
func (s *Store) Repair() {
	if s.released.Load() {
		return
	}
	if s.opts.Remake != nil {
		s.opts.Remake()
	}
	for _, e := range s.Entries() {
		e.mu.Lock()
		running := e.state.Running
		if !e.state.Started.IsZero() {
			e.save()
		}
		e.mu.Unlock()
		for _, buffer := range e.Output {
			if running {
				buffer.Save()
			}
		}
	}
}

// Release leaves the folder to the next process. Entries can still be read, but nothing more is written or removed.
func (s *Store) Release() {
	s.released.Store(true)
	s.expiry.Stop()
}

func (s *Store) forget(e *Entry) {
	s.mu.Lock()
	s.dequeue(e)
	delete(s.entries, e.ID)
	s.mu.Unlock()
	s.opts.Removed(e.ID)
}

func (s *Store) path(id, suffix string) string { return filepath.Join(s.opts.Dir, id+suffix) }

func (s *Store) warnUnsaved(err error) {
	s.warnOnce.Do(func() { s.opts.Warn(fmt.Errorf("sessions are kept in memory and will not survive a restart: %w", err)) })
}
