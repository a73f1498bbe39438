package fileops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"termux-mcp/fileops/charset"
	"termux-mcp/fileops/diff"
	"termux-mcp/fileops/match"
)

const (
	maxEditBytes   = 32 << 20
	maxEditedBytes = 64 << 20
	byteOrderMark  = "\ufeff"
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
func (e *Engine) editText(ctx context.Context, f *os.File, size int64, edits []Edit, options EditOptions) (result EditResult, data string, changed bool, err error) {
	doc, err := load(f, size)
	if err != nil {
		return result, "", false, err
	}
	text, spans, err := doc.apply(ctx, edits, options.InOrder, &result)
	if err != nil {
		return result, "", false, err
	}
	if options.ReturnText {
		result.Text = text
	}
	if text == doc.text {
		result.Note = "the new text equals the old, so nothing was written"
		return result, "", false, nil
	}
	before, after := doc.text, text
	if doc.bom == byteOrderMark { // patch must find it in line 1.
		before, after = doc.data, doc.bom+text
		for i := range spans {
			spans[i].Start, spans[i].End = spans[i].Start+len(doc.bom), spans[i].End+len(doc.bom)
		}
	}
	if !options.NoDiff {
		result.Diff, result.DiffCut = diff.Unified(options.DiffName, before, after, spans, options.MaxDiffBytes)
	}
	if doc.enc != charset.UTF8 {
		after = doc.bom + doc.enc.Encode(text) + doc.odd
	}
	return result, after, true, nil
}

// encodeText works out the bytes to write, or to append, for content. old is the file as it is now,
// or nil where there is none or it cannot be read. It writes nothing.
func (e *Engine) encodeText(old *os.File, content string, options WriteOptions) (data, note string, err error) {
	if old == nil || !options.Append {
		return content, "", nil
	}
	head, _ := io.ReadAll(io.LimitReader(old, charset.HeadSize))
	if enc, _, ok := charset.Sniff(head); ok {
		return enc.Encode(content), "", nil
	}
	return content, "", nil
}

// A document is a text file, whose data is bom, the encoded text, and odd.
type document struct {
	data, bom, text string
	odd             string // the last byte of a UTF-16 file that was cut short
	enc             charset.Encoding
}

func load(f *os.File, size int64) (*document, error) {
	var data strings.Builder
	if size <= maxEditBytes {
		data.Grow(int(size))
		if _, err := io.Copy(&data, io.LimitReader(f, maxEditBytes+1)); err != nil {
			return nil, err
		}
	}
	if size := max(size, int64(data.Len())); size > maxEditBytes {
		return nil, because(fs.ErrInvalid, "it is too large: %d bytes, and the limit is %s; use a command such as sed", size, sizeText(maxEditBytes))
	}
	doc := &document{data: data.String()}
	head := []byte(doc.data[:min(len(doc.data), charset.HeadSize)])
	enc, bom, ok := charset.SniffNamed(head)
	if !ok {
		return nil, because(fs.ErrInvalid, "it is a binary file (%s), not text", mimeOf(head))
	}
	if enc == charset.UTF8 && bom == 0 && !utf8.ValidString(doc.data) {
		enc = charset.Refine([]byte(doc.data))
	}
	end := len(doc.data) - len(doc.data)%enc.Width()
	doc.enc, doc.bom, doc.text, doc.odd = enc, doc.data[:bom], enc.Decode(doc.data[bom:end]), doc.data[end:]
	return doc, nil
}

// apply returns the edited text and where it differs, and counts the replacements in result.
func (d *document) apply(ctx context.Context, edits []Edit, inOrder bool, result *EditResult) (string, []diff.Span, error) {
	prepared, err := d.prepare(edits)
	if err != nil {
		return "", nil, err
	}
	text, step := d.text, len(edits)
	if inOrder {
		step = 1
	}
	var spans []match.Span
	for i := 0; i < len(edits); i += step {
		var fuzzy bool
		if spans, fuzzy, err = match.Find(ctx, text, prepared[i:i+step], max(maxEditedBytes, 2*len(d.text))); err != nil {
			if failed, ok := errors.AsType[*match.Error](err); ok {
				failed.Index += i
			}
			return "", nil, err
		}
		text = match.Apply(text, spans)
		result.Replacements += len(spans)
		result.Fuzzy = result.Fuzzy || fuzzy
	}
	if step < len(edits) {
		return text, []diff.Span{{End: len(d.text), Size: len(text)}}, nil
	}
	changed := make([]diff.Span, len(spans))
	for i, span := range spans {
		changed[i] = diff.Span{Start: span.Start, End: span.End, Size: len(span.New)}
	}
	return text, changed, nil
}

// prepare takes off a byte order mark that was copied into an edit, since the file's own is set aside,
// and refuses new text that the file's encoding cannot hold.
func (d *document) prepare(edits []Edit) ([]match.Edit, error) {
	prepared := make([]match.Edit, len(edits))
	var added strings.Builder
	for i, edit := range edits {
		if (d.bom != "" || strings.HasPrefix(edit.Old, byteOrderMark)) &&
			(!strings.HasPrefix(edit.Old, byteOrderMark) || !strings.Contains(d.text, edit.Old)) {
			edit.Old, edit.New = strings.TrimPrefix(edit.Old, byteOrderMark), strings.TrimPrefix(edit.New, byteOrderMark)
		}
		prepared[i] = match.Edit{Old: edit.Old, New: edit.New, All: edit.ReplaceAll}
		if d.enc == charset.Legacy {
			added.WriteString(edit.New)
		}
	}
	if d.enc == charset.Legacy {
		if err := charset.CheckLegacy(d.data, added.String()); err != nil {
			return nil, fmt.Errorf("the new text is refused: %w", err)
		}
	}
	return prepared, nil
}
