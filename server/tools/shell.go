package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"termux-mcp/internal/policy"
	"termux-mcp/session"
	"termux-mcp/session/spool"
)

func shellTools() []tool {
	return []tool{
		define("run_command", anything, "Run a shell command. One that outlasts `wait` keeps running: the reply has running=true and a "+
			"session_id for wait_session. Long output is cut; read_output has all of it. Each call is a new shell.", (*Box).runCommand),
		define("read_output", reads, "Page or search a session's full raw output.", (*Box).readOutput),
		define("wait_session", reads, "Wait for a session to end; returns its new output.", (*Box).waitSession),
		define("send_input", anything, "Type into a pty=true session: text, then keys. Returns the new output, or the screen of a full-screen program.", (*Box).sendInput),
		define("kill_session", changes, "End a session's command and its children.", (*Box).killSession),
		define("list_sessions", reads, "List running and recent sessions; finds a command after a lost reply.", (*Box).listSessions),
		define("get_env", reads, "List environment variables, secrets masked.", (*Box).getEnv),
	}
}

// shellName is the shell that runs commands, such as "bash".
func (b *Box) shellName() string { return filepath.Base(cmp.Or(b.Settings.Shell, "sh")) }

type runArgs struct {
	Command string   `arg:"command"`
	Timeout float64  `arg:"timeout?" doc:"Seconds until it is killed; default never"`
	Cwd     path     `arg:"cwd?"`
	Wait    *float64 `arg:"wait?" doc:"Seconds to wait; 0 starts a background job"`
	Stdin   string   `arg:"stdin?"`
	Pty     bool     `arg:"pty?" doc:"Use a terminal, for prompts, REPLs and full-screen programs; see send_input"`
}

func (a runArgs) touches(b *Box) policy.Access {
	return policy.Access{Command: a.Command, Dir: a.Cwd.or(b.Settings.Cwd), Stdin: a.Stdin}
}

func (b *Box) runCommand(ctx context.Context, a runArgs) (commandResult, error) {
	timeout, timeoutErr := seconds("timeout", a.Timeout)
	w, waitErr := b.waitFor(waitOptions{Wait: a.Wait})
	if err := errors.Join(timeoutErr, waitErr); err != nil {
		return commandResult{}, err
	}
	cmd := session.Command{Line: a.Command, Dir: a.Cwd.or(b.Settings.Cwd), Stdin: a.Stdin, Terminal: a.Pty, Timeout: timeout}
	reply, err := b.run(ctx, cmd, session.Patience{ForPlace: w.For, InAll: w.For}, b.cut())
	return newCommandResult(reply), err
}

// run is the one way from a tool to a new command.
func (b *Box) run(ctx context.Context, cmd session.Command, wait session.Patience, cut spool.Cut) (session.Reply, error) {
	if strings.TrimSpace(cmd.Line) == "" {
		return session.Reply{}, errors.New("command is empty")
	}
	return b.Sessions.Run(ctx, cmd, wait, cut, callerOf(ctx).Caller)
}

// cut favours the end of the output, where the errors are.
func (b *Box) cut() spool.Cut {
	limit := int(b.Settings.TruncLimit)
	return spool.Cut{Head: limit / 4, Tail: limit - limit/4}
}

func seconds(name string, value float64) (time.Duration, error) {
	switch {
	case value < 0:
		return 0, fmt.Errorf("%s is %g, but cannot be negative", name, value)
	case value > 86400:
		return 0, fmt.Errorf("%s is %.0f seconds, which is over a day. If you meant milliseconds, send %g", name, value, value/1000)
	}
	return time.Duration(value * float64(time.Second)), nil
}

func compile(name, pattern string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, fmt.Errorf("%s is not a regular expression in RE2 syntax: %w", name, err)
	}
	return regexp.Compile("(?m)" + pattern)
}

type sessionArg struct {
	SessionID string `arg:"session_id"`
}

func (a sessionArg) touches(*Box) policy.Access {
	return policy.Access{Session: a.SessionID}
}

type waitOptions struct {
	Wait  *float64 `arg:"wait?" doc:"Seconds"`
	Until string   `arg:"until?" doc:"Regex; return once new output matches"`
}

func (b *Box) waitFor(a waitOptions) (w session.Wait, err error) {
	if w.For = time.Duration(b.Settings.Wait); a.Wait != nil {
		w.For, err = seconds("wait", *a.Wait)
	}
	if a.Until != "" && err == nil {
		w.Until, err = compile("until", a.Until)
	}
	return w, err
}

// follow is the common course of the tools that act on a session and then report on it.
func (b *Box) follow(id string, a waitOptions, act func(*session.Session, session.Wait) (session.Reply, error)) (waitResult, error) {
	w, err := b.waitFor(a)
	if err != nil {
		return waitResult{}, err
	}
	s, err := b.Sessions.Get(id)
	if err != nil {
		return waitResult{}, err
	}
	reply, err := act(s, w)
	r := waitResult{newCommandResult(reply), reply.Output[session.Stdout].Offset, reply.Output[session.Stderr].Offset}
	if w.Until != nil && !reply.Matched {
		r.note("The new output did not match `until`.")
	}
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
	return b.follow(a.SessionID, a.waitOptions, func(s *session.Session, w session.Wait) (session.Reply, error) {
		return s.Wait(ctx, w, b.cut())
	})
}

type inputArgs struct {
	sessionArg
	Text string   `arg:"text?" doc:"Typed as it is, with no Enter added"`
	Keys []string `arg:"keys?" doc:"Such as enter, tab, esc, up, ctrl-c, ctrl-d"`
	waitOptions
}

func (b *Box) sendInput(ctx context.Context, a inputArgs) (waitResult, error) {
	return b.follow(a.SessionID, a.waitOptions, func(s *session.Session, w session.Wait) (session.Reply, error) {
		return s.Type(ctx, a.Text, a.Keys, w, b.cut())
	})
}

type killArgs struct {
	sessionArg
	Signal string `arg:"signal?" doc:"Default TERM, then KILL"`
}

func (a killArgs) touches(*Box) policy.Access {
	return policy.Access{Session: a.SessionID, Detail: a.Signal}
}

func (b *Box) killSession(ctx context.Context, a killArgs) (waitResult, error) {
	return b.follow(a.SessionID, waitOptions{}, func(s *session.Session, _ session.Wait) (session.Reply, error) {
		if err := s.Kill(ctx, a.Signal); err != nil {
			return session.Reply{}, err
		}
		return s.Wait(ctx, session.Wait{}, b.cut())
	})
}
