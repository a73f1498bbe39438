package tools

import (
	"context"
	"errors"
	"fmt"

	"termux-mcp/fileops"
	"termux-mcp/internal/policy"
)

// The defaults of the Node terminal-mcp-server.
const (
	terminalLines     = 100
	terminalReadBytes = 1 << 20
)

type rangeArgs struct {
	pathArg
	StartLine int `arg:"start_line?" doc:"From 1"`
	EndLine   int `arg:"end_line?" doc:"Inclusive"`
}

func (a rangeArgs) touches(*Box) policy.Access {
	return policy.Access{Reads: a.Path.list()}
}

type lineRange struct {
	Start int `json:"start" doc:"The first line shown"`
	End   int `json:"end" doc:"The last line shown"`
}

type rangeResult struct {
	Content    string     `json:"content" doc:"The lines, without numbers"`
	TotalLines *int       `json:"total_lines,omitempty" doc:"Absent for a file over 64 MiB"`
	SizeBytes  int64      `json:"size_bytes" doc:"The size of the file"`
	Range      *lineRange `json:"range,omitempty" doc:"Present where lines were asked for"`
	extras
}

func (b *Box) terminalRead(ctx context.Context, a rangeArgs) (rangeResult, error) {
	if err := errors.Join(notNegative("start_line", a.StartLine), notNegative("end_line", a.EndLine)); err != nil {
		return rangeResult{}, err
	}
	options := fileops.ReadOptions{Offset: max(a.StartLine, 1), MaxBytes: limitToPage(ctx, terminalReadBytes)}
	ranged := a.StartLine > 0 || a.EndLine > 0
	switch {
	case !ranged:
		options.MaxLines = terminalLines
	case a.EndLine >= options.Offset:
		options.MaxLines = a.EndLine - options.Offset + 1
	case a.EndLine > 0:
		return rangeResult{}, fmt.Errorf("end_line %d is before start_line %d", a.EndLine, a.StartLine)
	}
	r, err := b.readPage(ctx, string(a.Path), options)
	result := rangeResult{Content: r.Content, TotalLines: totalLines(r), SizeBytes: r.Size, extras: extras{Note: r.Note}}
	if ranged {
		result.Range = &lineRange{r.StartLine, r.EndLine}
	}
	switch {
	case r.Binary:
		result.Note = fmt.Sprintf("%s Its type is %s.", b.binaryRemark(ctx, r, string(a.Path)), r.MIME)
	case r.NextByteOffset > 0:
		remark := fmt.Sprintf("Line %d is cut. read_file with byte_offset=%d continues it.", r.EndLine, r.NextByteOffset)
		result.note("%s", b.toolsOf(clientOf(ctx)).usable(remark))
	case r.Truncated && r.EndLine != a.EndLine:
		result.note("More follows at start_line=%d.", r.NextOffset)
	}
	return result, err
}
