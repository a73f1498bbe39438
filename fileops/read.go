package fileops

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"termux-mcp/fileops/charset"
	"termux-mcp/internal/base/chars"
)

const (
	// maxCounted is the size up to which a file's lines are counted.
	maxCounted = 64 << 20
	// Files in /proc and /sys misstate their size, so one that claims to be this small is read to its end,
	// within maxUnsized and maxUnsizedWait.
	maxDoubted     = 64 << 10
	maxUnsized     = 8 << 20
	maxUnsizedWait = 2 * time.Second
)

// ReadOptions choose a page of a text file.
type ReadOptions struct {
	Offset     int   // the first line, from 1; negative counts from the end; 0 is 1
	ByteOffset int64 // where above 0, the place in the file to start at, instead of Offset
	MaxLines   int   // 0 means no limit
	MaxBytes   int   // the cap on Content together with LineOverhead for each line; required
	// LineOverhead is the room that the caller needs for a line's number.
	LineOverhead int
}

// ReadResult is a page of text, or the type of a binary file.
type ReadResult struct {
	Size int64

	Binary bool
	MIME   string // of a binary file, by its content
	Image  bool   // it is a PNG, JPEG, GIF or WebP

	// Content is valid UTF-8, with the file's own line endings and without a byte order mark.
	Content string
	// StartLine and EndLine are 0 for an empty page. Where a file over 64 MiB is read from its end, its lines are
	// not counted, and they are negative like the Offset that finds them: -1 is the last line.
	StartLine, EndLine int
	TotalLines         int  // -1 for a file over 64 MiB
	Truncated          bool // the file goes on after the page, at one of the next two
	NextOffset         int
	NextByteOffset     int64  // set instead of NextOffset when the page ends inside a line
	Encoding           string // empty for plain UTF-8
	Note               string
}

// Open opens a regular file for reading. It refuses anything else without waiting on it.
func (e *Engine) Open(path string) (*os.File, error) {
	f, _, err := open(path)
	return f, fail("read", path, err)
}

