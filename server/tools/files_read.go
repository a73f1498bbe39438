package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"termux-mcp/fileops"
	"termux-mcp/fileops/picture"
)

// numberRoom is what a line's number and its tab count against the byte cap.
const numberRoom = 6

type readArgs struct {
	pathArg
	Offset     int   `arg:"offset?" doc:"First line, from 1; negative counts from the end"`
	Limit      int   `arg:"limit?" doc:"Lines"`
	ByteOffset int64 `arg:"byte_offset?" doc:"Continues a cut line"`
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
	r, err := b.Files.Read(ctx, string(a.Path), fileops.ReadOptions{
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

// attachPicture adds an image file to a result, in a size that models take.
func (b *Box) attachPicture(ctx context.Context, path string, to *extras) (binaryFields, error) {
	f, err := b.Files.Open(path)
	if err != nil {
		return binaryFields{}, err
	}
	defer f.Close()
	image, err := picture.Load(ctx, f)
	if err != nil {
		return binaryFields{}, fmt.Errorf("cannot show %s: %w", path, err)
	}
	if to.image = &image; image.Width != image.OriginalWidth || image.Height != image.OriginalHeight {
		to.note("Scaled down from %dx%d.", image.OriginalWidth, image.OriginalHeight)
	}
	if image.Animated {
		to.note("This is the first frame of an animation.")
	}
	return binaryFields{image.MIME, image.Width, image.Height}, nil
}
