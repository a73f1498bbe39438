package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"termux-mcp/internal/base/chars"
	"termux-mcp/session"
	"termux-mcp/session/spool"
)

const (
	maxPageBytes     = 1 << 20
	maxListedCommand = 200
)

type outputArgs struct {
	sessionArg
	Stream string `arg:"stream?" doc:"stdout (default) or stderr"`
	Offset int64  `arg:"offset?" doc:"Bytes; negative counts from the end"`
	Length int    `arg:"length?" doc:"Bytes, up to 1 MiB"`
	Search string `arg:"search?" doc:"Regex; gives matching lines with their offsets"`
}

type outputResult struct {
	Data         string `json:"data" text:"-"`
	Offset       int64  `json:"offset"`
	Length       int    `json:"length"`
	NextOffset   int64  `json:"next_offset"`
	TotalBytes   int64  `json:"total_bytes"`
	EOF          bool   `json:"eof" text:"always"`
	DroppedBytes int64  `json:"dropped_bytes"`
	Running      bool   `json:"running"`
	CutOff       bool   `json:"cut_off,omitempty"`
	extras
}

func (r *outputResult) payload() string { return r.Data }

func (b *Box) readOutput(ctx context.Context, a outputArgs) (r outputResult, err error) {
	stream, known := map[string]session.Stream{"": session.Stdout, "stdout": session.Stdout, "stderr": session.Stderr}[strings.ToLower(a.Stream)]
	if !known {
		return r, fmt.Errorf("stream must be stdout or stderr, not %.20q", a.Stream)
	}
	if err := notNegative("length", a.Length); err != nil {
		return r, err
	}
	s, err := b.Sessions.Get(a.SessionID)
	if err != nil {
		return r, err
	}
	record := s.Record()
	page, err := b.page(ctx, s.Output(stream), a)
	r = outputResult{
		Data: string(page.Data), Offset: page.Offset, Length: len(page.Data), NextOffset: page.Next, TotalBytes: page.Total,
		EOF: page.EOF, DroppedBytes: page.Dropped, Running: record.Running && !page.EOF, CutOff: record.CutOff(),
	}
	if a.Search != "" && r.Data == "" {
		r.note("No line matched.")
	}
	if page.Dropped > 0 && page.Next >= page.GapAt && page.Offset <= page.GapAt+page.Dropped+utf8.UTFMax {
		r.note("Bytes %d to %d were not kept: the output passed MCP_MAX_OUTPUT_BYTES, or the disk was full.", page.GapAt, page.GapAt+page.Dropped)
	}
	if !utf8.Valid(page.Data) {
		r.note("Bytes that are not UTF-8 show as U+FFFD.")
	}
	if page.EOF {
		r.noteEnd(record)
	}
	return r, err
}

func (b *Box) page(ctx context.Context, buffer *spool.Buffer, a outputArgs) (spool.Page, error) {
	length := min(cmp.Or(a.Length, int(b.Settings.TruncLimit)), maxPageBytes)
	if a.Search == "" {
		return buffer.Page(a.Offset, length)
	}
	pattern, err := compile("search", a.Search)
	if err != nil {
		return spool.Page{}, err
	}
	ctx, cancel := b.withinWait(ctx)
	defer cancel()
	return buffer.Search(ctx, pattern, a.Offset, length)
}

type listSessionsArgs struct {
	touchesNothing
	RunningOnly bool `arg:"running_only?"`
}

type sessionEntry struct {
	SessionID        string `json:"session_id"`
	Running          bool   `json:"running"`
	ExitCode         *int   `json:"exit_code,omitempty"`
	TimedOut         bool   `json:"timed_out,omitempty"`
	CutOff           bool   `json:"cut_off,omitempty"`
	Pty              bool   `json:"pty,omitempty"`
	Started          string `json:"started"`
	StdoutTotalBytes int64  `json:"stdout_total_bytes"`
	StderrTotalBytes int64  `json:"stderr_total_bytes"`
	Cwd              string `json:"cwd"`
	Command          string `json:"command"`
}

type sessionsResult struct {
	Count    int            `json:"count" text:"always"`
	Sessions []sessionEntry `json:"sessions" text:"-"`
}

func (r *sessionsResult) payload() string { return rows(r.Sessions) }

func (b *Box) listSessions(_ context.Context, a listSessionsArgs) (sessionsResult, error) {
	entries := []sessionEntry{}
	for _, s := range b.Sessions.List() {
		if a.RunningOnly && !s.Running {
			continue
		}
		entries = append(entries, sessionEntry{
			SessionID: s.ID, Running: s.Running, ExitCode: s.ExitCode, TimedOut: s.EndedBy == session.TimedOut, CutOff: s.CutOff(),
			Pty: s.Terminal, Started: b.when(s.Started), Cwd: s.Dir, Command: chars.Clip(s.Command, maxListedCommand),
			StdoutTotalBytes: s.Bytes[session.Stdout], StderrTotalBytes: s.Bytes[session.Stderr],
		})
	}
	return sessionsResult{len(entries), entries}, nil
}

type envArgs struct {
	touchesNothing
	Filter string `arg:"filter?" doc:"Part of the name"`
}

type envResult struct {
	Count int               `json:"count" text:"always"`
	Env   map[string]string `json:"env" text:"-"`
}

func (r *envResult) payload() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		lines = append(lines, oneLine(name)+"="+oneLine(r.Env[name]))
	}
	return joinLines(lines...)
}

func (b *Box) getEnv(_ context.Context, a envArgs) (envResult, error) {
	env := map[string]string{}
	for _, pair := range b.Spawner.Env {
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
