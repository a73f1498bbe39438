package session

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
	"termux-mcp/session/spool"
	"termux-mcp/session/terminal"
)

// Session is one command and its output, whether it runs in the foreground, in the
// background or on a terminal, or was loaded from disk.
type Session struct {
	m           *Manager
	entry       *store.Entry
	job         *keeper.Job        // nil if it had ended before we got it
	terminal    *terminal.Terminal // only with a pty
	onTerminal  bool               // also after it has ended, when terminal may be nil
	fed         int64              // how much of the output the terminal has seen
	foreign     bool               // it was taken up from another kind of process
	followerDir string             // the session folder of the living process that follows this service; the entry is then a snapshot

	done chan struct{} // closed when the record is final, or the command is left to the next daemon

	replying  sync.Mutex     // one reply at a time moves a position
	exitShown map[string]int // the runs whose exit code each client has had; guarded by replying

	mu          sync.Mutex
	idRevealed  bool           // someone other than Run's caller may know the id
	signalled   syscall.Signal // the last one that Kill sent
	lastOutput  time.Time
	moreOutput  chan struct{} // closed at the next output; nil while nobody waits
	shellExited chan struct{} // closed and replaced when the shell is gone but the session goes on
}

func (m *Manager) newSession(entry *store.Entry) *Session {
	return &Session{m: m, entry: entry, shellExited: make(chan struct{}), done: make(chan struct{}), exitShown: map[string]int{}}
}

// Record returns what is known of the session now.
func (s *Session) Record() Record { return recordOf(s.entry.State()) }

// Output gives access to a raw stream.
func (s *Session) Output(stream Stream) *spool.Buffer { return s.entry.Output[stream] }

// MarkRead says that a client has learnt of the session's end by other means than a Reply,
// so that it need not be held any longer.
func (s *Session) MarkRead() {
	if !s.Record().Running {
		s.entry.MarkRead()
	}
}

func (s *Session) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Session) revealID() { s.locked(func() { s.idRevealed = true }) }

// end starts to end every process in the session. done closes after it.
func (s *Session) end(cause Cause) {
	if s.job != nil {
		s.job.End(string(cause))
	}
}

// leave lets the command run on without us, or ends it if it cannot.
func (s *Session) leave(cause Cause) {
	if s.job != nil && s.job.Durable() {
		s.job.Leave()
	} else {
		s.end(cause)
	}
}

// Kill signals every process in the session and waits briefly for the effect. TERM, the
// default, is followed by KILL. Any other signal is only sent. After TERM or KILL a service does not start again.
func (s *Session) Kill(ctx context.Context, signal string) error {
	sig, err := parseSignal(signal)
	if err != nil {
		return err
	}
	ends := sig == syscall.SIGTERM || sig == syscall.SIGKILL
	if name := s.entry.State().Service; ends && name != "" {
		if err := s.m.folder.ForgetService(name, s.entry.ID); err != nil {
			return err
		}
	}
	if s.followerDir != "" {
		s.killElsewhere(sig, ends)
	}
	if keeper.IsClosed(s.done) {
		return nil
	}
	s.locked(func() { s.signalled = sig })
	limit := time.Second
	if ends {
		s.job.Kill(string(Killed), sig)
		limit = keeper.EndLimit
	} else {
		s.job.Signal(sig)
	}
	select {
	case <-s.done:
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return nil
}

func parseSignal(text string) (syscall.Signal, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "-"), "SIG")
	if text == "" {
		return syscall.SIGTERM, nil
	}
	sig := unix.SignalNum("SIG" + name)
	if n, err := strconv.Atoi(name); err == nil && unix.SignalName(syscall.Signal(n)) != "" {
		sig = syscall.Signal(n)
	}
	if sig == 0 {
		return 0, fmt.Errorf("unknown signal %.20q; use a name such as TERM, KILL, INT, HUP, STOP or CONT", text)
	}
	return sig, nil
}
