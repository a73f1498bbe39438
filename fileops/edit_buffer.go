package fileops

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"termux-mcp/fileops/diff"
	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/fileops/match"
	"termux-mcp/internal/base/advice"
	"termux-mcp/internal/base/remarks"
	"termux-mcp/internal/base/units"
)

const (
	maxEditBytes   = 32 << 20
	maxEditedBytes = 64 << 20
	// maxDecodedBytes bounds the text, as UTF-8, of a file in another encoding.
	maxDecodedBytes = 72 << 20
	// From collectFrom bytes on, edits in order run the collector after each, so that old copies of the text do not pile up.
	collectFrom = 4 << 20
)

// Edit replaces Old, which must match once unless ReplaceAll is set, with New.
type Edit struct {
	Old, New   string
	ReplaceAll bool
}

// EditOptions adjust Engine.Edit.
type EditOptions struct {
	DryRun bool
	// Encoding is the WHATWG label of the file's encoding, where the caller knows it.
	Encoding string
	// InOrder matches each edit against the result of the one before, not against the original.
	InOrder bool
	// ReturnText asks for EditResult.Text.
	ReturnText bool
	// NoDiff saves the work of EditResult.Diff.
	NoDiff bool
	// DiffName is the file's name in the diff, after a/ and b/. The default is its base name.
	DiffName string
	// MaxDiffBytes cuts the diff; 0 means no limit.
	MaxDiffBytes int
}

// EditResult reports an edit. Where the edits leave the text as it was, nothing is written and Note says so.
type EditResult struct {
	Result
	Replacements int
	Fuzzy        bool // an edit was located with more tolerance than LF for CRLF
	Diff         string
	DiffCut      bool
	Text         string // the new text in UTF-8, without a byte order mark
}

// editText works out what a file should hold after the edits. It writes nothing. Remarks are in result.Note.
func (e *Engine) editText(
	ctx context.Context, f *os.File, size int64, edits []Edit, options EditOptions,
) (result EditResult, data string, changed bool, err error) {
	hints, err := e.hints(options.Encoding)
	if err != nil {
		return result, "", false, err
	}
	buf, err := loadBuffer(ctx, f, size, hints)
	if err != nil {
		return result, "", false, err
	}
	if options.InOrder && len(edits) > 1 {
		data, changed, err = buf.editInOrder(ctx, edits, options, &result)
	} else {
		data, changed, err = buf.edit(ctx, edits, options, &result)
	}
	if err != nil {
		return EditResult{}, "", false, err
	}
	switch {
	case changed:
		return result, data, true, nil
	case result.Fuzzy:
		result.Note = "nothing was written: the file keeps the characters that a fuzzy match tolerated; to change one, copy it exactly"
	case slices.ContainsFunc(edits, func(e Edit) bool { return strings.Count(e.Old, "\r\n") != strings.Count(e.New, "\r\n") }):
		result.Note = "nothing was written: an edit keeps the file's line endings; write the whole file to change them"
	default:
		result.Note = "the new text equals the old, so nothing was written"
	}
	return result, "", false, nil
}

func (e *Engine) hints(encoding string) (textenc.Hints, error) {
	hints, err := textenc.NewHints(encoding, e.legacy)
	if err != nil {
		return hints, because(fs.ErrInvalid, "%s", err)
	}
	hints.Named = true
	return hints, nil
}

// A buffer is a text file in memory. Only a UTF-8 file's bytes are held; those of another are read again for the result.
type buffer struct {
	file *textenc.File
	size int64
	// content is the text as the diff has it: with the byte order mark of a UTF-8 file, which patch must find in line 1.
	content string
	bomSize int
}

func (b *buffer) text() string { return b.content[b.bomSize:] }

func tooLargeToEdit(format string, args ...any) error {
	return advice.WithCommand(because(fs.ErrInvalid, "it is too large: "+format, args...), "edit it with sed")
}

func loadBuffer(ctx context.Context, f io.ReaderAt, size int64, hints textenc.Hints) (*buffer, error) {
	if size > maxEditBytes {
		return nil, tooLargeToEdit("%d bytes, and the limit is %s", size, units.Size(maxEditBytes))
	}
	file, err := textenc.Open(ctx, f, hints, false)
	if err != nil {
		return nil, err
	}
	if file.Binary {
		err := because(fs.ErrInvalid, "it is a binary file (%s), not text%s", mimeOf(file.Head), perhapsText(file.Decision))
		if file.Perhaps == "" {
			err = advice.WithCommand(err, "change it with a program for its format")
		}
		return nil, err
	}
	b := &buffer{file: file, size: size}
	return b, b.decode()
}

