package tools

import (
	"context"
	"time"

	"termux-mcp/internal/policy"
	"termux-mcp/session"
)

type sessionArg struct {
	SessionID string `arg:"session_id" ref:"From run_command or list_sessions"`
}

func (a sessionArg) touches(*Box) policy.Access {
	return policy.Access{Session: a.SessionID}
}

type waitOptions struct {
	Wait  *float64 `arg:"wait?" doc:"Seconds" ref:"Seconds to wait; default MCP_WAIT"`
	Until string   `arg:"until?" doc:"Regex; return once new output matches"`
}

func (b *Box) waitFor(ctx context.Context, a waitOptions) (w session.Wait, err error) {
	w.For = time.Duration(b.Settings.Wait)
	if a.Wait != nil {
		w.For, err = seconds("wait", *a.Wait)
	}
	w.For = limitWait(ctx, w.For)
	if a.Until != "" && err == nil {
		w.Until, err = outputPattern("until", a.Until)
	}
	return w, err
}

// actOnSession finds a session, calls act and turns its reply into a result.
func (b *Box) actOnSession(ctx context.Context, id string, a waitOptions,
	act func(*session.Session, session.Wait) (session.Reply, error),
) (waitResult, error) {
	w, err := b.waitFor(ctx, a)
	if err != nil {
		return waitResult{}, err
	}
	s, err := b.Sessions.Get(id)
	if err != nil {
		return waitResult{}, err
	}
	reply, err := act(s, w)
	r := waitResult{b.newCommandResult(reply), reply.Output[session.Stdout].Offset, reply.Output[session.Stderr].Offset}
	r.noteUnmatched(w, reply)
	if !r.Running && r.Stdout+r.Stderr == "" && r.StdoutOffset+r.StderrOffset > 0 {
		r.note("Its output was in earlier replies; read_output gives it again.")
	}
	return r, err
}

type waitArgs struct {
	sessionArg
	waitOptions
}

func (b *Box) waitSession(ctx context.Context, a waitArgs) (waitResult, error) {
	return b.actOnSession(ctx, a.SessionID, a.waitOptions, func(s *session.Session, w session.Wait) (session.Reply, error) {
		return s.Reader(sessionCaller(ctx)).Wait(ctx, w, b.outputCut(ctx))
	})
}

type inputArgs struct {
	sessionArg
	Text string   `arg:"text?" doc:"Typed as it is, with no Enter added"`
	Keys []string `arg:"keys?" doc:"Such as enter, tab, esc, up, ctrl-c, ctrl-d"`
	waitOptions
}

func (b *Box) sendInput(ctx context.Context, a inputArgs) (waitResult, error) {
	return b.actOnSession(ctx, a.SessionID, a.waitOptions, func(s *session.Session, w session.Wait) (session.Reply, error) {
		reader := s.Reader(sessionCaller(ctx))
		if actedBefore(ctx, a.SessionID) {
			return reader.Wait(ctx, w, b.outputCut(ctx))
		}
		return reader.Type(ctx, a.Text, a.Keys, w, b.outputCut(ctx))
	})
}

// actedBefore reports whether an earlier attempt at this request has typed at the session or signalled it,
// and notes that this one is about to.
func actedBefore(ctx context.Context, id string) bool {
	progress := progressOf(ctx)
	before := progress.session != ""
	progress.session = id
	return before
}

type killArgs struct {
	sessionArg
	Signal string `arg:"signal?" doc:"Default TERM, then KILL"`
}

func (a killArgs) touches(*Box) policy.Access {
	return policy.Access{Session: a.SessionID, Detail: a.Signal}
}

func (b *Box) killSession(ctx context.Context, a killArgs) (waitResult, error) {
	return b.actOnSession(ctx, a.SessionID, waitOptions{}, func(s *session.Session, _ session.Wait) (session.Reply, error) {
		if !actedBefore(ctx, a.SessionID) {
			if err := s.Kill(ctx, a.Signal); err != nil {
				return session.Reply{}, err
			}
		}
		return s.Reader(sessionCaller(ctx)).Wait(ctx, session.Wait{}, b.outputCut(ctx))
	})
}
