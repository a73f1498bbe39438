package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	stopSeconds = "10"
	svTimeout   = 15 * time.Second
	// startTimeout covers a stop, and runsvdir's scan every 5 s.
	startTimeout = 20 * time.Second
	stableAfter  = 2 * time.Second // a daemon that lasts this long has started
	poll         = 100 * time.Millisecond
)

// State is what runit is doing with the service.
type State string

// The states.
const (
	Running      State = "running"
	Starting     State = "starting"
	Stopped      State = "stopped"
	Failing      State = "failing to start"
	Unsupervised State = "not supervised, as termux-services is not running"
)

// Status is the service at one moment.
type Status struct {
	State State
	Pid   int // the daemon's while Running, and that of the pause while Failing
}

func (s Service) svPath() string { return filepath.Join(s.Prefix, "bin/sv") }

// sv takes the folder's full path, which needs no SVDIR.
func (s Service) sv(dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), svTimeout)
	defer cancel()
	out, err := s.Spawner.Run(ctx, "", slices.Concat([]string{s.svPath()}, args, []string{dir})...)
	text := strings.TrimSpace(string(out.Stdout) + string(out.Stderr))
	if err == nil && out.Exit.Code != 0 {
		err = fmt.Errorf("sv %s: %s", args[len(args)-1], text)
	}
	return text, err
}

// Status asks runit about the service.
func (s Service) Status() (Status, error) {
	if err := s.installed(); err != nil {
		return Status{}, err
	}
	// The answer is "run: FOLDER: (pid 12) 3s; run: log: ...".
	text, err := s.sv(s.dir(), "status")
	word, rest, _ := strings.Cut(text, ": "+s.dir()+": ")
	status := Status{State: map[string]State{
		"run": Running, "down": Stopped, "finish": Failing, "fail": Unsupervised, "warning": Unsupervised,
	}[word]}
	if status.State == "" {
		return status, errors.Join(fmt.Errorf("cannot get the service's status from %s", s.svPath()), err)
	}
	if own, _, _ := strings.Cut(rest, ";"); status.State == Stopped && strings.Contains(own, "want up") {
		status.State = Starting // runit lets a second pass between two starts
	}
	_, _ = fmt.Sscanf(rest, "(pid %d)", &status.Pid) // a stopped service has none
	return status, nil
}

// IsParent reports whether this process was started by the service's supervisor, which works in the service's folder.
func (l Layout) IsParent() bool {
	ours, err := os.Stat(l.dir())
	parents, parentErr := os.Stat(fmt.Sprintf("/proc/%d/cwd", os.Getppid()))
	return l.Prefix != "" && err == nil && parentErr == nil && os.SameFile(ours, parents)
}

// lockOrders keeps the orders of one Stop or Start from mixing with another's. It goes on without a folder that it can lock.
func (s Service) lockOrders() (done func()) {
	dir, err := os.Open(s.dir())
	if err == nil {
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX)
	}
	return func() { dir.Close() }
}

// Enabled reports whether the service starts along with termux-services.
func (s Service) Enabled() bool { return !exists(filepath.Join(s.dir(), "down")) }

// Stop ends the daemon that runit supervises, and keeps it from starting again until Start.
func (s Service) Stop() error {
	defer s.lockOrders()()
	status, err := s.Status()
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.dir(), "down"), nil, 0o600); err != nil || status.State == Unsupervised {
		return err
	}
	if text, err := s.sv(s.dir(), "-w", stopSeconds, "force-stop"); !strings.HasPrefix(text, "kill: ") {
		return err
	}
	return nil
}

// Start starts the daemon unless it is running, and waits until it is up.
func (s Service) Start() (Status, error) { return s.start("") }

// Ending is how a running daemon is asked to make way, in the words of sv.
type Ending string

// The endings.
const (
	Terminate Ending = "term" // with its commands
	Leave     Ending = "2"    // SIGUSR2: its commands run on. A daemon of state format 1 ignores it.
)

// Restart is Start that replaces a running daemon.
func (s Service) Restart(how Ending) (Status, error) { return s.start(how) }

