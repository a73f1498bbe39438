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

	"termux-mcp/session/internal/process"
	"termux-mcp/session/internal/store"
	"termux-mcp/session/spool"
	"termux-mcp/session/terminal"
)

// Session is one command and its output, whether it runs in the foreground, in the
// background or on a terminal, or was loaded from disk.
type Session struct {
	m          *Manager
	entry      *store.Entry
	process    *process.Process   // nil if it had ended before we opened the ring
	terminal   *terminal.Terminal // only with a pty
	onTerminal bool               // also after a restart, when terminal is nil

	shellExited chan struct{} // closed when the shell is gone but a child holds its output
	done        chan struct{} // closed when the record is final, or the command is left to the next daemon

	replying  sync.Mutex      // one reply at a time moves a position
	exitShown map[string]bool // the clients that have had the exit code; guarded by replying

	mu         sync.Mutex
	idIsOut    bool           // someone other than Run's caller may know the id
	signalled  syscall.Signal // the last one that Kill sent
	lastOutput time.Time
	moreOutput chan struct{} // closed at the next output; nil while nobody waits
}

func (m *Manager) newSession(entry *store.Entry) *Session {
	return &Session{m: m, entry: entry, shellExited: make(chan struct{}), done: make(chan struct{}), exitShown: map[string]bool{}}
}

// Record returns what is known of the session now.
func (s *Session) Record() Record { return recordOf(s.entry.State()) }

// Output gives access to a raw stream.
func (s *Session) Output(stream Stream) *spool.Buffer { return s.entry.Output[stream] }

// MarkRead says that a client has learnt of the session's end by other means than a Reply,
// so that it need not be held any longer.
func (s *Session) MarkRead() {
	if !s.Record().Running {
		s.entry.Told()
	}
}

func (s *Session) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Session) handOut() { s.locked(func() { s.idIsOut = true }) }

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// end starts to end every process in the session. done closes after it.
func (s *Session) end(cause Cause) {
	if s.process != nil {
		s.process.End(string(cause))
	}
}

// Kill signals every process in the session and waits briefly for the effect. TERM, the
// default, is followed by KILL. Any other signal is only sent.
func (s *Session) Kill(ctx context.Context, signal string) error {
	sig, err := parseSignal(signal)
	if err != nil || closed(s.done) {
		return err
	}
	s.locked(func() { s.signalled = sig })
	if sig != syscall.SIGTERM {
		s.process.Signal(sig)
	}
	limit := time.Second
	if sig == syscall.SIGTERM || sig == syscall.SIGKILL {
		s.end(Killed)
		limit = process.EndLimit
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
