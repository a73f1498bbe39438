package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
	"termux-mcp/session/terminal"
)

// maxTextKept is how much of a command, and of its PATH, goes into its record.
const maxTextKept = 2000

// gitEditor succeeds, which git takes as leaving the text alone: a merge goes on, an empty commit stops.
// It says so, or `git rebase -i` would report success for a list that nobody has edited.
const gitEditor = `echo "No terminal, so git's text was left unedited. Use -m, GIT_SEQUENCE_EDITOR or pty=true." >&2; true`

// Command is a command to run.
type Command struct {
	Line     string
	Dir      string
	Stdin    string
	Terminal bool
	Timeout  time.Duration // 0 is none
	// Service names a command that starts again when it exits. Only one of a name runs.
	Service string
	// Permanent leaves the command unrecorded, so that what it destroys cannot be brought back.
	Permanent bool
}

// Environment returns the variables that a command gets, unless it brings its own.
func (m *Manager) Environment(cmd Command) []string {
	return proc.Setenv(m.opts.Spawner.Env, m.defaults(cmd)...)
}

// defaults keep programs from waiting for a person. A name alone removes its variable.
func (m *Manager) defaults(cmd Command) []string {
	env := []string{"PWD=" + cmd.Dir, "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat"}
	// Into a pipe, Python holds back its output until 8 KB have come.
	if !slices.ContainsFunc(m.opts.Spawner.Env, func(pair string) bool { return strings.HasPrefix(pair, "PYTHONUNBUFFERED=") }) {
		env = append(env, "PYTHONUNBUFFERED=1")
	}
	if cmd.Terminal {
		// Python's newer REPL redraws its line at every key, which reads badly as text.
		return append(env, "TERM=xterm-256color", "COLUMNS", "LINES", "PYTHON_BASIC_REPL=1")
	}
	return append(env, "GIT_EDITOR="+gitEditor, "EDITOR=false", "VISUAL=false", "GIT_TERMINAL_PROMPT=0")
}

// CheckDir reports why commands cannot start in dir.
func CheckDir(dir string) error {
	// The dot makes a file or a folder that cannot be entered fail too.
	if _, err := os.Stat(dir + "/."); err != nil {
		return &fs.PathError{Op: "cannot enter", Path: dir, Err: errors.Unwrap(err)}
	}
	return nil
}

func check(cmd Command, env []string) error {
	if strings.ContainsRune(cmd.Line, 0) {
		return errors.New("the command holds a NUL byte, which no shell can take")
	}
	// The messages quote no entry, since it may be a secret.
	for i, pair := range env {
		name, _, set := strings.Cut(pair, "=")
		switch {
		case !set || !proc.IsIdentifier(name):
			return fmt.Errorf("env entry %d is not NAME=value, with a name of letters, digits and _; nothing ran", i+1)
		case strings.ContainsRune(pair, 0):
			return fmt.Errorf("env entry %d holds a NUL byte; nothing ran", i+1)
		case len(pair) > proc.MaxArgument:
			return fmt.Errorf("env entry %d is %d bytes, and the limit is %d; nothing ran", i+1, len(pair), proc.MaxArgument)
		}
	}
	if len(env) > maxVariables {
		return fmt.Errorf("env has %d entries, and the limit is %d; nothing ran", len(env), maxVariables)
	}
	return CheckDir(cmd.Dir)
}

const maxVariables = 1000

// start runs a command once it has a slot.
func (m *Manager) start(ctx context.Context, cmd Command, env []string, slotWait time.Duration, client string) (*Session, error) {
	if err := check(cmd, env); err != nil {
		return nil, err
	}
	if cmd.Service != "" {
		return m.startService(ctx, cmd, env, client)
	}
	if err := m.takeSlot(ctx, slotWait); err != nil {
		return nil, err
	}
	return m.launch(m.store.Add(), cmd, env, client, m.freeSlot)
}

