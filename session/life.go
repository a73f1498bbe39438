package session

import (
	"cmp"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/proc"
	"termux-mcp/session/internal/process"
	"termux-mcp/session/internal/store"
)

// watch carries what the process does into the store, until it ends or is left to the next daemon.
func (s *Session) watch(freePlace func()) {
	state := s.entry.State()
	defer s.m.updateLong(s)
	defer time.AfterFunc(time.Until(state.Started.Add(longAfter)), func() { s.m.updateLong(s) }).Stop()
	if !state.Deadline.IsZero() {
		defer time.AfterFunc(time.Until(state.Deadline), func() { s.end(TimedOut) }).Stop()
	}
	outcome := s.process.Watch(process.Events{Splice: s.splice, Output: s.receive, Exited: s.noteExit, Ending: s.noteEnding})
	freePlace()
	if outcome.Detached {
		s.entry.Suspend()
		close(s.done)
		return
	}
	s.finish(outcome)
	s.process.Release()
	os.Remove(filesOf(s.m.opts.Dir, state.ID).Exit)
}

func (s *Session) splice(stream, pipe int) bool {
	moved := s.entry.Output[stream].Splice(pipe)
	if moved {
		s.announceOutput()
	}
	return moved
}

func (s *Session) receive(stream int, data []byte) {
	if s.terminal != nil {
		s.terminal.Feed(data)
	}
	s.entry.Append(stream, data)
	s.announceOutput()
}

func (s *Session) announceOutput() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastOutput = time.Now()
	if s.moreOutput != nil {
		close(s.moreOutput)
		s.moreOutput = nil
	}
}

func (s *Session) noteExit(exit proc.Exit) {
	s.entry.Update(func(state *store.State) { setExit(state, &exit) })
	close(s.shellExited)
}

// noteEnding stores the cause at once, so that the next daemon would finish the job.
func (s *Session) noteEnding(cause string) {
	s.entry.Update(func(state *store.State) { state.EndedBy = cause })
}

func setExit(state *store.State, exit *proc.Exit) {
	if exit != nil {
		state.ExitCode, state.Signal = &exit.Code, unix.SignalName(exit.Signal)
	}
}

func (s *Session) finish(outcome process.Outcome) {
	s.locked(func() {
		if s.signalled == syscall.SIGKILL { // which can be quicker than the request to end
			outcome.Cause = cmp.Or(outcome.Cause, string(Killed))
		}
	})
	s.entry.Finish(func(state *store.State) {
		setExit(state, outcome.Exit)
		state.EndedBy, state.Escaped = cmp.Or(state.EndedBy, outcome.Cause), outcome.Escaped
	})
	close(s.done)
}

// leaveRunning is for a command that no call of Run waits for any more. Its end is reported, and held for a reader.
func (s *Session) leaveRunning() {
	s.m.tasks.Go(func() {
		<-s.done
		record := s.Record()
		if record.Running {
			return
		}
		s.entry.Hold()
		if s.m.opts.Ended != nil {
			s.m.opts.Ended(record)
		}
	})
}

// resume takes up a session that was loaded from disk.
func (s *Session) resume() {
	state := s.entry.State()
	if !state.Running {
		close(s.done)
		s.releaseLeftHolder(state)
		return
	}
	s.leaveRunning()
	p := adopt(s.m.opts.Dir, state)
	if p == nil || !p.Durable() {
		s.giveUp(p)
		return
	}
	s.process = p
	if state.EndedBy != "" {
		s.end(Cause(state.EndedBy))
	}
	over := p.Over()
	freePlace := s.m.takeFreePlace()
	s.m.tasks.Go(func() { s.watch(freePlace) })
	if over { // it ended while no daemon ran, and the first listing should say so
		select {
		case <-s.done:
		case <-time.After(time.Second):
		}
	}
}

// releaseLeftHolder is for a daemon that was killed after it had stored a result, but before it let the holder go.
func (s *Session) releaseLeftHolder(state store.State) {
	files := filesOf(s.m.opts.Dir, state.ID)
	if p := process.Adopt(process.ID{Pid: state.Pid, Birth: state.Birth}, !state.Terminal, files); p != nil {
		p.Release()
		os.Remove(files.Exit)
	}
}

// giveUp finishes a session whose output cannot be had any more. What is left of its processes,
// if p is not nil, could never be read or typed at again.
func (s *Session) giveUp(p *process.Process) {
	files := filesOf(s.m.opts.Dir, s.entry.ID)
	s.finish(process.Outcome{Exit: files.StoredExit(), Cause: cmp.Or(files.StoredCause(), string(Lost))})
	os.Remove(files.Exit)
	if p != nil {
		s.m.tasks.Go(func() { p.EndFromOutside(string(Lost)) })
	}
}
