package tools

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/session"
	"termux-mcp/session/spool"
)

// The defaults of the Node terminal-mcp-server.
const (
	terminalTimeoutMS = 30_000
	terminalChars     = 50_000
)

type executeArgs struct {
	Command   string  `arg:"command" ref:"One or more lines for the shell"`
	TimeoutMS float64 `arg:"timeout_ms?" doc:"Milliseconds until it is killed; default 30000"`
}

func (a executeArgs) touches(*Box) policy.Access {
	return policy.Access{Command: a.Command}
}

type executeResult struct {
	ExitCode  *int   `json:"exit_code,omitempty" doc:"The shell's; 128+n after signal n"`
	Stdout    string `json:"stdout,omitempty" doc:"Up to 50,000 characters, from both ends"`
	Stderr    string `json:"stderr,omitempty" doc:"The same"`
	TimedOut  bool   `json:"timed_out,omitempty" doc:"It was killed at timeout_ms"`
	SessionID string `json:"session_id,omitempty" doc:"If it runs on or its output was cut"`
	commandChange
	extras
	logged commandResult
}

func (r executeResult) log(entry *audit.Entry) { r.logged.log(entry) }

func (b *Box) terminalExecute(ctx context.Context, a executeArgs) (executeResult, error) {
	if a.TimeoutMS < 0 || a.TimeoutMS > 86400e3 {
		return executeResult{}, fmt.Errorf("timeout_ms is %.0f, but must be from 0 to 86400000, a day", a.TimeoutMS)
	}
	timeout := time.Duration(cmp.Or(a.TimeoutMS, terminalTimeoutMS) * float64(time.Millisecond))
	repeated := progressOf(ctx).session != ""
	// The call may wait as long as the timeout for a free slot, then for the command, and then for the kill.
	reply, err := b.run(ctx, session.Command{Line: a.Command, Dir: b.startDir(ctx), Timeout: timeout}, nil,
		session.Patience{ForPlace: limitWait(ctx, timeout), InAll: limitWait(ctx, 2*timeout+10*time.Second)},
		spool.Cut{Head: terminalChars / 2, Tail: terminalChars / 2, Chars: true})
	r := b.newCommandResult(reply)
	b.notePitfalls(ctx, &r.extras, a.Command, reply, repeated)
	if !r.Running && !r.StdoutTruncated && !r.StderrTruncated {
		r.SessionID = ""
	}
	return executeResult{r.ExitCode, r.Stdout, r.Stderr, r.TimedOut, r.SessionID, r.commandChange, r.extras, r}, err
}
