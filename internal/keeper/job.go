package keeper

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper/store"
)

// maxNamed is how many detached processes a record names.
const maxNamed = 20

// Job follows one command. One goroutine, in Follow, takes every decision; the other methods only send it requests.
type Job struct {
	client *Client
	entry  *store.Entry
	run    atomic.Pointer[run] // replaced each time that a service starts again

	end    chan string // takes the first request to end, with its cause
	atOnce atomic.Bool // ending skips TERM
	leave  chan struct{}
	once   sync.Once     // closes leave
	over   chan struct{} // closed when Follow returns
}

// Events are what Follow reports, after it has stored them.
type Events struct {
	Output func()
	// Exited says that the shell has gone and the session goes on: a child holds the output, or it is a service.
	Exited func()
	// Ending comes just before the record is made final.
	Ending func()
}

// outcome is how a run ended.
type outcome struct {
	exit    *proc.Exit // nil if it cannot be known
	cause   string     // empty if it ran to its own end
	escaped bool       // a process that no signal reached still held the output
	left    string     // the ids of its detached processes, if it was ended
	goesOn  bool       // it is left to the next follower, and the other fields are unset
}

func newJob(c *Client, entry *store.Entry, r *run) *Job {
	j := &Job{client: c, entry: entry, end: make(chan string, 1), leave: make(chan struct{}), over: make(chan struct{})}
	j.run.Store(r)
	return j
}

// End asks for the end of every process in the session: TERM, then KILL. The first cause counts.
func (j *Job) End(cause string) {
	select {
	case j.end <- cause:
	default:
	}
}

// Kill is End that begins with sig, which is TERM or KILL.
func (j *Job) Kill(cause string, sig syscall.Signal) {
	j.atOnce.Store(sig == syscall.SIGKILL)
	j.End(cause)
	if sig == syscall.SIGKILL && j.entry.State().EndedBy != "" { // it is in the grace already
		j.Signal(sig)
	}
}

// Leave asks Follow to return, and to leave the command running.
func (j *Job) Leave() { j.once.Do(func() { close(j.leave) }) }

// Signal sends sig to every process in the session.
func (j *Job) Signal(sig syscall.Signal) { j.run.Load().signal(sig) }

// Over reports whether Follow has only the rest of the output to store.
func (j *Job) Over() bool { r := j.run.Load(); return r.spec.Service == "" && r.over() }

// Terminal returns the master of the command's terminal, or nil.
func (j *Job) Terminal() *os.File {
	if r := j.run.Load(); r.spec.Terminal {
		return r.outputs[0]
	}
	return nil
}

// Durable reports whether another process could go on with the command.
func (j *Job) Durable() bool { return !j.embedded() && j.entry.Stored() }

func (j *Job) embedded() bool {
	j.client.mu.Lock()
	defer j.client.mu.Unlock()
	l := j.run.Load().link
	return l != nil && l.embedded
}

// UpdateFileChanges brings the record up to date with the command's recording.
func (j *Job) UpdateFileChanges() {
	if text := j.fileChanges(); text != "" && text != j.entry.State().FileChanges {
		j.entry.Update(func(state *store.State) {
			if state.Running {
				state.FileChanges = text
			}
		})
	}
}

func (j *Job) fileChanges() string {
	r, l := j.run.Load(), j.client.current()
	if r.spec.Recording == nil || l == nil {
		return ""
	}
	reply, _ := l.call(message{Op: opResult, ID: r.spec.ID}, nil) // the history has the change anyway
	return reply.Text
}

func (j *Job) noteShell(state *store.State) {
	r := j.run.Load()
	state.Pid, state.Birth, state.NoKeeper = r.shell.Pid, r.birth, j.embedded()
	state.ExitCode, state.Signal, state.RestartAt = nil, "", time.Time{} // of a service's last run
}

// Follow runs the command to its end and stores the result, or until Leave.
func (j *Job) Follow(events Events) {
	defer close(j.over)
	if deadline := j.entry.State().Deadline; !deadline.IsZero() {
		defer time.AfterFunc(time.Until(deadline), func() { j.End(causeTimeout) }).Stop()
	}
	out := j.watch(events)
	for j.run.Load().spec.Service != "" && out.cause == "" && !out.goesOn {
		out = j.runAgain(out, events)
	}
	if out.goesOn {
		j.entry.Suspend()
		j.closeOutputs()
		return
	}
	events.Ending()
	recorded := j.fileChanges()
	j.entry.Finish(func(state *store.State) {
		setExit(state, out.exit)
		state.EndedBy, state.Escaped, state.LeftRunning = cmp.Or(state.EndedBy, out.cause), out.escaped, out.left
		state.FileChanges, state.RestartAt, state.Unlogged = cmp.Or(recorded, state.FileChanges), time.Time{}, j.client.ownClient
	})
	j.Release()
}

func setExit(state *store.State, exit *proc.Exit) {
	if exit != nil {
		state.ExitCode, state.Signal = &exit.Code, unix.SignalName(exit.Signal)
	}
}

// watch follows the current run.
func (j *Job) watch(events Events) outcome {
	r := j.run.Load()
	r.startPumps(j.entry, events.Output)
	defer func() {
		for _, pump := range r.pumps {
			pump.stop()
		}
	}()
	exited, leave := r.exited, j.leave
	var drained, endAsked chan struct{}
	for {
		select {
		case <-exited:
			if r.drains(linger) {
				return r.ownEnd()
			}
			if cause := r.storedCause(); cause != "" {
				return j.terminate(r, cause)
			}
			if r.exit != nil {
				j.entry.Update(func(state *store.State) { setExit(state, r.exit) })
				events.Exited()
			}
			exited, drained, endAsked = nil, r.whenDrained(), r.endAsked
		case <-drained:
			return r.ownEnd()
		case <-endAsked:
			j.End(cmp.Or(r.storedCause(), causeLost))
		case cause := <-j.end:
			// We may have been frozen while the command finished in good time.
			if r.spec.Service != "" || !r.over() {
				return j.terminate(r, cause)
			}
			r.signal(syscall.SIGCONT) // in case a holder was stopped before it could report
			leave = nil
		case <-leave:
			if len(j.end) == 0 && !j.Over() {
				return outcome{goesOn: true}
			}
			leave = nil
		}
	}
}

func (r *run) ownEnd() outcome {
	out := outcome{exit: r.exit, cause: r.storedCause()}
	if out.cause != "" {
		out.left = r.nameDetached()
	}
	return out
}

func (j *Job) terminate(r *run, cause string) outcome {
	// The cause is stored at once, so that the next follower would finish the job.
	j.entry.Update(func(state *store.State) { state.EndedBy = cause })
	if j.atOnce.Load() {
		r.signal(syscall.SIGKILL)
	}
	r.kill(false)
	if !waitFor(r.exited, linger) {
		r.folder.continueKeeper()
	}
	out := outcome{cause: cause, left: r.nameDetached()}
	if waitFor(r.exited, 2*killGrace) {
		out.exit = r.exit
	}
	out.escaped = !r.drains(linger)
	return out
}

func (r *run) nameDetached() string {
	var pids []string
	for _, p := range slices.Backward(r.detached()) {
		pids = append(pids, strconv.Itoa(p.Pid))
	}
	return strings.Join(pids[:min(len(pids), maxNamed)], ", ")
}