// launch starts the command of a new entry, and follows it.
func (m *Manager) launch(entry *store.Entry, cmd Command, env []string, client string, freeSlot func()) (*Session, error) {
	s := m.newSession(entry)
	if err := s.spawn(cmd, proc.Setenv(m.Environment(cmd), env...), client); err != nil {
		entry.Remove()
		freeSlot()
		return nil, err
	}
	m.tasks.Go(func() { s.follow(freeSlot) })
	m.add(s)
	// Whoever locks does so first and ends the recorded commands next, so one of the two catches this one.
	if m.admit() != nil {
		s.end(Locked)
	}
	return s, nil
}

func (m *Manager) takeSlot(ctx context.Context, limit time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if m.trySlot() {
		return nil
	}
	select {
	case m.slots <- struct{}{}:
		if keeper.IsClosed(m.closing) { // which is what freed the slot
			m.freeSlot()
			return errClosed
		}
		return nil
	case <-time.After(limit):
		return fmt.Errorf("%d commands are already running, so %w", cap(m.slots), ErrBusy)
	case <-m.closing:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *Manager) trySlot() bool {
	select {
	case m.slots <- struct{}{}:
		return true
	default:
		return false
	}
}

func (m *Manager) freeSlot() { <-m.slots }

// takeFreeSlot is for a command that runs already, and goes on even if the limit has been lowered.
func (m *Manager) takeFreeSlot() (free func()) {
	if m.trySlot() {
		return m.freeSlot
	}
	return func() {}
}

func (m *Manager) admit() error {
	if m.opts.Admit == nil {
		return nil
	}
	return m.opts.Admit()
}

// spawn stores the record and starts the command, in that order, so that none runs that nobody could find.
func (s *Session) spawn(cmd Command, env []string, client string) error {
	opts := s.m.opts
	shell, err := opts.Spawner.LookPath(opts.Shell)
	if err == nil {
		err = s.m.admit()
	}
	if err == nil && cmd.Terminal {
		err = s.openTerminal(cmd.Stdin)
	}
	if err != nil {
		return err
	}
	s.entry.Update(func(state *store.State) {
		*state = store.State{
			ID: state.ID, Command: clip(cmd.Line), Dir: cmd.Dir, Client: client, Path: clip(proc.Getenv(env, "PATH")),
			Terminal: cmd.Terminal, Service: cmd.Service, Started: time.Now(), Running: true, Direct: true,
		}
		if cmd.Timeout > 0 {
			state.Deadline = state.Started.Add(cmd.Timeout)
		}
	})
	spec := keeper.Spec{
		ID: s.entry.ID, Client: client, Service: cmd.Service, Line: clip(cmd.Line), Permanent: cmd.Permanent,
		Argv: proc.Shell{Path: shell, Flags: opts.ShellFlags}.Args(cmd.Line), Env: env, Dir: keeper.Raw(cmd.Dir),
		Prefix: opts.Spawner.Prefix, Linker: opts.Spawner.Linker, SessionDir: keeper.Raw(opts.Dir), MaxOutput: min(opts.MaxOutput, opts.MaxSpool),
	}
	if !cmd.Terminal {
		spec.Stdin = keeper.Raw(cmd.Stdin)
	}
	s.job, err = s.m.keeper.Start(s.entry, spec, s.terminal)
	if errors.Is(err, syscall.E2BIG) {
		return fmt.Errorf("the command of %d bytes and its environment are more than the system takes; "+
			"write it to a file and run that", len(cmd.Line))
	}
	return err
}

func (s *Session) openTerminal(stdin string) (err error) {
	s.terminal, err = terminal.Open()
	if err != nil {
		return err
	}
	if err := s.terminal.CheckText(stdin); err != nil {
		s.terminal.Close()
		return err
	}
	return nil
}

// clip copies, so that a record does not keep all of a large command in memory.
func clip(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxTextKept)], ""))
}
