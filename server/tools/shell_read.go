package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"termux-mcp/internal/policy"
	"termux-mcp/session"
	"termux-mcp/session/spool"
)

const maxPageBytes = 1 << 20

type outputArgs struct {
	sessionArg
	Stream string `arg:"stream?" doc:"stdout (default) or stderr"`
	Offset int64  `arg:"offset?" doc:"Bytes; negative counts from the end"`
	Length int    `arg:"length?" doc:"Bytes, up to 1 MiB"`
	Search string `arg:"search?" doc:"Regex; gives matching lines with their offsets"`
}

func (a outputArgs) touches(b *Box) policy.Access {
	return policy.Access{Session: a.SessionID, Memory: 4 * int64(a.length(b))}
}

func (a outputArgs) length(b *Box) int {
	return min(cmp.Or(a.Length, int(b.Settings.TruncLimit)), maxPageBytes)
}

type outputResult struct {
	Data         string `json:"data" text:"-" doc:"The raw bytes, or with search the matching lines"`
	Offset       int64  `json:"offset" doc:"Of the first byte"`
	Length       int    `json:"length" doc:"Bytes in data"`
	NextOffset   int64  `json:"next_offset" doc:"Where the next page starts"`
	TotalBytes   int64  `json:"total_bytes" doc:"All that was written to the stream"`
	EOF          bool   `json:"eof" text:"always" doc:"The command has ended, and nothing follows"`
	DroppedBytes int64  `json:"dropped_bytes" doc:"Bytes of the stream that were not kept"`
	Running      bool   `json:"running" doc:"More may come"`
	CutOff       bool   `json:"cut_off,omitempty" doc:"The owner or the end of the daemon ended it"`
	ExitCode     *int   `json:"exit_code,omitempty" doc:"With eof"`
	extras
}

func (r *outputResult) payload() string { return r.Data }

var streamNames = map[string]session.Stream{"": session.Stdout, "stdout": session.Stdout, "stderr": session.Stderr}

func (b *Box) readOutput(ctx context.Context, a outputArgs) (r outputResult, err error) {
	stream, known := streamNames[strings.ToLower(a.Stream)]
	if !known {
		return r, fmt.Errorf("stream must be stdout or stderr, not %.20q", a.Stream)
	}
	if err := notNegative("length", a.Length); err != nil {
		return r, err
	}
	length := limitToPage(ctx, a.length(b))
	read := func(buffer *spool.Buffer, offset int64) (spool.Page, error) { return buffer.Page(offset, length) }
	searching, cancel := b.withinWait(ctx)
	defer cancel()
	if a.Search != "" {
		pattern, err := outputPattern("search", a.Search)
		if err != nil {
			return r, err
		}
		read = func(buffer *spool.Buffer, offset int64) (spool.Page, error) {
			return buffer.Search(searching, pattern, offset, length)
		}
	}
	s, err := b.Sessions.Get(a.SessionID)
	if err != nil {
		return r, err
	}
	record := s.Record()
	page, err := read(s.Output(stream), a.Offset)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return r, err
	}
	r = newOutputResult(record, page)
	switch {
	case searching.Err() != nil && page.Next < page.Total:
		r.note("The search ran out of time; go on from next_offset, or use a simpler pattern.")
	case a.Search != "" && r.Data == "":
		r.note("No line matched.")
	case a.Search == "" && r.ExitCode != nil:
		s.MarkRead()
	}
	// An empty result may mean that the wrong stream was asked for, unless it is just the end of one that has output.
	if r.Data == "" && (a.Search != "" || page.Total == 0) {
		other := session.Stdout + session.Stderr - stream
		if found, _ := read(s.Output(other), 0); len(found.Data) > 0 && a.Search != "" {
			r.note("There are matches in stream=%s.", other)
		} else if len(found.Data) > 0 {
			r.note("There are %d bytes in stream=%s.", found.Total, other)
		}
	}
	return r, nil
}

func newOutputResult(record session.Record, page spool.Page) outputResult {
	r := outputResult{
		Data: string(page.Data), Offset: page.Offset, Length: len(page.Data), NextOffset: page.Next, TotalBytes: page.Total,
		EOF: page.EOF, DroppedBytes: page.Dropped, Running: record.Running && !page.EOF, CutOff: record.CutOff(),
	}
	gapEnd := page.GapAt + page.Dropped
	if page.Dropped > 0 && page.Next >= page.GapAt && page.Offset <= gapEnd+utf8.UTFMax {
		why := "the output passed MCP_MAX_OUTPUT_BYTES or MCP_MAX_SPOOL_BYTES, or the disk was full"
		if page.Deleted {
			why = "their file in the state folder was deleted"
		}
		r.note("Bytes %d to %d were not kept: %s.", page.GapAt, gapEnd, why)
	}
	if !utf8.Valid(page.Data) {
		r.note("Bytes that are not UTF-8 show as U+FFFD.")
	}
	if page.EOF {
		r.ExitCode = record.ExitCode
		r.noteEnd(record)
	}
	return r
}
