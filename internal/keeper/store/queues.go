package store

import (
	"slices"
	"time"
)

// Queue is one of the rings in which finished sessions are kept, first in, first out.
type Queue string

// The queues. Their values are stored.
const (
	Seen   Queue = ""       // a client has learnt of its end; format 1 has only these
	Unseen Queue = "held"   // no client has yet
	Recent Queue = "recent" // one reply held all of it, but may not have arrived
)

const (
	maxRecent  = 10
	keepRecent = 10 * time.Minute
)

// KeepUnseen keeps a finished session until MarkRead, unless that has happened already.
func (e *Entry) KeepUnseen() { e.move(Unseen, func(_ Queue, queued bool) bool { return !queued }) }

// MarkRead notes that a client has learnt of the session's end. A recent one stays in its queue, so that short commands evict no long one.
func (e *Entry) MarkRead() {
	e.move(Seen, func(from Queue, queued bool) bool { return !queued || from == Unseen })
}

// Enqueue puts a finished session in a queue, wherever it was.
func (e *Entry) Enqueue(to Queue) { e.move(to, func(Queue, bool) bool { return true }) }

// move puts the entry at the end of a queue, if the condition holds for where it is now.
func (e *Entry) move(to Queue, condition func(from Queue, queued bool) bool) {
	s := e.store
	e.mu.Lock()
	s.mu.Lock()
	from := e.state.Queue
	at := slices.Index(s.queues[from], e)
	moved := s.entries[e.ID] == e && condition(from, at >= 0)
	if moved {
		s.dequeue(e)
		s.queues[to] = append(s.queues[to], e)
	}
	s.mu.Unlock()
	if moved {
		e.state.Queue, e.state.Queued = to, time.Now()
		e.save()
	}
	e.mu.Unlock()
	if moved {
		s.Trim()
	}
}

// dequeue needs s.mu.
func (s *Store) dequeue(e *Entry) {
	for queue, entries := range s.queues {
		if at := slices.Index(entries, e); at >= 0 {
			s.queues[queue] = slices.Delete(entries, at, at+1)
		}
	}
}

// oldest returns the first entry of a queue that has more than limit, or nil.
func (s *Store) oldest(queue Queue, limit int) *Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queues[queue]) <= limit || s.released.Load() {
		return nil
	}
	return s.queues[queue][0]
}

// Trim applies each queue's limit.
func (s *Store) Trim() {
	if e := s.oldest(Unseen, s.opts.MaxSessions); e != nil {
		e.MarkRead() // which trims again
	}
	for queue, limit := range map[Queue]int{Seen: s.opts.MaxSessions, Recent: maxRecent} {
		for e := s.oldest(queue, limit); e != nil; e = s.oldest(queue, limit) {
			e.Remove()
		}
	}
	for e := s.oldest(Recent, 0); e != nil; e = s.oldest(Recent, 0) {
		// Without its monotonic reading, the time also counts while a phone sleeps.
		left := keepRecent - time.Since(e.State().Queued.Round(0))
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
	for _, queue := range []Queue{Seen, Recent} {
		for e := s.oldest(queue, 0); e != nil; e = s.oldest(queue, 0) {
			e.Remove()
			if s.book(n) {
				return true
			}
		}
	}
	// What nobody has read gives up only its output, and keeps its record and exit code.
	s.mu.Lock()
	unseen := slices.Clone(s.queues[Unseen])
	s.mu.Unlock()
	for _, e := range unseen {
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
