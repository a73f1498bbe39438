package fileops

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/base/remarks"
)

// encodeText works out the bytes to write, or to append, for content. old is the file as it is now,
// or nil where there is none or it cannot be read. It writes nothing.
func (e *Engine) encodeText(old *os.File, content string, options WriteOptions) (data, note string, err error) {
	hints, err := e.hints(options.Encoding)
	if err != nil {
		return "", "", err
	}
	file, size, err := existingText(old, hints, content, options.Append)
	if err != nil {
		return "", "", err
	}
	if file != nil && options.Append {
		data, note, err = file.Append(content, size)
		note = remarks.Join(note, remarkOnJoin(old, size, file.Decision, content))
	} else {
		data, note, err = encodeWhole(file, content, hints.Given)
	}
	if err != nil {
		return "", "", err
	}
	var before string
	if file != nil && !file.Binary {
		head, _ := io.ReadAll(file.Reader(strings.NewReader(string(file.Head[file.BOM:])))) // a string cannot fail to be read
		before = string(head)
	}
	if looksNumbered(content) && !looksNumbered(before) {
		note = remarks.Join(note, "the content "+numberedRemark)
	}
	return data, remarks.Join(note, remarkOnEndings(before, content)), nil
}

// existingText decides the encoding of the file that is about to be written. It gives nil for none, or an empty one.
func existingText(old *os.File, hints textenc.Hints, content string, appending bool) (file *textenc.File, size int64, err error) {
	if old == nil {
		return nil, 0, nil
	}
	if !appending {
		hints.Given = textenc.Label{} // It is meant for the new content.
	}
	info, err := old.Stat()
	if err != nil || info.Size() == 0 {
		return nil, 0, err
	}
	// ASCII is the same in UTF-8 and every legacy encoding, so a long log need not be read for it.
	// The work is bounded by textenc.MaxScan, and needs no context to end.
	file, err = textenc.Open(context.Background(), old, hints, textenc.IsASCII(content))
	if err != nil && !appending {
		return nil, 0, nil // Only a remark is lost.
	}
	return file, info.Size(), err
}

// encodeWhole gives exactly content in the encoding asked for, and remarks where the old file had another.
func encodeWhole(old *textenc.File, content string, label textenc.Label) (data, remark string, err error) {
	encoding := cmp.Or(label.Encoding, textenc.UTF8)
	if label.Marked && !strings.HasPrefix(content, textenc.BOM) {
		content = textenc.BOM + content
	}
	data, err = encoding.Encode(content)
	if err != nil || old == nil || old.Binary || content == "" {
		return data, "", err
	}
	sameASCII := encoding.Width() == 1 && old.Encoding.Width() == 1 && (old.ASCII || textenc.IsASCII(content))
	marked := strings.HasPrefix(content, textenc.BOM)
	switch {
	case old.Encoding == encoding, sameASCII, old.Assumed && !encoding.Unicode():
	case old.Assumed:
		const format = "the file was not UTF-8 and is now %s; to keep its encoding, write it with encoding (%s, windows-1252)"
		return data, fmt.Sprintf(format, encoding, textenc.Likely), nil
	default:
		return data, fmt.Sprintf("the file was %s and is now %s; to keep it, write it with %s", old.Encoding, encoding, wayToKeep(old)), nil
	}
	switch {
	case old.BOM > 0 && !marked:
		remark = "the file had a byte order mark and now has none; to keep it, write it with " + wayToKeep(old)
	case old.BOM == 0 && marked:
		remark = "the file had no byte order mark and now has one"
	}
	return data, remark, nil
}

func wayToKeep(old *textenc.File) string {
	switch {
	case old.BOM == 0:
		return "encoding=" + string(old.Encoding)
	case old.Encoding == textenc.UTF8:
		return "encoding=utf-8-bom"
	case old.Encoding == textenc.UTF16LE:
		return "encoding=utf-16"
	}
	return "encoding=utf-16be and U+FEFF first"
}

// remarkOnJoin warns when whole lines are appended to a file whose last line has no ending.
func remarkOnJoin(old *os.File, size int64, d textenc.Decision, content string) string {
	last := make([]byte, d.Encoding.Width())
	if d.Binary || size <= int64(d.BOM) || !strings.HasSuffix(content, "\n") || strings.IndexAny(content, "\r\n") == 0 {
		return ""
	}
	if _, err := old.ReadAt(last, size-int64(len(last))); err != nil || d.Encoding.CountLines(last) == 1 {
		return ""
	}
	return "the file did not end with a line feed, so the content continues its last line"
}

// remarkOnEndings warns when a file that began with one kind of line ending gets the other.
func remarkOnEndings(before, content string) string {
	count := func(text string) (lf, crlf int) {
		crlf = strings.Count(text, "\r\n")
		return strings.Count(text, "\n") - crlf, crlf
	}
	oldLF, oldCRLF := count(before)
	newLF, newCRLF := count(content)
	switch {
	case oldCRLF > 0 && oldLF == 0 && newLF > 0:
		return "the file had CRLF line endings, and the content has LF; send \\r\\n to keep them"
	case oldLF > 0 && oldCRLF == 0 && newCRLF > 0:
		return "the file had LF line endings, and the content has CRLF; send \\n alone to keep them"
	}
	return ""
}

const numberedRemark = "seems to hold the line numbers that a read shows, and they were written too; if they are not meant, take them out"

func remarkOnEdits(edits []Edit) string {
	if slices.ContainsFunc(edits, func(e Edit) bool { return looksNumbered(e.New) && !startsWithNumber(e.Old) }) {
		return "the new text " + numberedRemark
	}
	return ""
}

func startsWithNumber(text string) bool {
	_, _, ok := textenc.CutLineNumber(text, textenc.SureSeparators)
	return ok
}

// looksNumbered reports whether text starts with lines whose numbers count up, as in a page that was read.
func looksNumbered(text string) bool {
	const enough = 20
	lines, last := 0, 0
	for line := range strings.Lines(text) {
		if lines == 0 && strings.HasPrefix(line, "start_line=") {
			continue
		}
		if lines == enough || strings.HasPrefix(line, "[more: ") {
			break
		}
		number, _, ok := textenc.CutLineNumber(line, textenc.SureSeparators)
		if !ok || lines > 0 && number != last+1 {
			return false
		}
		lines, last = lines+1, number
	}
	return lines >= 2
}
