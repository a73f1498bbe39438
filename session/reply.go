package session

import (
	"cmp"
	"context"
	"fmt"
	"syscall"
	"time"

	"termux-mcp/session/escape"
	"termux-mcp/session/spool"
)

// Reply is a session's state and its output since the previous reply.
type Reply struct {
	Record
	Output      [2]spool.Excerpt // by Stream
	Screen      string           // while a program uses the alternate screen
	Kept        bool             // the session can be asked for by its id
	Matched     bool             // Wait.Until ended the wait
	ForeignKill bool             // it died of a SIGKILL that we did not send
}

// Caller tells Run about whoever is waiting.
type Caller struct {
	// Cancelled ends when the caller wants the command killed. Where it is set, Run's own
	// context may also end because a connection broke, which kills nothing.
	Cancelled context.Context
	// Delivered waits a few seconds at most to learn whether the reply has arrived.
	Delivered func() bool
}

// Patience is how long Run waits.
type Patience struct {
	ForPlace time.Duration // among the running commands
	InAll    time.Duration // 0 starts a background job
}

// Run starts a command and waits for it. It gives the session a place in the ring unless
// the reply holds all there is to know. Ending ctx kills the command, unless caller says otherwise.
func (m *Manager) Run(ctx context.Context, cmd Command, wait Patience, cut spool.Cut, caller Caller) (Reply, error) {
	deadline := time.Now().Add(wait.InAll)
	s, err := m.start(ctx, cmd, wait.ForPlace)
	if err != nil {
		return Reply{}, err
	}
	defer m.settling.Done()
	if cmd.Terminal && cmd.Stdin != "" {
		if err := s.typeWithin(ctx, time.Until(deadline), cmd.Stdin, nil); err != nil && !s.isEnding() {
			s.keep()
			return Reply{}, fmt.Errorf("session %s started, but %w", s.id, err)
		}
	}
	if wait.InAll == 0 {
		// A background job's first output belongs to the next reply, where `until` can see it.
		reply := Reply{Record: s.Record(), Kept: s.keep()}
		reply.Running, reply.ExitCode, reply.Signal = true, nil, ""
		return reply, nil
	}
	s.wait(ctx, Wait{For: time.Until(deadline)}, true)
	if err := ctx.Err(); err != nil {
		context.AfterFunc(cmp.Or(caller.Cancelled, ctx), func() { s.terminate(Cancelled) })
		s.keep()
		return Reply{}, err
	}
	reply, err := s.reply(cut)
	if err == nil && !reply.Running && reply.EndedBy != Stopped && reply.Output[Stdout].Verbatim && reply.Output[Stderr].Verbatim {
		reply.Kept = s.forget(caller.Delivered)
	} else {
		reply.Kept = s.keep()
	}
	return reply, err
}

// Wait waits as w says and replies. Ending ctx kills nothing, and leaves the output unshown.
func (s *Session) Wait(ctx context.Context, w Wait, cut spool.Cut) (Reply, error) {
	return s.waitAndReply(ctx, w, cut, false)
}

// Type sends text and then keys to the session's terminal, and goes on as Wait.
func (s *Session) Type(ctx context.Context, text string, keys []string, w Wait, cut spool.Cut) (Reply, error) {
	switch record := s.Record(); {
	case !record.Running:
		return Reply{}, fmt.Errorf("session %s %w", s.id, ErrFinished)
	case !record.Terminal:
		return Reply{}, fmt.Errorf("session %s %w", s.id, ErrNoTerminal)
	}
	deadline := time.Now().Add(w.For)
	if err := s.typeWithin(ctx, w.For, text, keys); err != nil {
		return Reply{}, fmt.Errorf("session %s: %w", s.id, err)
	}
	w.For = time.Until(deadline)
	return s.waitAndReply(ctx, w, cut, true)
}

func (s *Session) typeWithin(ctx context.Context, wait time.Duration, text string, keys []string) error {
	ctx, cancel := context.WithTimeout(ctx, max(wait, time.Second))
	defer cancel()
	return s.terminal.Type(ctx, text, keys)
}

func (s *Session) waitAndReply(ctx context.Context, w Wait, cut spool.Cut, prompted bool) (Reply, error) {
	matched := s.wait(ctx, w, prompted)
	if err := ctx.Err(); err != nil {
		return Reply{}, err
	}
	reply, err := s.reply(cut)
	reply.Kept, reply.Matched = true, matched
	return reply, err
}

func (s *Session) reply(cut spool.Cut) (reply Reply, err error) {
	s.replying.Lock()
	defer s.replying.Unlock()
	// The state is read first: if it says finished, the output read after it is complete.
	if reply.Record = s.Record(); !reply.Running {
		<-s.done
	}
	for stream, buffer := range s.output {
		if reply.Output[stream], err = buffer.Excerpt(reply.Shown[stream], cut, s.text); err != nil {
			return reply, fmt.Errorf("session %s: %w", s.id, err)
		}
	}
	if s.terminal != nil {
		reply.Screen = s.terminal.Render()
	}
	s.update(func() {
		s.record.Shown = [2]int64{reply.Output[Stdout].Next, reply.Output[Stderr].Next}
		s.exitShown = reply.ExitCode != nil
		// A shell that outlives its killed child reports it only as an exit code.
		reply.ForeignKill = s.exitShown && *reply.ExitCode == 128+int(syscall.SIGKILL) && reply.EndedBy == "" && !s.signalled
	})
	return reply, nil
}

// text turns raw output into what a reply shows.
func (s *Session) text(raw []byte, offset int64) []byte {
	if s.terminal != nil {
		return s.terminal.Text(raw, offset)
	}
	return escape.Clean(raw, s.record.Terminal)
}
