package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"strconv"
	"strings"

	"termux-mcp/fileops"
	"termux-mcp/internal/document"
	"termux-mcp/internal/policy"
)

const (
	// lineOverhead is what a line's number and its tab count against the byte cap.
	lineOverhead = 6
	// pageCost is the memory for each byte of a page: it is read, decoded, numbered and rendered, as JSON in up to six bytes.
	pageCost = 16
	// maxUncutLines leaves room for the fields and remarks in clients that cut a result at 2,000 lines.
	maxUncutLines = 1990
)

func readTools() []tool {
	const description = "Read a text file, PDF, docx, xlsx, pptx or zip with line numbers, or view an image. " +
		"Over HTTP, GET /files/ABSOLUTE/PATH downloads a binary file."
	return []tool{define("read_file", reads, description, (*Box).readFile)}
}

type readArgs struct {
	pathArg
	Offset     int    `arg:"offset?" doc:"First line, from 1; negative counts from the end"`
	Limit      int    `arg:"limit?" doc:"Lines"`
	ByteOffset int64  `arg:"byte_offset?" doc:"Continues a cut line"`
	Encoding   string `arg:"encoding?" doc:"Such as gbk or shift_jis"`
	Crop       []int  `arg:"crop?" doc:"[x, y, width, height] of an image, in its real pixels"`
	Page       int    `arg:"page?" doc:"Of a PDF, to see as an image"`

	// Other agents' tools choose lines in these ways.
	StartLine int   `arg:"start_line?" hidden:"true" ref:"Another name for offset"`
	EndLine   int   `arg:"end_line?" hidden:"true" ref:"The last line, instead of limit; -1 is the end of the file"`
	ViewRange []int `arg:"view_range?" hidden:"true" ref:"[start_line, end_line]"`
}

func (a readArgs) touches(*Box) policy.Access {
	return policy.Access{Reads: a.Path.list()}
}

// lines gives the first line and how many are wanted (0: no limit), whichever way they were asked for.
func (a readArgs) lines() (offset, limit int, err error) {
	if len(a.ViewRange) > 0 {
		if len(a.ViewRange) != 2 || a.StartLine != 0 || a.EndLine != 0 {
			return 0, 0, errors.New("view_range must be [first line, last line], without start_line and end_line")
		}
		a.StartLine, a.EndLine = a.ViewRange[0], a.ViewRange[1]
	}
	offset = cmp.Or(a.Offset, a.StartLine, 1)
	switch {
	case a.StartLine != 0 && a.StartLine != offset:
		return 0, 0, fmt.Errorf("the first line is given twice, as %d and %d; pass only offset", offset, a.StartLine)
	case a.EndLine == 0, a.EndLine == -1:
		return offset, a.Limit, nil
	case a.EndLine < offset || (a.EndLine < 0) != (offset < 0):
		const format = "the last line, %d, must not be before the first, %d, and both must count from the same end"
		return 0, 0, fmt.Errorf(format, a.EndLine, offset)
	}
	limit = a.EndLine - offset + 1
	return offset, min(limit, cmp.Or(a.Limit, limit)), nil
}

type readResult struct {
	Content        string `json:"content" text:"-" doc:"The lines, each after its number and a tab"`
	StartLine      int    `json:"start_line" doc:"The first line shown; negative where a file over 64 MiB is read from its end"`
	EndLine        int    `json:"end_line" doc:"The last line shown"`
	TotalLines     *int   `json:"total_lines,omitempty" doc:"Absent for a file over 64 MiB"`
	SizeBytes      int64  `json:"size_bytes" text:"always" doc:"The size of the file"`
	Truncated      bool   `json:"truncated" doc:"The file goes on after this page"`
	NextOffset     int    `json:"next_offset,omitempty" doc:"The offset of the next page"`
	NextByteOffset int64  `json:"next_byte_offset,omitempty" doc:"The byte_offset that continues a cut line"`
	Encoding       string `json:"encoding,omitempty" doc:"What the page was decoded from, unless that is plain UTF-8"`
	binaryFields
	extras
}

