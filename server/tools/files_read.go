package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"termux-mcp/fileops"
	"termux-mcp/internal/policy"
)

// numberRoom is what a line's number and its tab count against the byte cap.
const numberRoom = 6

func readTools() []tool {
	return []tool{
		define("read_file", reads, "Read a text file with line numbers, or view an image. Over HTTP, GET /files/ABSOLUTE/PATH downloads a binary file.", (*Box).readFile),
	}
}

type readArgs struct {
	pathArg
	Offset     int   `arg:"offset?" doc:"First line, from 1; negative counts from the end"`
	Limit      int   `arg:"limit?" doc:"Lines"`
	ByteOffset int64 `arg:"byte_offset?" doc:"Continues a cut line"`
}

func (a readArgs) touches(*Box) policy.Access {
	return policy.Access{Reads: []string{string(a.Path)}}
}

type readResult struct {
	Content        string `json:"content" text:"-"`
	StartLine      int    `json:"start_line"`
	EndLine        int    `json:"end_line"`
	TotalLines     *int   `json:"total_lines,omitempty"`
	SizeBytes      int64  `json:"size_bytes" text:"always"`
	Truncated      bool   `json:"truncated"`
	NextOffset     int    `json:"next_offset,omitempty"`
	NextByteOffset int64  `json:"next_byte_offset,omitempty"`
	Encoding       string `json:"encoding,omitempty"`
	binaryFields
	extras
}

type binaryFields struct {
	MIMEType string `json:"mime_type,omitempty"`
	Width    int    `json:"width,omitempty"`
	Height   int    `json:"height,omitempty"`
}

func (r *readResult) payload() string {
	switch {
	case r.NextByteOffset != 0:
		return joinLines(r.Content, fmt.Sprintf("[line cut: read_file byte_offset=%d]", r.NextByteOffset))
	case r.NextOffset != 0:
		return joinLines(r.Content, fmt.Sprintf("[more: read_file offset=%d]", r.NextOffset))
	}
	return r.Content
}

func (b *Box) readFile(ctx context.Context, a readArgs) (readResult, error) {
	if err := errors.Join(notNegative("limit", a.Limit), notNegative("byte_offset", a.ByteOffset)); err != nil {
		return readResult{}, err
	}
	most := int(b.Settings.ReadMaxLines)
	r, err := b.files(ctx).Read(ctx, string(a.Path), fileops.ReadOptions{
		Offset: a.Offset, ByteOffset: a.ByteOffset, MaxLines: min(cmp.Or(a.Limit, most), most),
		MaxBytes: int(b.Settings.ReadMaxBytes), LineOverhead: numberRoom,
	})
	result := readResult{SizeBytes: r.Size, binaryFields: binaryFields{MIMEType: r.MIME}, extras: extras{Note: r.Note}}
	switch {
	case err != nil:
	case r.Image:
		result.binaryFields, err = b.attachPicture(ctx, string(a.Path), &result.extras)
	case r.Binary:
		result.note(binaryNote)
	default:
		result.Content, result.StartLine, result.EndLine, result.TotalLines = numbered(r.Content, r.StartLine), r.StartLine, r.EndLine, totalLines(r)
		result.Truncated, result.NextOffset, result.NextByteOffset, result.Encoding = r.Truncated, r.NextOffset, r.NextByteOffset, r.Encoding
	}
	return result, err
}

const binaryNote = "This is a binary file. Inspect it with a command, or download it with GET /files/ABSOLUTE/PATH."

func totalLines(r fileops.ReadResult) *int {
	if r.TotalLines < 0 {
		return nil
	}
	return &r.TotalLines
}

func numbered(text string, first int) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strconv.Itoa(first))
		out.WriteByte('\t')
		out.WriteString(line)
		first++
	}
	return out.String()
}

// The habits of the Node terminal-mcp-server.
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
	return policy.Access{Reads: []string{string(a.Path)}}
}

type lineRange struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

type rangeResult struct {
	Content    string     `json:"content"`
	TotalLines *int       `json:"total_lines,omitempty"`
	SizeBytes  int64      `json:"size_bytes"`
	Range      *lineRange `json:"range,omitempty"`
	extras
}

func (b *Box) terminalRead(ctx context.Context, a rangeArgs) (rangeResult, error) {
	if err := errors.Join(notNegative("start_line", a.StartLine), notNegative("end_line", a.EndLine)); err != nil {
		return rangeResult{}, err
	}
	options := fileops.ReadOptions{Offset: max(a.StartLine, 1), MaxBytes: terminalReadBytes}
	ranged := a.StartLine > 0 || a.EndLine > 0
	switch {
	case !ranged:
		options.MaxLines = terminalLines
	case a.EndLine >= options.Offset:
		options.MaxLines = a.EndLine - options.Offset + 1
	case a.EndLine > 0:
		return rangeResult{}, fmt.Errorf("end_line %d is before start_line %d", a.EndLine, a.StartLine)
	}
	r, err := b.files(ctx).Read(ctx, string(a.Path), options)
	result := rangeResult{Content: r.Content, TotalLines: totalLines(r), SizeBytes: r.Size, extras: extras{Note: r.Note}}
	if ranged {
		result.Range = &lineRange{r.StartLine, r.EndLine}
	}
	switch {
	case r.Binary:
		result.TotalLines = nil
		result.note("%s Its type is %s.", binaryNote, r.MIME)
	case r.NextByteOffset > 0:
		result.note("Line %d is cut; read_file with byte_offset=%d continues it.", r.EndLine, r.NextByteOffset)
	case r.Truncated && r.EndLine != a.EndLine:
		result.note("More follows at start_line=%d.", r.NextOffset)
	}
	return result, err
}
