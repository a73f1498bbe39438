package tools

import (
	"fmt"
	"time"

	"termux-mcp/internal/base/spelling"
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/session"
	"termux-mcp/session/spool"
)

const exitNotFound = 127

type commandResult struct {
	ExitCode       *int   `json:"exit_code,omitempty" doc:"The shell's, once it has exited; 128+n after signal n"`
	Signal         string `json:"signal,omitempty" doc:"The signal that ended the shell"`
	TimedOut       bool   `json:"timed_out" doc:"It was killed at its timeout"`
	Running        bool   `json:"running" doc:"The shell runs, or a child that holds its output"`
	CutOff         bool   `json:"cut_off,omitempty" doc:"The owner or the end of the daemon ended it"`
	SessionID      string `json:"session_id,omitempty" doc:"If it runs on, or read_output has more"`
	Service        string `json:"service,omitempty" doc:"Its name, if it is one"`
	Restarts       int    `json:"restarts,omitempty" doc:"How often the service has started again"`
	ElapsedSeconds *int   `json:"elapsed_seconds,omitempty" doc:"Since it started, while it runs"`
	commandChange
	Stdout           string `json:"stdout" text:"-" doc:"Since this client's previous reply, as readable text"`
	Stderr           string `json:"stderr" text:"-" doc:"The same"`
	StdoutTruncated  bool   `json:"stdout_truncated" text:"-" doc:"The middle is left out"`
	StderrTruncated  bool   `json:"stderr_truncated" text:"-" doc:"The same"`
	StdoutTotalBytes int64  `json:"stdout_total_bytes" doc:"All that it has written"`
	StderrTotalBytes int64  `json:"stderr_total_bytes" doc:"The same"`
	Screen           string `json:"screen,omitempty" text:"-" doc:"What a full-screen program shows"`
	extras
}

type waitResult struct {
	commandResult
	StdoutOffset int64 `json:"stdout_offset" doc:"Where this reply's part starts in the raw stream"`
	StderrOffset int64 `json:"stderr_offset" doc:"The same"`
}

func (b *Box) newCommandResult(reply session.Reply) commandResult {
	stdout, stderr := reply.Output[session.Stdout], reply.Output[session.Stderr]
	r := commandResult{
		ExitCode: reply.ExitCode, Signal: reply.Signal, TimedOut: reply.EndedBy == session.TimedOut,
		Running: reply.Running, CutOff: reply.CutOff(), Screen: reply.Screen, Service: reply.Service, Restarts: reply.Restarts,
		Stdout: streamText(reply.ID, session.Stdout, stdout), StdoutTruncated: stdout.Omitted > 0, StdoutTotalBytes: stdout.Total,
		Stderr: streamText(reply.ID, session.Stderr, stderr), StderrTruncated: stderr.Omitted > 0, StderrTotalBytes: stderr.Total,
	}
	if reply.Kept {
		r.SessionID = reply.ID
	}
	if reply.Running {
		r.ElapsedSeconds = new(int(time.Since(reply.Started).Seconds()))
	}
	r.commandChange = newCommandChange(reply.Record)
	r.noteEnd(reply.Record)
	b.noteRecording(&r.extras, reply.Record)
	if reply.Detached {
		r.note("termux-mcp is restarting. The command runs on; call wait_session in a moment.")
	}
	if reply.ExitCode != nil && *reply.ExitCode == exitNotFound && reply.Path != "" {
		r.note("Exit code 127 usually means that a program was not found; PATH was %s.", spelling.Line(reply.Path))
	}
	if reply.ForeignKill && !b.Host.Android {
		r.note("termux-mcp did not send this SIGKILL. The system kills processes when memory runs out.")
	} else if reply.ForeignKill {
		r.note("termux-mcp did not send this SIGKILL. Android kills processes when memory is short, and from Android 12 " +
			"when apps run more than 32 in all (the phantom process limit); `termux-mcp doctor` shows how to lift that.")
	}
	if reply.Running && reply.ExitCode != nil && reply.EndedBy == "" && reply.RestartAt.IsZero() {
		r.note("The shell has exited, but a background child still holds its output.")
	}
	return r
}

func (r *commandResult) noteUnmatched(w session.Wait, reply session.Reply) {
	if w.Until != nil && !reply.Matched && !reply.Detached {
		r.note("The new output did not match `until`.")
	}
}

