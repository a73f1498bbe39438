package session

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/base/proc"
	"termux-mcp/session/spool"
	"termux-mcp/session/terminal"
)

// Session is one command and its output, whether it runs in the foreground, in the
// background or on a terminal, or was loaded from disk.
type Session struct {
	m      *Manager
	id     string
	output [2]*spool.Buffer
	done   chan struct{} // closed when nothing runs any more and the record is final

	// These are unset in a session that was loaded from disk.
	process  *proc.Process
	terminal *terminal.Terminal // only with a pty
	pumps    []*pump
	cleanup  []func()      // what finish must close or stop
	reaped   chan struct{} // closed when the exit code is known
	detached chan struct{} // closed when the shell is gone but a child holds its output

	// store orders the steps between memory, disk and the ring.
	store     sync.Mutex
	saved     bool // it has a record on disk
	kept      bool // its id is out, so it ends up in the ring
	forgotten bool

	replying sync.Mutex // one reply at a time advances Shown

	mu         sync.Mutex
	record     Record
	ending     bool // someone has taken on calling finish
	signalled  bool // we sent it a signal
	exitShown  bool // a reply has given the exit code
	lastOutput time.Time
	moreOutput chan struct{} // closed at the next output; nil while nobody waits
}

// Record returns what is known of the session now.
func (s *Session) Record() Record {
	s.mu.Lock()
	record := s.record
	s.mu.Unlock()
	for stream, buffer := range s.output {
		record.Bytes[stream] = buffer.Total()
	}
	return record
}

// Output gives access to a raw stream.
func (s *Session) Output(stream Stream) *spool.Buffer { return s.output[stream] }

func (s *Session) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func (s *Session) recordPath() string { return filepath.Join(s.m.opts.Dir, s.id+recordSuffix) }

// save puts the output and then the record on disk. The caller holds store.
func (s *Session) save() {
	s.saved = true
	for _, buffer := range s.output {
		buffer.Save()
	}
	data, err := json.Marshal(s.Record())
	if err == nil {
		err = atomicfile.WriteFile(s.recordPath(), data, 0o600)
	}
	if err != nil {
		s.m.warnSave.Do(func() {
			s.m.opts.Warn(fmt.Errorf("sessions are kept in memory and will not survive a restart: %w", err))
		})
	}
}

// saveIfRunning records a command that is taking a while, before anyone has its id,
// so that a daemon killed during the first wait leaves a trace of it.
func (s *Session) saveIfRunning() {
	s.store.Lock()
	defer s.store.Unlock()
	if !closed(s.done) {
		s.save()
	}
}

// keep must come before the id is handed out. It fails if the session is already forgotten.
func (s *Session) keep() bool {
	s.store.Lock()
	defer s.store.Unlock()
	if s.kept || s.forgotten {
		return s.kept
	}
	s.kept = true
	if !s.saved {
		s.save()
	}
	if closed(s.done) {
		s.m.retire(s)
	}
	return true
}

// listed leaves out a finished session whose first reply is on its way.
func (s *Session) listed() bool {
	s.store.Lock()
	defer s.store.Unlock()
	return s.kept || !closed(s.done)
}

// forget drops a finished session whose reply holds all of it, unless its id is out.
// The caller's network may have gone meanwhile, so it stays until delivered confirms
// that the reply arrived, and is kept otherwise.
func (s *Session) forget(delivered func() bool) (kept bool) {
	s.store.Lock()
	defer s.store.Unlock()
	switch {
	case s.kept:
	case delivered != nil:
		s.m.settling.Go(func() {
			if delivered() {
				s.forget(nil)
				return
			}
			s.update(func() { s.record.Shown = [2]int64{} }) // so the next reply repeats it
			s.keep()
		})
	default:
		s.forgotten = true
		s.m.remove(s)
	}
	return s.kept
}

// receive takes a piece of output from a pump.
func (s *Session) receive(stream Stream, data []byte) {
	if s.terminal != nil {
		s.terminal.Feed(data)
	}
	s.output[stream].Append(data)
	s.update(func() {
		s.lastOutput = time.Now()
		if s.moreOutput != nil {
			close(s.moreOutput)
			s.moreOutput = nil
		}
	})
}
