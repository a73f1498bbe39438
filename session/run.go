package session

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"time"

	"termux-mcp/session/spool"
)

// Caller describes whoever is waiting for a reply.
type Caller struct {
	// Name is the client's. Each name has its own position in a session's output.
	Name string
	// Cancelled ends when the caller wants the command killed. Where it is set, Run's own
	// context may also end because a connection broke, which kills nothing.
	Cancelled context.Context
	// Delivered, if set, waits a few seconds at most to learn whether the reply could be sent.
	// If not, what the reply held is unread again.
	Delivered func() bool
}

// Patience is how long Run waits.
type Patience struct {
	ForPlace time.Duration  // for one of the MaxRunning to become free
	InAll    time.Duration  // 0 starts a background job
	Until    *regexp.Regexp // as in Wait
}

// Run starts a command and waits for it. Ending ctx kills the command, unless caller says otherwise.
// If the command has started, the reply has its ID even beside an error.
func (m *Manager) Run(ctx context.Context, cmd Command, wait Patience, cut spool.Cut, caller Caller) (Reply, error) {
	return m.RunWithEnv(ctx, cmd, nil, wait, cut, caller)
}

// RunWithEnv is Run with variables of the form NAME=value, which go before all others.
func (m *Manager) RunWithEnv(ctx context.Context, cmd Command, env []string, wait Patience, cut spool.Cut, caller Caller) (Reply, error) {
	if !m.enter() {
		return Reply{}, errClosed
	}
	defer m.tasks.Done()
	deadline := time.Now().Add(wait.InAll)
	s, err := m.start(ctx, cmd, env, wait.ForPlace, caller.Name)
	if err != nil {
		return Reply{}, err
	}
	reply, err := s.Reader(caller).first(ctx, cmd, wait, deadline, cut)
	if err != nil {
		reply = Reply{Record: s.Record(), Kept: true}
	}
	if cmd.Service == "" && (err != nil || reply.Running) {
		s.revealID()
		s.leaveRunning()
	}
	if err != nil && ctx.Err() != nil && cmd.Service == "" {
		s.endWhenCancelled(cmp.Or(caller.Cancelled, ctx))
	}
	return reply, err
}

func (s *Session) endWhenCancelled(cancelled context.Context) {
	if cancelled.Err() != nil {
		s.end(Cancelled) // before a Close that may follow at once
	}
	context.AfterFunc(cancelled, func() { s.end(Cancelled) })
}

// first is the reply to Run.
func (r Reader) first(ctx context.Context, cmd Command, wait Patience, deadline time.Time, cut spool.Cut) (Reply, error) {
	s := r.session
	if cmd.Terminal && cmd.Stdin != "" {
		err := s.typeWithin(ctx, time.Until(deadline), cmd.Stdin, nil)
		if err != nil && !s.isEnding() {
			return Reply{}, fmt.Errorf("session %s started, but %w", s.entry.ID, err)
		}
	}
	if wait.InAll == 0 {
		// A background job's first output belongs to the next reply, where `until` can see it.
		reply := Reply{Record: s.Record(), Kept: true}
		reply.Running, reply.ExitCode, reply.Signal = true, nil, ""
		return reply, nil
	}
	return r.waitAndReply(ctx, Wait{For: time.Until(deadline), Until: wait.Until}, cut, true)
}
