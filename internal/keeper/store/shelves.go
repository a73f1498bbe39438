package store

import (
	"slices"
	"time"
)

// Shelf is where a finished session is kept. Each is first in, first out.
type Shelf string

// The shelves.
const (
	Seen   Shelf = ""       // a client has learnt of its end; format 1 has only these
	Held   Shelf = "held"   // no client has yet
	Recent Shelf = "recent" // one reply held all of it, but may not have arrived
)

const (
	maxRecent  = 10
	keepRecent = 10 * time.Minute
)

// Hold keeps a finished session until MarkRead, unless that has happened already.
func (e *Entry) Hold() { e.move(Held, func(_ Shelf, shelved bool) bool { return !shelved }) }

// MarkRead notes that a client has learnt of the session's end. A recent one stays on its shelf, so that short commands evict no long one.
func (e *Entry) MarkRead() {
	e.move(Seen, func(from Shelf, shelved bool) bool { return !shelved || from == Held })
}

// Shelve puts a finished session on a shelf, wherever it was.
func (e *Entry) Shelve(to Shelf) { e.move(to, func(Shelf, bool) bool { return true }) }

// move puts the entry at the end of a shelf, if the condition holds for where it is now.
func (e *Entry) move(to Shelf, condition func(from Shelf, shelved bool) bool) {
	s := e.store
	e.mu.Lock()
	s.mu.Lock()
	from := e.state.Shelf
	at := slices.Index(s.shelves[from], e)
	moved := s.entries[e.ID] == e && condition(from, at >= 0)
	if moved {
		s.unshelve(e)
		s.shelves[to] = append(s.shelves[to], e)
	}
	s.mu.Unlock()
	if moved {
		e.state.Shelf, e.state.Shelved = to, time.Now()
		e.save()
	}
	e.mu.Unlock()
	if moved {
		s.Trim()
	}
}

// unshelve needs s.mu.
func (s *Store) unshelve(e *Entry) {
	for shelf, entries := range s.shelves {
		if at := slices.Index(entries, e); at >= 0 {
			s.shelves[shelf] = slices.Delete(entries, at, at+1)
		}
	}
}

// oldest returns the first entry of a shelf that has more than limit, or nil.
func (s *Store) oldest(shelf Shelf, limit int) *Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.shelves[shelf]) <= limit || s.released.Load() {
		return nil
	}
	return s.shelves[shelf][0]
}

// Trim applies each shelf's limit.
func (s *Store) Trim() {
	if e := s.oldest(Held, s.opts.MaxSessions); e != nil {
		e.MarkRead() // which trims again
	}
	for shelf, limit := range map[Shelf]int{Seen: s.opts.MaxSessions, Recent: maxRecent} {
		for e := s.oldest(shelf, limit); e != nil; e = s.oldest(shelf, limit) {
			e.Remove()
		}
	}
	for e := s.oldest(Recent, 0); e != nil; e = s.oldest(Recent, 0) {
		// Without its monotonic reading, the time also counts while a phone sleeps.
		left := keepRecent - time.Since(e.State().Shelved.Round(0))
		if left > 0 {
			s.expiry.Reset(left)
			return
		}
		e.Remove()
	}
}

// reserve books disk space, at the cost of finished sessions. A negative n gives it back.
func (s *Store) reserve(n int64) bool {
	return n == 0 || s.makeRoom(n)
}

// makeRoom drops what is least missed until n more bytes fit, and books them.
func (s *Store) makeRoom(n int64) bool {
	if s.book(n) {
		return true
	}
	for _, shelf := range []Shelf{Seen, Recent} {
		for e := s.oldest(shelf, 0); e != nil; e = s.oldest(shelf, 0) {
			e.Remove()
			if s.book(n) {
				return true
			}
		}
	}
	// What nobody has read gives up only its output, and keeps its record and exit code.
	s.mu.Lock()
	held := slices.Clone(s.shelves[Held])
	s.mu.Unlock()
	for _, e := range held {
		e.dropOutput()
		if s.book(n) {
			return true
		}
	}
	return false
}

func (s *Store) book(n int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n >= 0 && s.spooled+n > s.opts.MaxSpool {
		return false
	}
	s.spooled += n
	return true
}