func open(path string) (*os.File, fs.FileInfo, error) {
	// Merely opening a device or a FIFO has effects, so look first; then look again, at what was opened.
	info, err := os.Stat(path)
	if err != nil {
		if target, linkErr := os.Readlink(path); linkErr == nil && os.IsNotExist(err) {
			err = because(err, "it is a symlink to %s: %s", target, cause(err))
		}
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, notRegular(info.Mode())
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	if info, err = f.Stat(); err == nil && !info.Mode().IsRegular() {
		err = notRegular(info.Mode())
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// Read returns one page of the file. Its memory depends on the caps, not on the file.
func (e *Engine) Read(ctx context.Context, path string, options ReadOptions) (ReadResult, error) {
	result, err := read(ctx, path, options)
	return result, fail("read", path, err)
}

func read(ctx context.Context, path string, options ReadOptions) (ReadResult, error) {
	f, info, err := open(path)
	if err != nil {
		return ReadResult{}, err
	}
	defer f.Close()
	text := textFile{ctx: ctx, file: f, size: info.Size()}
	var notes []string
	if text.size <= maxDoubted {
		_ = f.SetReadDeadline(time.Now().Add(maxUnsizedWait))
		data, err := io.ReadAll(io.LimitReader(f, maxUnsized))
		if err != nil && len(data) == 0 {
			return ReadResult{}, err
		}
		if err != nil || len(data) == maxUnsized {
			notes = append(notes, fmt.Sprintf("the file has no fixed size, and only its first %d bytes were read", len(data)))
		}
		text.file, text.size = bytes.NewReader(data), int64(len(data))
	}
	head, err := text.bytesAt(0, make([]byte, min(text.size, charset.HeadSize)))
	if err != nil {
		return ReadResult{}, err
	}
	enc, bom, ok := charset.SniffNamed(head)
	if !ok {
		mime := mimeOf(head)
		image := slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mime)
		return ReadResult{Size: text.size, Binary: true, MIME: mime, Image: image, TotalLines: -1}, nil
	}
	text.enc, text.start = enc, int64(bom)
	result, err := text.page(options)
	if result.Note != "" {
		notes = append(notes, result.Note)
	}
	result.Note = strings.Join(notes, "; ")
	return result, err
}

func mimeOf(head []byte) string {
	if bytes.HasPrefix(head, []byte("\x7fELF")) {
		return "application/x-elf"
	}
	if mime := http.DetectContentType(head); !strings.HasPrefix(mime, "text/") {
		return mime
	}
	return "application/octet-stream"
}

func (t *textFile) page(options ReadOptions) (ReadResult, error) {
	result := ReadResult{Size: t.size, TotalLines: -1}
	at, line, err := t.locate(options, &result.TotalLines)
	if err != nil {
		return ReadResult{}, err
	}
	// A page must hold one character to advance. The window has a little more, so that it never ends inside the last.
	room := max(min(options.MaxBytes, math.MaxInt32/4), options.LineOverhead+utf8.UTFMax)
	window, err := t.bytesAt(at, make([]byte, min(t.size-at, int64(room*t.enc.Width()+2*utf8.UTFMax))))
	if err != nil {
		return ReadResult{}, err
	}
	enc := t.enc
	if enc == charset.UTF8 && t.start == 0 {
		if at+int64(len(window)) < t.size {
			enc = charset.Refine(window[:chars.Whole(window)])
		} else {
			enc = charset.Refine(window)
		}
	}
	p := cutPage(window, enc, room, options)
	result.Content = p.text
	if p.lines > 0 {
		result.StartLine, result.EndLine = line, line+p.lines-1
	}
	if result.Truncated = p.used > 0 && at+int64(p.used) < t.size; result.Truncated && p.insideLine {
		result.NextByteOffset = at + int64(p.used)
	} else if result.Truncated {
		result.NextOffset = result.EndLine + 1
	}
	switch {
	case enc == charset.Legacy:
		result.Note = "the file is not UTF-8; it is shown as Windows-1252, which is a guess"
	case p.malformed:
		result.Note = "bytes that are not valid " + strings.ToUpper(string(enc)) + " are shown as U+FFFD"
	case line < 0:
		result.Note = "lines are numbered from the end, -1 being the last, as the file is over " + sizeText(maxCounted)
	case p.lines == 1 && strings.Contains(strings.TrimRight(p.text, "\r\n"), "\r"):
		result.Note = "a lone CR is shown as it is, and does not count as the end of a line"
	}
	if enc != charset.UTF8 {
		result.Encoding = string(enc)
	} else if t.start > 0 {
		result.Encoding = "utf-8-bom"
	}
	return result, nil
}

type page struct {
	text                  string
	used, lines           int // bytes of the window, and lines begun
	insideLine, malformed bool
}

// cutPage takes whole lines while they fit in room. Only a first line that does not fit is cut, between characters.
func cutPage(window []byte, enc charset.Encoding, room int, options ReadOptions) page {
	var p page
	text := make([]byte, 0, min(room, len(window))+utf8.UTFMax)
	lineText, lineUsed := 0, 0 // where the current line began
	for p.used < len(window) {
		if p.used == lineUsed {
			if p.lines == options.MaxLines && p.lines > 0 {
				break
			}
			p.lines++
			room -= options.LineOverhead
		}
		r, size := enc.Next(window[p.used:])
		if len(text)+utf8.RuneLen(r) > room {
			if p.insideLine = p.lines == 1; !p.insideLine {
				text, p.used, p.lines = text[:lineText], lineUsed, p.lines-1
			}
			break
		}
		p.malformed = p.malformed || r == utf8.RuneError && size < 3
		text, p.used = utf8.AppendRune(text, r), p.used+size
		if r == '\n' {
			lineText, lineUsed = len(text), p.used
		}
	}
	p.text = string(text)
	return p
}
