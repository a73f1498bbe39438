package session

import (
	"time"

	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
	"termux-mcp/session/terminal"
)

// How much of a terminal's output is replayed to restore its screen.
const replayHead, replayTail = 64 << 10, 1 << 20

// follow runs the job until it ends or is left to the next daemon.
func (s *Session) follow(freeSlot func()) {
	defer s.m.updateLong(s)
	defer time.AfterFunc(time.Until(s.entry.State().Started.Add(longAfter)), func() { s.m.updateLong(s) }).Stop()
	s.job.Follow(keeper.Events{Output: s.announceOutput, Exited: s.announceExit, Ending: freeSlot})
	if s.terminal != nil {
		s.terminal.Close()
	}
	close(s.done)
}

// feedTerminal shows the terminal the output that has been stored since the last call.
func (s *Session) feedTerminal() {
	for s.fed < s.Output(Stdout).Total() {
		page, err := s.Output(Stdout).Page(s.fed, replayHead)
		if err != nil || len(page.Data) == 0 {
			return
		}
		s.terminal.Feed(page.Data)
		s.fed = page.Next
	}
}

func (s *Session) announceExit() {
	s.locked(func() {
		close(s.shellExited)
		s.shellExited = make(chan struct{})
	})
}

func (s *Session) announceOutput() {
	if s.terminal != nil {
		s.feedTerminal()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastOutput = time.Now()
	if s.moreOutput != nil {
		close(s.moreOutput)
		s.moreOutput = nil
	}
}

// leaveRunning is for a command that no call of Run waits for any more. Its end is reported, and held for a reader.
func (s *Session) leaveRunning() {
	s.m.tasks.Go(func() {
		<-s.done
		record := s.Record()
		if record.Running {
			return
		}
		s.entry.KeepUnseen()
		if s.m.opts.Ended != nil {
			s.m.opts.Ended(record)
		}
	})
}

// attach takes a session's command from whatever keeps it, or returns nil. It comes before the session is loaded.
func (m *Manager) attach(state store.State) *keeper.Job {
	switch {
	case !state.Direct:
		return m.keeper.AttachHolder(m.opts.Dir, state) // which may linger after its result was stored
	case state.Running:
		return m.keeper.Attach(state.ID, m.opts.Dir)
	}
	return nil
}

// resume takes up a session that was loaded from disk.
func (m *Manager) resume(entry *store.Entry, job *keeper.Job, foreign bool) {
	s, state := m.newSession(entry), entry.State()
	s.idRevealed, s.onTerminal, s.foreign = true, state.Terminal, foreign
	defer m.add(s)
	if state.Running || state.Unlogged {
		s.leaveRunning()
	}
	switch {
	case state.Running && job != nil:
		s.resumeJob(job)
		return
	case state.Running:
		keeper.FinishLost(m.opts.Dir, entry)
	case job != nil:
		job.Release()
	}
	if state.Unlogged {
		entry.Update(func(state *store.State) { state.Unlogged = false })
	}
	close(s.done)
}

func (s *Session) resumeJob(job *keeper.Job) {
	s.job = job
	job.Resume(s.entry)
	if master := job.Terminal(); master != nil {
		// Without its replay the screen would be blank until the program redraws it.
		head, _ := s.Output(Stdout).Page(0, replayHead)
		from := max(head.Next, head.Total-replayTail)
		if head.Dropped > 0 {
			from = max(from, head.GapAt+head.Dropped)
		}
		tail, _ := s.Output(Stdout).Page(from, replayTail)
		s.terminal, s.fed = terminal.Adopt(master, head.Data, tail.Data, tail.Offset), tail.Next
	}
	freeSlot := func() {}
	if s.entry.State().Service == "" {
		freeSlot = s.m.takeFreeSlot()
	}
	over := job.Over()
	s.m.tasks.Go(func() { s.follow(freeSlot) })
	if over { // the first listing should say so
		select {
		case <-s.done:
		case <-time.After(time.Second):
		}
	}
}
