package session

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"

	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
	"termux-mcp/session/escape"
	"termux-mcp/session/spool"
)

// Reply is a session's state and its output since the previous reply to the same client.
type Reply struct {
	Record
	Output      [2]spool.Excerpt // by Stream
	Screen      string           // while a program uses the alternate screen
	Kept        bool             // the session has more to give, or is kept for longer than a few minutes
	Matched     bool             // Wait.Until ended the wait
	ForeignKill bool             // it died of a SIGKILL that we did not send
	Detached    bool             // it runs on, but only the next Manager can tell more
}

// Reader is one client's view of a session. Its position in the output is stored, and moves with each reply.
type Reader struct {
	session *Session
	caller  Caller
}

// Reader returns the caller's view.
func (s *Session) Reader(caller Caller) Reader { return Reader{s, caller} }

// Wait is Reader.Wait for the client without a name.
func (s *Session) Wait(ctx context.Context, w Wait, cut spool.Cut) (Reply, error) {
	return s.Reader(Caller{}).Wait(ctx, w, cut)
}

// Type is Reader.Type for the client without a name.
func (s *Session) Type(ctx context.Context, text string, keys []string, w Wait, cut spool.Cut) (Reply, error) {
	return s.Reader(Caller{}).Type(ctx, text, keys, w, cut)
}

// Wait waits as w says and replies. Ending ctx kills nothing, and leaves the output unshown.
func (r Reader) Wait(ctx context.Context, w Wait, cut spool.Cut) (Reply, error) {
	return r.waitAndReply(ctx, w, cut, false)
}

// Type sends text and then keys to the session's terminal, and goes on as Wait.
// Once it has begun to type it finishes, even if ctx ends: half of a line helps nobody.
func (r Reader) Type(ctx context.Context, text string, keys []string, w Wait, cut spool.Cut) (Reply, error) {
	s := r.session
	switch record := s.Record(); {
	case !record.Running:
		return Reply{}, fmt.Errorf("session %s %w", record.ID, ErrFinished)
	case s.terminal == nil:
		return Reply{}, fmt.Errorf("session %s %w", record.ID, ErrNoTerminal)
	}
	deadline := time.Now().Add(w.For)
	if err := s.typeWithin(ctx, w.For, text, keys); err != nil {
		return Reply{}, fmt.Errorf("session %s: %w", s.entry.ID, err)
	}
	w.For = time.Until(deadline)
	return r.waitAndReply(ctx, w, cut, true)
}

func (s *Session) typeWithin(ctx context.Context, wait time.Duration, text string, keys []string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(wait, time.Second))
	defer cancel()
	return s.terminal.Type(ctx, text, keys)
}

func (r Reader) waitAndReply(ctx context.Context, w Wait, cut spool.Cut, prompted bool) (Reply, error) {
	s := r.session
	open := s.m.enter()
	if open {
		defer s.m.tasks.Done()
	}
	matched := r.wait(ctx, w, prompted)
	if err := ctx.Err(); err != nil {
		return Reply{}, err
	}
	reply, err := r.reply(cut)
	if err != nil {
		return Reply{}, fmt.Errorf("session %s: %w", s.entry.ID, err)
	}
	reply.Matched = matched
	if open && r.caller.Delivered != nil {
		s.m.tasks.Go(func() {
			if !r.caller.Delivered() {
				r.takeBack(reply)
			}
		})
	}
	return reply, nil
}

func (r Reader) reply(cut spool.Cut) (reply Reply, err error) {
	s := r.session
	s.replying.Lock()
	defer s.replying.Unlock()
	// The state is read first: if it says finished, the output read after it is complete.
	left := keeper.IsClosed(s.done)
	if !left {
		s.job.UpdateFileChanges()
	}
	state := s.entry.State()
	reply = Reply{Record: recordOf(state), Kept: true, Detached: left && state.Running && s.followerDir == ""}
	reply.Shown = state.Position(r.caller.Name)
	var next [2]int64
	for stream, buffer := range s.entry.Output {
		reply.Output[stream], err = buffer.Excerpt(reply.Shown[stream], cut, s.text)
		if err != nil {
			return reply, err
		}
		next[stream] = reply.Output[stream].Next
	}
	if s.terminal != nil {
		reply.Screen = s.terminal.Render()
	}
	if reply.ExitCode != nil {
		s.exitShown[r.caller.Name] = reply.Restarts + 1
	}
	whole := !reply.Running && !reply.CutOff() && reply.Output[Stdout].Verbatim && reply.Output[Stderr].Verbatim
	s.locked(func() {
		// A shell that outlives its killed child gives the exit code of `exit 137`, but also says what happened.
		stderr := reply.Output[Stderr].Head + reply.Output[Stderr].Tail
		killed := reply.Signal == "SIGKILL" ||
			reply.ExitCode != nil && *reply.ExitCode == 128+int(syscall.SIGKILL) && strings.Contains(stderr, "Killed")
		reply.ForeignKill = killed && reply.EndedBy == "" && s.signalled == 0
		reply.Kept = s.idRevealed || !whole
	})

	if !reply.Kept {
		// Only a client that never got this reply will ask again, so its position stays.
		s.entry.Enqueue(store.Recent)
		return reply, nil
	}
	if next != reply.Shown {
		s.entry.Update(func(state *store.State) { state.SetPosition(r.caller.Name, next) })
	}
	if !reply.Running {
		s.entry.MarkRead()
	}
	return reply, nil
}

// takeBack undoes a reply that could not be sent.
func (r Reader) takeBack(reply Reply) {
	s := r.session
	s.replying.Lock()
	defer s.replying.Unlock()
	delete(s.exitShown, r.caller.Name)
	s.entry.Update(func(state *store.State) {
		now := state.Position(r.caller.Name)
		state.SetPosition(r.caller.Name, [2]int64{min(now[0], reply.Shown[0]), min(now[1], reply.Shown[1])})
	})
	if !reply.Running {
		s.entry.Enqueue(store.Unseen)
	}
}

// text turns raw output into what a reply shows.
func (s *Session) text(raw []byte, offset int64) []byte {
	if s.terminal != nil {
		return s.terminal.Text(raw, offset)
	}
	return escape.Clean(raw, s.onTerminal)
}
