package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/session/spool"
	"termux-mcp/session/terminal"
)

// saveAfter is how long a command runs before it gets a record on disk unasked.
const saveAfter = time.Second

// Command is a command to run.
type Command struct {
	Line     string
	Dir      string
	Stdin    string
	Terminal bool
	Timeout  time.Duration // 0 is none
}

// start runs a command once it has a place.
// On success the caller owes settling a Done, as the session does.
func (m *Manager) start(ctx context.Context, cmd Command, patience time.Duration) (*Session, error) {
	if strings.ContainsRune(cmd.Line, 0) {
		return nil, errors.New("the command holds a NUL byte, which no shell can take")
	}
	if err := CheckDir(cmd.Dir); err != nil {
		return nil, err
	}
	if err := m.takePlace(ctx, patience); err != nil {
		return nil, err
	}
	s := &Session{m: m, id: m.freshID(), done: make(chan struct{}), reaped: make(chan struct{}), detached: make(chan struct{})}
	for stream := range s.output {
		s.output[stream] = spool.New(m.spoolOptions(s.id, Stream(stream)))
	}
	if err := s.spawn(cmd); err != nil {
		s.release()
		<-m.places
		m.settling.Add(-2)
		return nil, err
	}
	s.record = Record{
		ID: s.id, Command: strings.ToValidUTF8(cmd.Line[:min(len(cmd.Line), maxCommandKept)], ""), Dir: cmd.Dir,
		Pid: s.process.Pid, Terminal: cmd.Terminal, Started: time.Now(), Running: true,
	}
	for _, p := range s.pumps {
		go p.run()
	}
	// Under the lock, so that a timer that fires at once finds the clean-up list complete.
	s.update(func() {
		s.after(saveAfter, s.saveIfRunning)
		if cmd.Timeout > 0 {
			s.after(cmd.Timeout, func() { s.terminate(TimedOut) })
		}
	})
	m.mu.Lock()
	m.sessions[s.id] = s
	m.mu.Unlock()
	go s.supervise()
	if closed(m.closing) {
		s.terminate(Stopped) // Close may have listed the sessions a moment ago
	}
	return s, nil
}

// CheckDir reports why commands cannot start in dir.
func CheckDir(dir string) error {
	// The dot makes a file or a folder that cannot be entered fail too.
	if _, err := os.Stat(dir + "/."); err != nil {
		return &fs.PathError{Op: "cannot enter", Path: dir, Err: errors.Unwrap(err)}
	}
	return nil
}

func (m *Manager) takePlace(ctx context.Context, patience time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case m.places <- struct{}{}:
	default:
		select {
		case m.places <- struct{}{}:
		case <-time.After(patience):
			return fmt.Errorf("%d commands are already running, so %w", cap(m.places), ErrBusy)
		case <-m.closing:
			return errClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		<-m.places
		return errClosed
	}
	m.settling.Add(2)
	return nil
}

func (m *Manager) freshID() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	for {
		if id := newID(); m.sessions[id] == nil {
			return id
		}
	}
}

func (s *Session) after(d time.Duration, do func()) {
	timer := time.AfterFunc(d, do)
	s.cleanup = append(s.cleanup, func() { timer.Stop() })
}

func (s *Session) release() {
	for _, undo := range s.cleanup {
		undo()
	}
	s.cleanup = nil
}

func (s *Session) spawn(cmd Command) (err error) {
	spec := proc.Spec{
		Argv: proc.Shell{Path: s.m.opts.Shell, Flags: s.m.opts.ShellFlags}.Args(cmd.Line), Dir: cmd.Dir, Terminal: cmd.Terminal,
		Env: []string{"PWD=" + cmd.Dir, "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat"},
	}
	if cmd.Terminal {
		// Python's newer REPL redraws its line at every key, which reads badly as text.
		spec.Env = append(spec.Env, "TERM=xterm-256color", "COLUMNS", "LINES", "PYTHON_BASIC_REPL=1")
		err = s.connectTerminal(&spec, cmd.Stdin)
	} else {
		// git takes `true` as leaving its message alone: a merge goes on, an empty commit stops.
		spec.Env = append(spec.Env, "GIT_EDITOR=true", "EDITOR=false", "VISUAL=false", "GIT_TERMINAL_PROMPT=0")
		err = s.connectPipes(&spec, cmd.Stdin)
		for _, f := range spec.Files {
			defer f.Close()
		}
	}
	if err != nil {
		return err
	}
	s.process, err = s.m.opts.Spawner.Start(spec)
	if errors.Is(err, syscall.E2BIG) {
		return fmt.Errorf("the command is %d bytes, more than the system takes; write it to a file and run that", len(cmd.Line))
	}
	return err
}

func (s *Session) connectPipes(spec *proc.Spec, stdin string) error {
	for stream := range s.output {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		spec.Files[1+stream] = w
		s.cleanup = append(s.cleanup, func() { r.Close() })
		s.addPump(r, Stream(stream))
	}
	if stdin == "" {
		return nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	spec.Files[0] = r
	s.cleanup = append(s.cleanup, func() { w.Close() })
	go func() {
		_, _ = w.WriteString(stdin) // a command need not read its input
		w.Close()
	}()
	return nil
}

func (s *Session) connectTerminal(spec *proc.Spec, stdin string) error {
	t, err := terminal.Open()
	if err != nil {
		return err
	}
	s.terminal, s.cleanup = t, append(s.cleanup, t.Close)
	spec.Files = [3]*os.File{t.Slave, t.Slave, t.Slave}
	s.addPump(t.Master, Stdout)
	return t.CheckText(stdin)
}
