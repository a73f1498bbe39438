package tools

import (
	"fmt"

	"termux-mcp/internal/policy/audit"
	"termux-mcp/session"
	"termux-mcp/session/spool"
)

type commandResult struct {
	ExitCode         *int   `json:"exit_code,omitempty"`
	Signal           string `json:"signal,omitempty"`
	TimedOut         bool   `json:"timed_out"`
	Running          bool   `json:"running"`
	CutOff           bool   `json:"cut_off,omitempty"`
	SessionID        string `json:"session_id,omitempty"`
	Stdout           string `json:"stdout" text:"-"`
	Stderr           string `json:"stderr" text:"-"`
	StdoutTruncated  bool   `json:"stdout_truncated" text:"-"`
	StderrTruncated  bool   `json:"stderr_truncated" text:"-"`
	StdoutTotalBytes int64  `json:"stdout_total_bytes"`
	StderrTotalBytes int64  `json:"stderr_total_bytes"`
	Screen           string `json:"screen,omitempty" text:"-"`
	extras
}

type waitResult struct {
	commandResult
	StdoutOffset int64 `json:"stdout_offset"`
	StderrOffset int64 `json:"stderr_offset"`
}

func newCommandResult(reply session.Reply) commandResult {
	stdout, stderr := reply.Output[session.Stdout], reply.Output[session.Stderr]
	r := commandResult{
		ExitCode: reply.ExitCode, Signal: reply.Signal, TimedOut: reply.EndedBy == session.TimedOut,
		Running: reply.Running, CutOff: reply.CutOff(), Screen: reply.Screen,
		Stdout: streamText(reply.ID, session.Stdout, stdout), StdoutTruncated: stdout.Omitted > 0, StdoutTotalBytes: stdout.Total,
		Stderr: streamText(reply.ID, session.Stderr, stderr), StderrTruncated: stderr.Omitted > 0, StderrTotalBytes: stderr.Total,
	}
	if reply.Kept {
		r.SessionID = reply.ID
	}
	r.noteEnd(reply.Record)
	if reply.ForeignKill {
		r.note("termux-mcp did not send this SIGKILL. Android kills processes when memory is short, and from Android 12 " +
			"when apps run more than 32 in all (the phantom process limit); `termux-mcp doctor` shows how to lift that.")
	}
	if reply.Running && reply.ExitCode != nil && reply.EndedBy == "" {
		r.note("The shell has exited, but a background child still holds its output.")
	}
	return r
}

// noteEnd says why a command did not run to its own end.
func (e *extras) noteEnd(record session.Record) {
	switch record.EndedBy {
	case session.Stopped:
		e.note("The command was cut off: termux-mcp was stopped while it ran.")
	case session.Lost:
		e.note("The command was cut off: termux-mcp was killed while it ran, so its later output and its end are unknown. "+
			"Its processes (session %d) may have lived on.", record.Pid)
	case session.Cancelled:
		e.note("The command was killed because its call was cancelled.")
	}
	if record.Escaped {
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
	return joinLines(e.Head, fmt.Sprintf("[%d bytes omitted%s: read_output session_id=%s%s offset=%d]\n", e.Omitted, lost, id, which, e.OmittedAt), e.Tail)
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

func (b *Box) sessionSteps() []nextStep {
	return []nextStep{
		{session.ErrUnknown, "list_sessions shows the ids."},
		{session.ErrEvicted, fmt.Sprintf("The last %d finished sessions are kept (MCP_MAX_SESSIONS, MCP_MAX_SPOOL_BYTES); list_sessions shows them.", b.Settings.MaxSessions)},
		{session.ErrBusy, "Wait for one, or end one with kill_session; list_sessions shows them. The limit is MCP_MAX_RUNNING."},
		{session.ErrNoTerminal, "Run the command with pty=true to type into it."},
		{session.ErrFinished, "wait_session gives its result."},
	}
}
