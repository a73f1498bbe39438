package fileops

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/base/chars"
	"termux-mcp/internal/base/remarks"
	"termux-mcp/internal/base/units"
)

// decideByHead takes the encoding from the file's start alone, which is enough to find lines and to show ASCII.
func (t *textFile) decideByHead() (err error) {
	t.head, err = t.bytesAt(0, make([]byte, min(t.size, textenc.HeadSize)))
	if err != nil {
		return err
	}
	t.Decision, err = textenc.Decide(t.ctx, t.head, nil, t.hints)
	t.start = int64(t.BOM)
	return err
}

// encodingMatters is false for plain ASCII in a file whose encoding nothing states.
func (t *textFile) encodingMatters(data []byte) bool {
	return t.Given || t.BOM > 0 || t.Encoding.Width() == 2 || chars.ASCIIPrefix(data) < len(data)
}

// decideFor looks through the whole file for its encoding, but only if that matters to the bytes in window.
func (t *textFile) decideFor(window []byte) (err error) {
	if !t.encodingMatters(window) {
		return nil
	}
	t.Decision, err = textenc.Decide(t.ctx, t.head, io.NewSectionReader(t.file, 0, t.size), t.hints)
	if t.ASCII && !textenc.MostlyUTF8(window[:chars.Whole(window)]) { // The window lies beyond what Decide scanned.
		t.Decision, err = textenc.Decide(t.ctx, append(t.head, window...), nil, t.hints)
	}
	return err
}

func (t *textFile) page(options ReadOptions) (ReadResult, error) {
	result := ReadResult{Size: t.size, TotalLines: -1}
	at, line, err := t.locate(options, &result.TotalLines)
	if err != nil {
		return ReadResult{}, err
	}
	// A page must hold one character to advance. The window is large enough never to end inside the page's last one.
	room := max(min(options.MaxBytes, math.MaxInt32/8), options.LineOverhead+utf8.UTFMax)
	from := max(t.start, at-utf8.UTFMax)
	window, err := t.bytesAt(from, make([]byte, min(t.size-from, int64(t.mostBytesFor(room)))))
	if err != nil {
		return ReadResult{}, err
	}
	if err := t.decideFor(window); err != nil {
		return ReadResult{}, err
	}
	decoder := t.Encoding.NewDecoder()
	if options.ByteOffset > 0 && at < t.size && t.encodingMatters(window) {
		decoder, at, err = t.resume(at)
	}
	if err != nil {
		return ReadResult{}, err
	}
	window = window[max(0, at-from):]
	p := cutPage(window, t.Encoding, decoder, room, options)
	result.Content = string(p.text)
	if p.lines > 0 {
		result.StartLine, result.EndLine = line, line+p.lines-1
	}
	result.Truncated = p.used > 0 && at+int64(p.used) < t.size
	if result.Truncated && p.insideLine {
		result.NextByteOffset = at + int64(p.used)
	} else if result.Truncated {
		result.NextOffset = result.EndLine + 1
	}
	if t.Encoding != textenc.UTF8 && t.encodingMatters(window[:p.used]) {
		result.Encoding = string(t.Encoding)
	} else if t.BOM > 0 {
		result.Encoding = "utf-8-bom"
	}
	result.Note = remarks.Join(t.remarkOnEncoding(window[:p.used], p.text), remarkOnLines(result))
	return result, nil
}

// mostBytesFor is the most of the file that a page with room for this much text can need, with a margin on both sides.
func (t *textFile) mostBytesFor(room int) int {
	const margin = 32
	if t.Encoding == textenc.ISO2022JP {
		return 4*room + margin // any character may come after an escape sequence
	}
	return 2*room + margin
}

// resume makes a decoder that goes on inside a line, at the start of the character that at lies in.
func (t *textFile) resume(at int64) (decoder transform.Transformer, start int64, err error) {
	from := max(t.start, at-utf8.UTFMax)
	if !t.Encoding.Unicode() && !t.Encoding.SingleByte() { // Lead and trail bytes can be told apart only from the start of a line.
		from, _, err = t.backward(at, 1)
	}
	if err != nil {
		return nil, 0, err
	}
	decoder, start, err = t.Encoding.Resume(t.ctx, io.NewSectionReader(t.file, from, t.size-from), at-from)
	return decoder, from + start, err
}

func (t *textFile) remarkOnEncoding(data, text []byte) string {
	damaged := t.Encoding.Damaged(data, text)
	switch {
	case t.Perhaps != "":
		return fmt.Sprintf("the file seems to be %s; pass that as encoding", t.Perhaps)
	case damaged && t.BOM > 0:
		return fmt.Sprintf("bytes that are not valid %s are shown as U+FFFD", t.Encoding)
	case damaged:
		const format = "bytes that are not valid %s are shown as U+FFFD; if the text looks garbled, pass encoding (%s, windows-1252)"
		return fmt.Sprintf(format, t.Encoding, textenc.Likely)
	case !t.Assumed || t.Encoding == textenc.UTF8 || !t.encodingMatters(data):
		return ""
	case t.Guessed():
		const format = "the file is not UTF-8, and Windows-1252 is a guess; if it looks garbled, pass encoding (%s, utf-16le)"
		return fmt.Sprintf(format, textenc.Likely)
	}
	const format = "the file is not UTF-8 and is shown as %s, as MCP_LEGACY_ENCODING says; if it looks garbled, pass encoding (%s)"
	return fmt.Sprintf(format, t.Encoding, textenc.Likely)
}

func remarkOnLines(page ReadResult) string {
	switch {
	case page.StartLine < 0:
		return "lines are numbered from the end, -1 being the last, as the file is over " + units.Size(maxCounted)
	case page.StartLine == page.EndLine && strings.Contains(strings.TrimRight(page.Content, "\r\n"), "\r"):
		return "a lone CR is shown as it is, and does not count as the end of a line"
	}
	return ""
}

type page struct {
	text        []byte
	used, lines int // bytes of the window, and lines begun
	insideLine  bool
}

// cutPage takes whole lines while they fit in room. Only a first line that does not fit is cut, between characters.
func cutPage(window []byte, enc textenc.Encoding, decoder transform.Transformer, room int, options ReadOptions) page {
	p := page{text: make([]byte, 0, min(room, 3*len(window)))}
	for p.used < len(window) && (options.MaxLines == 0 || p.lines < options.MaxLines) {
		room -= options.LineOverhead
		line := window[p.used:][:enc.AfterLines(window[p.used:], 1)]
		free := p.text[len(p.text):max(len(p.text), min(room, cap(p.text)))]
		written, read, err := decoder.Transform(free, line, true)
		cut := errors.Is(err, transform.ErrShortDst)
		if cut && p.lines > 0 {
			break
		}
		p.text, p.used, p.lines = p.text[:len(p.text)+written], p.used+read, p.lines+1
		p.insideLine = cut || enc.CountLines(line) == 0
		if cut {
			break
		}
	}
	return p
}