type binaryFields struct {
	MIMEType string `json:"mime_type,omitempty" doc:"Of the image as it is sent, or of a document or another binary file"`
	Width    int    `json:"width,omitempty" doc:"Of the image as it is sent"`
	Height   int    `json:"height,omitempty" doc:"Of the image as it is sent"`
	Taken    string `json:"taken,omitempty" doc:"When a photo was taken, by the camera's clock, with its zone if that was recorded"`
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
	offset, limit, linesErr := a.lines()
	crop, cropErr := cropOf(a.Crop)
	err := errors.Join(notNegative("limit", a.Limit), notNegative("byte_offset", a.ByteOffset), notNegative("page", a.Page), linesErr, cropErr)
	if err != nil {
		return readResult{}, err
	}
	file, most := string(a.Path), int(b.Settings.ReadMaxLines)
	if callerOf(ctx).PageBytes > 0 {
		most = min(most, maxUncutLines)
	}
	if a.Page > 0 {
		if result, err := b.showPage(ctx, file, a.Page, crop); !errors.Is(err, errNoPDF) || a.Page > 1 {
			return result, err
		}
		// A model that fills in every argument asks for page 1 of anything.
	}
	r, err := b.readPage(ctx, file, fileops.ReadOptions{
		Offset: offset, ByteOffset: a.ByteOffset, MaxLines: min(cmp.Or(limit, most), most),
		MaxBytes: limitToPage(ctx, int(b.Settings.ReadMaxBytes)), LineOverhead: lineOverhead, Encoding: a.Encoding,
	})
	result := readResult{SizeBytes: r.Size, binaryFields: binaryFields{MIMEType: r.MIME}, extras: extras{Note: r.Note}}
	switch {
	case err != nil:
	case isImage(r):
		result.binaryFields, err = b.attachPicture(ctx, file, 0, crop, &result.extras)
	case r.Binary:
		result.Note = b.binaryRemark(ctx, r, file)
	case !crop.Empty():
		err = errors.New("crop is for an image or for a PDF with page; offset and limit choose the lines of a text")
	default:
		result.Content, result.Encoding = numbered(r.Content, r.StartLine), r.Encoding
		result.StartLine, result.EndLine, result.TotalLines = r.StartLine, r.EndLine, totalLines(r)
		result.Truncated, result.NextOffset, result.NextByteOffset = r.Truncated, r.NextOffset, r.NextByteOffset
	}
	return result, err
}

var errNoPDF = errors.New("page is only for PDFs; leave it out, and choose lines with offset and limit")

func (b *Box) showPage(ctx context.Context, file string, page int, crop image.Rectangle) (result readResult, err error) {
	f, err := b.files(ctx).Open(file)
	if err != nil {
		return result, err
	}
	defer f.Close()
	if !document.IsPDF(f) {
		return result, errNoPDF
	}
	if info, err := f.Stat(); err == nil {
		result.SizeBytes = info.Size()
	}
	result.binaryFields, err = b.attachPicture(ctx, file, page, crop, &result.extras)
	return result, err
}

// readPage reserves the memory for a page, and reads it. touches cannot declare that memory: the file may be
// an image, which reserves its own, and a call that holds one reservation must not wait for another.
func (b *Box) readPage(ctx context.Context, file string, options fileops.ReadOptions) (fileops.ReadResult, error) {
	size := int64(options.MaxBytes)
	if info, err := b.view(ctx).Stat(file); err == nil {
		size = min(size, info.Size())
	}
	need := pageCost * size
	if document.KindByName(file) != "" {
		need = pageCost*int64(options.MaxBytes) + document.Memory
	}
	release, err := b.Budget.Work.Take(ctx, need)
	defer release()
	if err != nil {
		return fileops.ReadResult{}, err
	}
	options.Documents = b.documents()
	return b.files(ctx).Read(ctx, file, options)
}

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
