package keeper

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"syscall"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper/store"
	"termux-mcp/session/terminal"
)

// Start starts the command whose record is in entry. The caller must Follow the job.
// A terminal, if given, stays the caller's to close after that.
func (c *Client) Start(entry *store.Entry, spec Spec, term *terminal.Terminal) (*Job, error) {
	spec.Terminal = term != nil
	spec.Env = proc.Setenv(spec.Env, markVariable+"="+spec.ID+c.suffix)
	if c.opts.Record != nil {
		spec.Recording = c.opts.Record(spec)
	}
	r, err := c.newRun(spec, term)
	if err != nil {
		return nil, err
	}
	j := newJob(c, entry, r)
	entry.Update(j.noteShell)
	return j, nil
}

// newRun makes the pipes here and not in the keeper, so that we have them whenever it dies.
func (c *Client) newRun(spec Spec, term *terminal.Terminal) (*run, error) {
	spec.Run = rand.Text()
	r := newRun(c.folder, spec.withoutInput())
	first, firstEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	var theirs []*os.File
	if term != nil {
		r.outputs, theirs = []*os.File{term.Master, first, firstEnd}, []*os.File{term.Slave}
	} else {
		second, secondEnd, pipeErr := os.Pipe()
		r.outputs, theirs, err = []*os.File{first, second}, []*os.File{firstEnd, secondEnd}, pipeErr
	}
	defer closeFiles(theirs)
	if err == nil {
		err = c.start(r, spec, theirs)
	}
	if err != nil {
		closeFiles(r.outputs)
		return nil, err
	}
	return r, nil
}

// register makes r the run of a session, or with nil forgets it, and returns the one before.
func (c *Client) register(id string, r *run) *run {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.runs[id]
	if c.runs[id] = r; r == nil {
		delete(c.runs, id)
	}
	return before
}

// start has the keeper start a command whose pipes or terminal are in r and theirs. It never starts one twice.
func (c *Client) start(r *run, spec Spec, theirs []*os.File) (err error) {
	m := message{Op: opStart, Spec: &spec, fds: descriptors(r.outputs)}
	for _, f := range theirs {
		m.fds = append(m.fds, int(f.Fd())) // which makes it block, as programs expect
	}
	before := c.register(spec.ID, r)
	defer func() {
		if err != nil {
			c.register(spec.ID, before)
		}
	}()
	for range tries {
		l, err := c.connect()
		if err != nil {
			return err
		}
		forking := false
		switch reply, err := l.call(m, &forking); {
		case err == nil && reply.Error != "":
			return startError{reply.Error, syscall.Errno(reply.Errno)}
		case errors.Is(err, errSilent):
			return fmt.Errorf("%w, so the command may yet start; `termux-mcp status` would show it", err)
		case err == nil:
			return nil
		case forking:
			c.findShell(r, l)
			return nil
		}
	}
	return fmt.Errorf("%w each time it was asked; the command did not run", errGone)
}

// findShell finds a command by its mark, as the keeper died before it could name the shell.
func (c *Client) findShell(r *run, l *link) {
	pid := 0
	for p := range c.folder.family().All {
		if p.Mark == r.spec.ID {
			pid = min(cmp.Or(pid, p.Session), p.Session)
		}
	}
	c.mu.Lock()
	r.begin(l, pid, proc.Known(pid, "").Birth())
	c.mu.Unlock()
	_, _ = c.connect() // as in listen
}

// startError is a failure to start, as the keeper told it.
type startError struct {
	text  string
	errno syscall.Errno
}

func (e startError) Error() string { return e.text }
func (e startError) Unwrap() error { return e.errno }

// Attach takes over a command from the keeper, which stops writing to its files and moves them to the session folder.
// So it comes before they are loaded. It returns nil if the keeper does not have the command. Resume or Release the job.
func (c *Client) Attach(id, dir string) *Job {
	c.Join()
	l := c.current()
	if l == nil {
		return nil
	}
	r := newRun(c.folder, Spec{})
	c.register(id, r)
	_, _ = l.call(message{Op: opAttach, ID: id, SessionDir: Raw(dir)}, nil) // r shows what came of it
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.shell == nil {
		delete(c.runs, id)
		return nil
	}
	return newJob(c, nil, r)
}

// Resume gives an attached job its loaded record. The caller must Follow it.
func (j *Job) Resume(entry *store.Entry) {
	r := j.run.Load()
	j.entry = entry
	if r.holder != nil {
		go r.awaitHolder()
	} else if entry.State().Pid != r.shell.Pid { // the last follower died as it started
		entry.Update(j.noteShell)
	}
	if cause := cmp.Or(entry.State().EndedBy, r.storedCause()); cause != "" {
		j.End(cause)
	}
}

// Release lets the keeper forget the command. Until its result is stored, the keeper has the only other copy.
func (j *Job) Release() {
	j.closeOutputs()
	if r := j.run.Load(); r.holder != nil {
		r.releaseHolder()
	} else if l := j.client.current(); l != nil {
		l.send(message{Op: opRelease, ID: r.spec.ID})
	}
}

// closeOutputs gives up our copies of the command's outputs.
func (j *Job) closeOutputs() {
	r := j.run.Load()
	j.client.register(r.spec.ID, nil)
	closeFiles(append(r.outputs, r.holder))
}
