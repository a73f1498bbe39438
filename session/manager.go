// Package session runs commands and keeps their results. A session is one command and its
// output; it belongs to no connection.
//
// Lock order: Session.store, a Buffer's lock, then Session.mu or Manager.mu. Nothing else
// is taken under those two.
package session

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/base/proc"
	"termux-mcp/session/spool"
)

// Errors that a caller may want to add a next step to.
var (
	ErrUnknown    = errors.New("is unknown")
	ErrEvicted    = errors.New("was evicted to make room for newer ones, or belongs to another termux-mcp process")
	ErrBusy       = errors.New("the command did not run")
	ErrNoTerminal = errors.New("has no terminal")
	ErrFinished   = errors.New("has finished and takes no input")
	errClosed     = errors.New("termux-mcp is shutting down; the command did not run")
)

// Options configure a Manager.
type Options struct {
	Spawner     proc.Spawner
	Shell       string
	ShellFlags  []string // go before -c
	Dir         string   // holds the ring; no other process may use it
	MaxRunning  int
	MaxSessions int   // finished ones in the ring
	MaxOutput   int64 // kept from the start of one stream
	MaxSpool    int64 // on disk for all sessions
	Warn        func(error)
}

// Manager owns the running sessions and the ring of finished ones.
type Manager struct {
	opts     Options
	places   chan struct{} // one token for each running command
	closing  chan struct{}
	settling sync.WaitGroup // sessions that are starting, running or waiting to be forgotten
	warnSave sync.Once

	mu       sync.Mutex
	sessions map[string]*Session
	ring     []*Session // in the order in which they finished
	spooled  int64
	closed   bool
}

// Open loads the ring in opts.Dir. Damage there is a warning, never an error.
func Open(opts Options) *Manager {
	m := &Manager{
		opts: opts, places: make(chan struct{}, opts.MaxRunning),
		closing: make(chan struct{}), sessions: map[string]*Session{},
	}
	for _, record := range Records(opts.Dir, opts.Warn) {
		s := m.restore(record)
		m.sessions[record.ID], m.ring = s, append(m.ring, s)
	}
	slices.SortStableFunc(m.ring, func(a, b *Session) int { return a.record.Ended.Compare(b.record.Ended) })
	m.sweep()
	m.evictWhile(func() bool { return len(m.ring) > opts.MaxSessions || m.spooled > opts.MaxSpool })
	return m
}

func (m *Manager) restore(record Record) *Session {
	s := &Session{m: m, id: record.ID, record: record, saved: true, kept: true, ending: true, done: make(chan struct{})}
	close(s.done)
	for stream := range s.output {
		var size int64
		s.output[stream], size = spool.Load(m.spoolOptions(record.ID, Stream(stream)), record.Bytes[stream])
		m.spooled += size
	}
	if record.Running {
		s.record.Running, s.record.EndedBy, s.record.Ended = false, Lost, time.Now()
		s.save()
	}
	return s
}

// sweep removes the files that belong to no session: output that was never given an id,
// and what goes with a damaged record.
func (m *Manager) sweep() {
	entries, _ := os.ReadDir(m.opts.Dir)
	for _, entry := range entries {
		path := filepath.Join(m.opts.Dir, entry.Name())
		id, kind, _ := strings.Cut(entry.Name(), ".")
		ours := kind == recordSuffix[1:] || strings.HasPrefix(kind, "std")
		if ours && m.sessions[id] == nil || atomicfile.IsTemp(path) {
			os.Remove(path)
		}
	}
}

func (m *Manager) spoolOptions(id string, stream Stream) spool.Options {
	return spool.Options{Path: filepath.Join(m.opts.Dir, id+"."+stream.String()), Limit: m.opts.MaxOutput, Reserve: m.reserve}
}

// reserve books disk space, at the cost of the oldest finished sessions.
func (m *Manager) reserve(n int64) bool {
	if n > 0 {
		m.evictWhile(func() bool { return m.spooled+n > m.opts.MaxSpool })
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if n > 0 && m.spooled+n > m.opts.MaxSpool {
		return false
	}
	m.spooled += n
	return true
}

// evictWhile drops the oldest finished sessions for as long as tooFull, called under the lock, holds.
func (m *Manager) evictWhile(tooFull func() bool) {
	for {
		m.mu.Lock()
		if len(m.ring) == 0 || !tooFull() {
			m.mu.Unlock()
			return
		}
		oldest := m.ring[0]
		m.ring[0], m.ring = nil, m.ring[1:]
		m.mu.Unlock()
		m.remove(oldest)
	}
}

// retire gives a finished and saved session its place in the ring.
func (m *Manager) retire(s *Session) {
	m.mu.Lock()
	m.ring = append(m.ring, s)
	m.mu.Unlock()
	m.evictWhile(func() bool { return len(m.ring) > m.opts.MaxSessions })
}

// remove deletes a finished session. Its record goes first, so a kill leaves only orphans.
func (m *Manager) remove(s *Session) {
	m.mu.Lock()
	delete(m.sessions, s.id)
	m.mu.Unlock()
	if s.saved {
		os.Remove(s.recordPath())
	}
	for _, buffer := range s.output {
		buffer.Remove()
	}
}

// Get finds a session by its id.
func (m *Manager) Get(id string) (*Session, error) {
	id = strings.TrimSpace(id)
	m.mu.Lock()
	s := m.sessions[id]
	m.mu.Unlock()
	switch {
	case s != nil && s.keep():
		return s, nil
	case wasIssued(id):
		return nil, fmt.Errorf("session %s %w", id, ErrEvicted)
	}
	return nil, fmt.Errorf("session %.40q %w", id, ErrUnknown)
}

func (m *Manager) all() []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.sessions))
}

// List returns the running sessions and the ring, oldest first. It hands out ids,
// so whatever it lists is kept.
func (m *Manager) List() []Record {
	var records []Record
	for _, s := range m.all() {
		if s.listed() && s.keep() {
			records = append(records, s.Record())
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return cmp.Or(byStart(a, b), cmp.Compare(a.ID, b.ID)) })
	return records
}

// Close ends every running command and saves it as cut off. The calls that were waiting return.
func (m *Manager) Close() {
	m.mu.Lock()
	if !m.closed {
		m.closed = true
		close(m.closing)
	}
	m.mu.Unlock()
	for _, s := range m.all() {
		s.terminate(Stopped)
	}
	settled := make(chan struct{})
	go func() {
		m.settling.Wait()
		close(settled)
	}()
	select {
	case <-settled:
	case <-time.After(endLimit): // a start that is stuck in the kernel must not hold up the exit
	}
}