var endNotes = map[session.Cause]string{
	session.Cancelled:     "The command was killed because its call was cancelled.",
	session.Stopped:       "The command was cut off: termux-mcp was stopped while it ran.",
	session.Restarted:     "The command was cut off: termux-mcp restarted, which ends a command that has no keeper or was started on a full disk.",
	session.Locked:        "The command was cut off: the owner locked termux-mcp. Ask before you run it again.",
	session.KilledByOwner: "The command was cut off: the owner killed it. Ask before you run it again.",
	keeper.CauseRevoked:   "The service was not started again: its token has gone.",
}

// noteEnd says why a command did not run to its own end.
func (e *extras) noteEnd(record session.Record) {
	switch lost := record.EndedBy == session.Lost; {
	case lost && record.ExitCode != nil:
		e.note("The output may be cut off: the shell had exited, but termux-mcp and its keeper were both killed.")
	case lost:
		e.note("The command was cut off: termux-mcp and its keeper were both killed, so its later output and its end are unknown.")
	case record.EndedBy != "":
		e.note("%s", endNotes[record.EndedBy])
	case !record.Running && record.ExitCode == nil && record.ID != "":
		e.note("The exit code is unknown: the keeper, which is the command's parent, was killed. On Android, see `termux-mcp doctor`.")
	}
	if record.LeftRunning != "" && record.EndedBy != session.Locked {
		e.note("Processes that left the command's session were not ended: pid %s.", record.LeftRunning)
	} else if record.Escaped && record.EndedBy != session.Locked {
		e.note("A process that left the command's session, or belongs to another user, was not ended.")
	}
}

// streamText joins the two ends of a stream with a line that says how to get the middle.
func streamText(id string, stream session.Stream, e spool.Excerpt) string {
	if e.Omitted == 0 {
		return e.Head + e.Tail
	}
	which, lost := "", ""
	if stream != session.Stdout {
		which = " stream=" + stream.String()
	}
	if e.Dropped > 0 {
		lost = fmt.Sprintf(", of which %d were not kept", e.Dropped)
	}
	middle := fmt.Sprintf("[%d bytes omitted%s: read_output session_id=%s%s offset=%d]\n", e.Omitted, lost, id, which, e.OmittedAt)
	return joinLines(e.Head, middle, e.Tail)
}

func (r *commandResult) payload() string {
	if !r.StdoutTruncated {
		r.StdoutTotalBytes = 0
	}
	if !r.StderrTruncated {
		r.StderrTotalBytes = 0
	}
	return joinLines(r.Stdout, section("stderr", r.Stderr), section("screen", r.Screen))
}

func section(title, text string) string {
	if text == "" {
		return ""
	}
	return bracket(title) + "\n" + text
}

func (r commandResult) log(entry *audit.Entry) {
	entry.Session = r.SessionID
	r.logChange(entry)
	switch {
	case r.Running:
		entry.Outcome = "running"
	case r.TimedOut:
		entry.Outcome = "timed out"
	case r.CutOff || r.ExitCode == nil:
		entry.Outcome = "cut off"
	default:
		entry.Outcome = fmt.Sprint("exit ", *r.ExitCode)
	}
}

// LogEnd gives a command that outlasted its call a line of its own in the log.
func LogEnd(log *audit.Log, record session.Record) {
	entry := audit.Entry{
		Time: record.Ended, DurationMS: record.Ended.Sub(record.Started).Milliseconds(),
		Client: record.Client, Peer: audit.Background, Tool: "run_command", Command: record.Command, Path: record.Dir,
	}
	commandResult{
		SessionID: record.ID, ExitCode: record.ExitCode, TimedOut: record.EndedBy == session.TimedOut, CutOff: record.CutOff(),
		commandChange: newCommandChange(record),
	}.log(&entry)
	log.Add(entry)
}

func (b *Box) sessionSteps() []nextStep {
	return []nextStep{
		{session.ErrUnknown, "list_sessions shows the ids."},
		{session.ErrEvicted, fmt.Sprintf("The last %d finished sessions are kept (MCP_MAX_SESSIONS, MCP_MAX_SPOOL_BYTES); "+
			"list_sessions shows them.", b.Settings.MaxSessions)},
		{session.ErrBusy, "Wait for one, or end one with kill_session; list_sessions shows them. The limit is MCP_MAX_RUNNING."},
		{session.ErrNoTerminal, "Run the command with pty=true to type into it."},
		{session.ErrFinished, "wait_session gives its result."},
	}
}
