package tools

import (
	"context"
	"maps"
	"slices"
	"strings"

	"termux-mcp/internal/base/chars"
	"termux-mcp/internal/base/spelling"
	"termux-mcp/session"
)

const maxListedCommand, maxListedDetached = 200, 100

type listSessionsArgs struct {
	touchesNothing
	RunningOnly bool `arg:"running_only?" ref:"Leave out the finished ones"`
}

type sessionEntry struct {
	SessionID        string `json:"session_id" doc:"For wait_session and read_output"`
	Running          bool   `json:"running" doc:"The shell runs, or a child that holds its output"`
	ExitCode         *int   `json:"exit_code,omitempty" doc:"Once the shell has exited"`
	TimedOut         bool   `json:"timed_out,omitempty" doc:"It was killed at its timeout"`
	CutOff           bool   `json:"cut_off,omitempty" doc:"The owner or the end of the daemon ended it"`
	Pty              bool   `json:"pty,omitempty" doc:"It has a terminal"`
	Service          string `json:"service,omitempty" doc:"Its name, if it is one"`
	Restarts         int    `json:"restarts,omitempty" doc:"How often the service has started again"`
	Started          string `json:"started" doc:"In the device's time zone"`
	StdoutTotalBytes int64  `json:"stdout_total_bytes" doc:"All that it has written"`
	StderrTotalBytes int64  `json:"stderr_total_bytes" doc:"The same"`
	Cwd              string `json:"cwd" doc:"The folder it started in"`
	Command          string `json:"command" doc:"Its first 200 bytes"`
}

type sessionsResult struct {
	Count    int             `json:"count" text:"always" doc:"Of the sessions"`
	Sessions []sessionEntry  `json:"sessions" text:"-" doc:"Oldest first"`
	Detached []detachedEntry `json:"detached,omitempty" text:"-" doc:"Up to 100 processes that commands left running outside any session"`
}

type detachedEntry struct {
	Pid     int    `json:"pid" doc:"For kill in a command"`
	Command string `json:"command" doc:"Its first 200 characters"`
}

func (r *sessionsResult) payload() string {
	return joinLines(rows(r.Sessions), section("detached", rows(r.Detached)))
}

func (b *Box) listSessions(_ context.Context, a listSessionsArgs) (sessionsResult, error) {
	entries := []sessionEntry{}
	for _, s := range b.Sessions.List() {
		if a.RunningOnly && !s.Running {
			continue
		}
		entries = append(entries, sessionEntry{
			SessionID: s.ID, Running: s.Running, ExitCode: s.ExitCode, TimedOut: s.EndedBy == session.TimedOut, CutOff: s.CutOff(),
			Pty: s.Terminal, Service: s.Service, Restarts: s.Restarts, Started: b.formatTime(s.Started), Cwd: s.Dir, Command: chars.Clip(s.Command, maxListedCommand),
			StdoutTotalBytes: s.Bytes[session.Stdout], StderrTotalBytes: s.Bytes[session.Stderr],
		})
	}
	r := sessionsResult{Count: len(entries), Sessions: entries}
	detached := b.Sessions.Detached()
	for _, p := range detached[:min(len(detached), maxListedDetached)] {
		r.Detached = append(r.Detached, detachedEntry(p))
	}
	return r, nil
}

type envArgs struct {
	touchesNothing
	Filter string `arg:"filter?" doc:"Part of the name"`
}

type envResult struct {
	Count int               `json:"count" text:"always" doc:"Of the variables"`
	Env   map[string]string `json:"env" text:"-" doc:"What a command without a terminal gets"`
}

func (r *envResult) payload() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		lines = append(lines, spelling.Line(name)+"="+spelling.Line(r.Env[name]))
	}
	return joinLines(lines...)
}

func (b *Box) getEnv(_ context.Context, a envArgs) (envResult, error) {
	env := map[string]string{}
	for _, pair := range b.Sessions.Environment(session.Command{Dir: b.Settings.Cwd}) {
		name, value, _ := strings.Cut(pair, "=")
		has := func(part string) bool { return strings.Contains(strings.ToUpper(name), strings.ToUpper(part)) }
		if !bool(b.Settings.ShowSecrets) && slices.ContainsFunc([]string{"SECRET", "PASSWORD", "TOKEN", "KEY", "CREDENTIAL"}, has) {
			value = "***"
		}
		if has(a.Filter) {
			env[name] = value
		}
	}
	return envResult{len(env), env}, nil
}