func (s Service) start(how Ending) (Status, error) {
	if err := s.supervise(); err != nil {
		return Status{}, err
	}
	replaced, err := s.orderStart(how)
	if err != nil {
		return Status{}, err
	}
	return s.awaitStart(replaced, how)
}

// orderStart gives runit its orders, and returns the status that has to pass.
func (s Service) orderStart(how Ending) (Status, error) {
	defer s.lockOrders()()
	before, err := s.Status()
	if err != nil {
		return before, err
	}
	if err := os.Remove(filepath.Join(s.dir(), "down")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return before, err
	}
	// Up comes first, because a restart that an agent asked for may end this process too.
	if _, err := s.sv(s.dir(), "up"); err != nil {
		return before, err
	}
	if before.State == Failing && before.Pid > 0 {
		_ = syscall.Kill(before.Pid, syscall.SIGTERM) // This ends the pause before the next try, which sv cannot do.
	}
	if before.State != Running {
		return before, nil
	}
	// A daemon that is still starting reads the new settings anyway, and could miss the signal.
	if how == "" || how == Leave && s.Ready != nil && !s.Ready(before.Pid) {
		return Status{}, nil
	}
	_, err = s.sv(s.dir(), string(how))
	return before, err
}

// awaitStart waits for the outcome of the first start after the given status.
func (s Service) awaitStart(before Status, how Ending) (Status, error) {
	last, since := before, time.Now()
	for deadline := since.Add(startTimeout); time.Now().Before(deadline); time.Sleep(poll) {
		status, err := s.Status()
		if err != nil {
			return status, err
		}
		if status != last {
			last, since = status, time.Now()
		}
		switch held := time.Since(since); {
		case !s.Enabled():
			return status, errors.New("the service was stopped before it had started")
		case status == before && status.State == Running && how == Leave:
			_, _ = s.sv(s.dir(), string(how)) // a daemon that was restarting itself has missed it
		case status == before:
		case status.State == Running && (held > stableAfter || s.Ready != nil && s.Ready(status.Pid)):
			return status, nil
		case status.State == Failing && held > stableAfter/2: // after a clean stop it passes at once
			return status, fmt.Errorf("the daemon fails to start, and is tried again every 5 s. Its log, %s, ends:\n%s",
				s.Log(), s.LatestError())
		}
	}
	return last, fmt.Errorf("the daemon did not start within %v\nSee its log, %s", startTimeout, s.Log())
}

// supervise waits until runit has taken charge of the service. If nothing has started runit,
// or Android has killed it, this starts it as a new login shell would.
func (s Service) supervise() error {
	if status, err := s.Status(); err != nil || status.State != Unsupervised {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	if _, err := s.Spawner.Run(ctx, "", filepath.Join(s.Prefix, "bin/sh"), "-c", `. "$0"`, s.starter()); err != nil {
		return fmt.Errorf("cannot start termux-services: %w", err)
	}
	for ; ctx.Err() == nil; time.Sleep(poll) {
		if status, err := s.Status(); err != nil || status.State != Unsupervised {
			return err
		}
	}
	return errors.New("termux-services did not start\n" +
		"Close all Termux sessions, open a new one, and run `termux-mcp service start`")
}

// Settled is Status once a daemon that is just starting is Ready or has failed. Until then nobody could tell it from
// one that uses another state folder, and it would miss a signal.
func (s Service) Settled() (Status, error) {
	for began := time.Now(); ; time.Sleep(poll) {
		status, err := s.Status()
		switch waited := time.Since(began); {
		case status.State == Failing && waited < stableAfter/2: // after a clean stop it passes at once
		case status.State == Starting && waited < startTimeout:
		case status.State == Running && waited < 2*stableAfter && !s.Ready(status.Pid):
		default:
			return status, err
		}
	}
}

// LatestError is the latest error in the daemon's log, or else its last lines.
func (s Service) LatestError() string {
	text, _ := os.ReadFile(s.Log()) // svlogd keeps it under 1 MB, and there may be none
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	lines = lines[max(0, len(lines)-5):]
	first := 0
	for i, line := range lines {
		_, lines[i], _ = strings.Cut(line, " ") // the time
		if strings.HasPrefix(lines[i], name+": ") {
			first = i
		}
	}
	return strings.Join(lines[first:], "\n")
}