func (b *buffer) decode() (err error) {
	limit := maxDecodedBytes
	if b.file.Encoding == textenc.UTF8 {
		limit, b.bomSize = maxEditBytes, b.file.BOM
	}
	b.content, err = b.file.Text(b.size, limit)
	if errors.Is(err, textenc.ErrTooLarge) {
		return tooLargeToEdit("the limit is %s of text as UTF-8", units.Size(int64(limit)))
	}
	b.bomSize = min(b.bomSize, len(b.content)) // The file may have been cut since its head was read.
	return err
}

// edit matches all the edits against the text. It returns the file's new bytes, and adds to result.
func (b *buffer) edit(ctx context.Context, edits []Edit, options EditOptions, result *EditResult) (data string, changed bool, err error) {
	plan, err := match.Locate(ctx, b.text(), b.withoutBOM(edits), max(maxEditedBytes, len(b.content)))
	if err != nil {
		return "", false, err
	}
	result.Replacements += plan.Count()
	result.Fuzzy = result.Fuzzy || plan.Fuzzy
	remark, err := b.checkEncoding(plan)
	if err != nil {
		return "", false, err
	}
	result.Note = remarks.Join(result.Note, plan.Remark, remark, remarkOnEdits(edits))
	if !options.NoDiff {
		result.Diff, result.DiffCut = diff.OfSpans(options.DiffName, b.content, b.changedSpans(plan), options.MaxDiffBytes)
	}
	if plan.Size > maxEditBytes {
		debug.FreeOSMemory() // The result is one large allocation, which cannot reuse the search's freed memory.
	}
	if b.file.Encoding == textenc.UTF8 {
		data = plan.Apply(b.content[:b.bomSize])
		if options.ReturnText {
			result.Text = data[b.bomSize:]
		}
		return data, data != b.content, nil
	}
	if options.ReturnText {
		result.Text = plan.Apply("")
	}
	return b.splice(plan)
}

// editInOrder applies each edit to the result of the one before.
func (b *buffer) editInOrder(
	ctx context.Context, edits []Edit, options EditOptions, result *EditResult,
) (data string, changed bool, err error) {
	// The original is kept only for a diff.
	before, sum := "", checksum(b.content)
	if !options.NoDiff {
		before = b.content
	}
	for i := range edits {
		data, _, err = b.edit(ctx, edits[i:i+1], EditOptions{NoDiff: true}, result)
		if failed, ok := errors.AsType[*match.Error](err); ok {
			failed.Index += i
		}
		if err == nil {
			err = b.reload(data)
		}
		if err != nil {
			return "", false, err
		}
	}
	if options.ReturnText {
		result.Text = b.text()
	}
	if !options.NoDiff {
		whole := trimUnchanged(before, match.Span{End: len(before), New: b.content})
		result.Diff, result.DiffCut = diff.OfSpans(options.DiffName, before, slices.Values([]match.Span{whole}), options.MaxDiffBytes)
	}
	return data, checksum(b.content) != sum, nil
}

// reload replaces the text with that of data, which is in the same encoding.
func (b *buffer) reload(data string) error {
	b.file.SetData(strings.NewReader(data))
	b.size, b.content = int64(len(data)), data
	if len(data) >= collectFrom {
		runtime.GC()
	}
	if b.file.Encoding == textenc.UTF8 {
		return nil
	}
	return b.decode()
}

// withoutBOM takes off a byte order mark that was copied into an edit, since the file's own is set aside.
func (b *buffer) withoutBOM(edits []Edit) []match.Edit {
	prepared := make([]match.Edit, len(edits))
	for i, edit := range edits {
		marked := strings.HasPrefix(edit.Old, textenc.BOM)
		if marked && !strings.Contains(b.text(), edit.Old) || !marked && b.file.BOM > 0 {
			edit.Old, edit.New = strings.TrimPrefix(edit.Old, textenc.BOM), strings.TrimPrefix(edit.New, textenc.BOM)
		}
		prepared[i] = match.Edit{Old: edit.Old, New: edit.New, All: edit.ReplaceAll}
	}
	return prepared
}
