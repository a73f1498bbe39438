package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"termux-mcp/internal/policy"
	"termux-mcp/internal/recorder"
	"termux-mcp/session"
	"termux-mcp/session/spool"
)

const runRules = " One that outlasts `wait` keeps running: the reply has running=true and a session_id for wait_session. " +
	"Long output is cut; read_output has all of it. Each call is a new shell."

// serviceWait is long enough to see a service fail as it starts.
const serviceWait = 2 * time.Second

func shellTools() []tool {
	run := define("run_command", anything, "Run a shell command."+runRules, (*Box).runCommand)
	run.describe = (*Box).describeRun
	return []tool{
		run,
		define("read_output", reads, "Page or search a session's full raw output.", (*Box).readOutput),
		define("wait_session", reads, "Wait for a session to end; returns its new output.", (*Box).waitSession),
		define("send_input", anything, "Type into a pty=true session: text, then keys. "+
			"Returns the new output, or the screen of a full-screen program.", (*Box).sendInput),
		define("kill_session", changes, "End a session's command and its children.", (*Box).killSession),
		define("list_sessions", reads, "List running and recent sessions; finds a command after a lost reply.", (*Box).listSessions),
		define("get_env", reads, "List environment variables, secrets masked.", (*Box).getEnv),
	}
}

// describeRun names the device and the shell, since the phone apps drop the handshake's instructions.
func (b *Box) describeRun() string {
	device := "a Linux machine"
	switch {
	case b.Host.Android:
		device = "the user's Android phone, in Termux (no root; `pkg install -y`)"
	case runtime.GOOS == "darwin":
		device = "a macOS machine"
	}
	rules := runRules + b.describeUndo()
	if b.EchoExpands {
		rules += " echo expands backslashes; use printf for exact text."
	}
	return fmt.Sprintf("Run a %.40s command on %s.%s", b.shellName(), device, rules)
}

// shellName is the shell that runs commands, such as "bash".
func (b *Box) shellName() string { return filepath.Base(cmp.Or(b.Settings.Shell, "sh")) }

type runArgs struct {
	Command   string   `arg:"command" ref:"One or more lines for the shell"`
	Timeout   float64  `arg:"timeout?" doc:"Seconds until it is killed; default never"`
	Cwd       path     `arg:"cwd?" ref:"The folder it starts in; default TERMINAL_CWD"`
	Wait      *float64 `arg:"wait?" doc:"Seconds to wait; 0 starts a background job"`
	Until     string   `arg:"until?" doc:"Regex; return once output matches"`
	Stdin     string   `arg:"stdin?" ref:"Its input; with pty, typed at it"`
	Env       []string `arg:"env?" doc:"NAME=value" ref:"Variables for this command, each NAME=value; an object works too" pairs:"true"`
	Pty       bool     `arg:"pty?" doc:"Use a terminal, for prompts, REPLs and full-screen programs; see send_input"`
	Permanent bool     `arg:"permanent?" doc:"Keep nothing for undo"`
	Service   string   `arg:"service?" doc:"A name; restarts it whenever it exits" ref:"A name, which then works as a session_id. The command starts again whenever it exits, until it is killed"`
}

func (a runArgs) touches(b *Box) policy.Access {
	access := policy.Access{Command: a.Command, Dir: a.Cwd.or(b.Settings.Cwd), Stdin: a.Stdin, Env: a.Env}
	if a.Permanent {
		access.Detail = "permanent"
	}
	return access
}

func (b *Box) runCommand(ctx context.Context, a runArgs) (commandResult, error) {
	timeout, timeoutErr := seconds("timeout", a.Timeout)
	w, waitErr := b.waitFor(ctx, waitOptions{Wait: a.Wait, Until: a.Until})
	if err := errors.Join(timeoutErr, waitErr); err != nil {
		return commandResult{}, err
	}
	cmd := session.Command{Line: a.Command, Dir: a.Cwd.or(b.Settings.Cwd), Stdin: a.Stdin, Terminal: a.Pty, Timeout: timeout, Service: a.Service}
	cmd.Permanent = a.Permanent
	if a.Service != "" && a.Wait == nil && w.Until == nil {
		w.For = min(w.For, serviceWait)
	}
	repeated := progressOf(ctx).session != ""
	reply, err := b.run(ctx, cmd, a.Env, session.Patience{ForPlace: w.For, InAll: w.For, Until: w.Until}, b.outputCut(ctx))
	r := b.newCommandResult(reply)
	b.notePitfalls(ctx, &r.extras, a.Command, reply, repeated)
	if w.For == 0 && w.Until != nil {
		r.note("wait=0 returns at once; give `until` to wait_session.")
	} else {
		r.noteUnmatched(w, reply)
	}
	return r, err
}

// run is the one way from a tool to a new command. A request that is sent again waits for the command that it started.
func (b *Box) run(ctx context.Context, cmd session.Command, env []string, wait session.Patience, cut spool.Cut) (session.Reply, error) {
	if strings.TrimSpace(cmd.Line) == "" {
		return session.Reply{}, errors.New("command is empty")
	}
	progress := progressOf(ctx)
	if progress.session == "" {
		reply, err := b.Sessions.RunWithEnv(ctx, cmd, env, wait, cut, sessionCaller(ctx))
		progress.session = reply.ID
		if !reply.Running { // The changes of one that runs on are announced at its end.
			b.Files.History().Announce(recorder.ParseResult(reply.FileChanges).SharedPaths())
		}
		return reply, err
	}
	s, err := b.Sessions.Get(progress.session)
	if err != nil {
		return session.Reply{}, err
	}
	return s.Reader(sessionCaller(ctx)).Wait(ctx, session.Wait{For: wait.InAll, Until: wait.Until}, cut)
}

func sessionCaller(ctx context.Context) session.Caller {
	caller := callerOf(ctx).Caller
	caller.Name = clientOf(ctx).Name
	return caller
}

// outputCut says how much of each stream a reply shows. It favours the end, where the errors are.
func (b *Box) outputCut(ctx context.Context) spool.Cut {
	limit := limitToPage(ctx, 2*int(b.Settings.TruncLimit)) / 2 // for each of two streams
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
