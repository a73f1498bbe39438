package keeper

import (
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper/store"
)

const (
	// linger is how long the output may stay open after the shell's exit before that counts
	// as a background child.
	linger = 100 * time.Millisecond
	// termGrace is the time between TERM and KILL.
	termGrace = 2 * time.Second
	// killGrace is how long KILL gets. A process of another user, or one stuck in the
	// kernel, outlives it and is given up.
	killGrace = 500 * time.Millisecond
	// EndLimit is more than all the steps of ending a command take together.
	EndLimit = 2 * (termGrace + killGrace)

	maxCauseBytes = 32
)

// run is one start of a command: its shell, the processes in the shell's session, and their outputs.
type run struct {
	folder  Folder
	spec    Spec
	shell   *proc.Process // nil until it has started
	birth   string
	link    *link      // to the keeper that has it; guarded by Client.mu
	outputs []*os.File // stdout and stderr, or the terminal and the two ends of its relay
	holder  *os.File   // see holder.go
	pumps   []*pump
	seen    atomic.Int64 // when its session was last known to be its own

	endAsked chan struct{} // says that the owner may have left a storedCause
	exited   chan struct{} // closed once exit is set
	exit     *proc.Exit    // nil if it cannot be known
}

func newRun(folder Folder, spec Spec) *run {
	return &run{folder: folder, spec: spec, endAsked: make(chan struct{}, 1), exited: make(chan struct{})}
}

// storedRun makes a run of a stored record. It can be signalled, but has no outputs.
func storedRun(dir string, state store.State) *run {
	r := newRun(FolderOf(dir), Spec{ID: state.ID, SessionDir: Raw(dir), Terminal: state.Terminal})
	r.begin(nil, state.Pid, state.Birth)
	return r
}

func (r *run) begin(l *link, pid int, birth string) {
	r.link, r.shell, r.birth = l, proc.Known(pid, birth), birth
}

func (r *run) ended(exit *proc.Exit) {
	if !IsClosed(r.exited) {
		r.exit = exit
		close(r.exited)
	}
}

func (r *run) path(suffix string) string {
	return filepath.Join(string(r.spec.SessionDir), r.spec.ID+suffix)
}

// storedCause returns the reason that the owner left on ending the command, if any.
func (r *run) storedCause() string {
	file, err := os.Open(r.path(store.CauseSuffix))
	if err != nil {
		return ""
	}
	defer file.Close()
	cause, _ := io.ReadAll(io.LimitReader(file, maxCauseBytes))
	return string(cause)
}

// signal sends sig to every process in the session, and reports whether there was one. Signal 0 only asks.
func (r *run) signal(sig syscall.Signal) bool {
	if r.holder != nil {
		return r.shell.SignalBelow(sig)
	}
	if !r.shell.Alive() && !r.sessionIsOurs() {
		return false
	}
	r.seen.Store(time.Now().UnixNano())
	return r.shell.Signal(sig)
}

// sessionIsOurs is for a session whose leader has gone. Its id may have passed to a stranger that has gone too.
func (r *run) sessionIsOurs() bool {
	if !r.shell.Signal(0) {
		return false
	}
	// Ids do not come round in a moment. macOS shows no marks, so there the open output has to do.
	if time.Since(time.Unix(0, r.seen.Load())) < termGrace || !canKeep && r.outputs != nil {
		return true
	}
	for p := range r.folder.family().All {
		if p.Session == r.shell.Pid {
			return true
		}
	}
	return false
}

// terminate sends TERM, and KILL to what is left after the grace. signal reports whether it found a process.
func terminate(signal func(syscall.Signal) bool) {
	if !signal(syscall.SIGTERM) {
		return
	}
	signal(syscall.SIGCONT) // a stopped process would not act on TERM
	if !until(termGrace, func() bool { return !signal(0) }) {
		until(killGrace, func() bool { return !signal(syscall.SIGKILL) })
	}
}

// kill ends the run's session. Before a service starts again its detached processes must end too, or it would run twice.
func (r *run) kill(withDetached bool) {
	terminate(func(sig syscall.Signal) bool {
		inSession := r.signal(sig)
		return withDetached && signalAll(r.detached(), sig) || inSession
	})
}

// detached returns the processes that the command started outside its session.
func (r *run) detached() (found []proc.Relative) {
	for p := range r.folder.family().All {
		if p.Mark == r.spec.ID && p.Session != r.shell.Pid {
			found = append(found, p)
		}
	}
	return found
}

// over reports whether the command has ended by itself, whether or not we have seen all of that yet.
func (r *run) over() bool {
	if r.holder == nil && (r.shell.Alive() || !waitFor(r.exited, killGrace)) {
		return false
	}
	// A holder has the write ends open until the shell has exited.
	return hungUp(descriptor(r.outputs[0])) && (r.spec.Terminal || hungUp(descriptor(r.outputs[1])))
}

func (r *run) startPumps(entry *store.Entry, stored func()) {
	if r.spec.Terminal {
		r.pumps = []*pump{startPump(r.outputs[0], r.outputs[1:], entry, 0, stored)}
		return
	}
	for stream, f := range r.outputs {
		r.pumps = append(r.pumps, startPump(f, nil, entry, stream, stored))
	}
}

// drains stores all that has been written, and reports whether the output ends within the time.
func (r *run) drains(within time.Duration) bool {
	deadline := time.Now().Add(within)
	ended := true
	for _, pump := range r.pumps {
		ended = (waitFor(pump.ended, time.Until(deadline)) || pump.flush()) && ended
	}
	return ended
}

func (r *run) whenDrained() chan struct{} {
	drained := make(chan struct{})
	go func() {
		for _, pump := range r.pumps {
			<-pump.ended
		}
		close(drained)
	}()
	return drained
}

// until polls, for what the kernel tells only a parent or not at all, and reports whether it came in time.
func until(within time.Duration, done func() bool) bool {
	deadline := time.Now().Add(within)
	for pause := time.Millisecond; !done(); pause = min(2*pause, linger) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func waitFor(ch chan struct{}, within time.Duration) bool {
	select {
	case <-ch:
		return true
	case <-time.After(within):
		return IsClosed(ch)
	}
}

// IsClosed reports whether a channel that is only ever closed has been.
func IsClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// wake fills a channel of size one without waiting.
func wake(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
