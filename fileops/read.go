package fileops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/base/remarks"
	"termux-mcp/internal/document"
)

const (
	// maxCounted is the size up to which a file's lines are counted.
	maxCounted = 64 << 20
	// Files in /proc and /sys misstate their size, so one that claims to be this small is read to its end,
	// within maxUnsized and maxUnsizedWait.
	maxUntrustedSize = 64 << 10
	maxUnsized       = 8 << 20
	maxUnsizedWait   = 2 * time.Second
)

// ReadOptions choose a page of a text file.
type ReadOptions struct {
	Offset     int   // the first line, from 1; negative counts from the end; 0 is 1
	ByteOffset int64 // where above 0, the offset in the file to start at, instead of Offset
	MaxLines   int   // 0 means no limit
	MaxBytes   int   // the cap on Content together with LineOverhead for each line; required
	// LineOverhead is the room that the caller needs for a line's number.
	LineOverhead int
	// Encoding is the WHATWG label of the file's encoding, where the caller knows it.
	Encoding string
	// Documents, if set, gives the text of a document in place of its type. ByteOffset then counts in that text.
	Documents *document.Reader
}

// ReadResult is a page of text, or the type of a binary file.
type ReadResult struct {
	Size int64

	Binary bool
	MIME   string // of a binary file or a document, by its content
	Image  bool   // it is a PNG, JPEG, GIF, WebP, BMP or TIFF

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
	f, _, err := openForReading(e.view, path)
	return f, fail("read", path, err)
}

func openForReading(view *confine.View, path string) (*os.File, fs.FileInfo, error) {
	// Merely opening a device or a FIFO has effects, so look first; then look again, at what was opened.
	info, err := view.Stat(path)
	if err != nil {
		if target, linkErr := view.Readlink(path); linkErr == nil && os.IsNotExist(err) {
			err = because(err, "it is a symlink to %s: %s", target, cause(err))
		}
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, notRegular(info.Mode())
	}
	return disk.OnlyRegular(view.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0))
}

// Read returns one page of the file. Its memory depends on the caps, not on the file.
func (e *Engine) Read(ctx context.Context, path string, options ReadOptions) (ReadResult, error) {
	hints, err := e.hints(options.Encoding)
	if err != nil {
		return ReadResult{}, fail("read", path, err)
	}
	f, info, err := openForReading(e.view, path)
	if err != nil {
		return ReadResult{}, fail("read", path, err)
	}
	defer f.Close()
	result, err := readPage(ctx, f, info, hints, options)
	if err != nil {
		return ReadResult{}, fail("read", path, err)
	}
	e.markRead(path, info)
	return result, nil
}

func readPage(ctx context.Context, f *os.File, info fs.FileInfo, hints textenc.Hints, options ReadOptions) (ReadResult, error) {
	text := textFile{ctx: ctx, file: f, size: info.Size(), hints: hints}
	var note string
	if text.size <= maxUntrustedSize {
		_ = f.SetReadDeadline(time.Now().Add(maxUnsizedWait))
		data, err := io.ReadAll(io.LimitReader(f, maxUnsized))
		if err != nil && len(data) == 0 {
			return ReadResult{}, err
		}
		if err != nil || len(data) == maxUnsized {
			note = fmt.Sprintf("the file has no fixed size, and only its first %d bytes were read", len(data))
		}
		text.file, text.size = bytes.NewReader(data), int64(len(data))
	}
	if err := text.decideByHead(); err != nil {
		return ReadResult{}, err
	}
	if byName := document.KindByName(info.Name()); options.Documents != nil && (text.Binary || byName != "") {
		result, err := readDocument(ctx, f, byName, options)
		switch {
		case errors.Is(err, document.ErrOldFormat):
			return describeBinary(&text, info.Name()), nil
		case !errors.Is(err, document.ErrNotDocument):
			result.Size = info.Size()
			return result, err
		case byName != "":
			note = fmt.Sprintf("despite its name, this is no %s: it is misnamed or damaged", byName)
		}
	}
	if text.Binary {
		result := describeBinary(&text, info.Name())
		result.Note = remarks.Join(note, result.Note)
		return result, nil
	}
	result, err := text.page(options)
	result.Note = remarks.Join(note, result.Note)
	return result, err
}

// readDocument pages a document's text like any other.
func readDocument(ctx context.Context, f *os.File, byName document.Kind, options ReadOptions) (ReadResult, error) {
	doc, err := options.Documents.Text(ctx, f)
	if err != nil {
		return ReadResult{}, err
	}
	defer doc.Close()
	known := textenc.Hints{Given: textenc.Label{Encoding: textenc.UTF8}}
	text := textFile{ctx: ctx, file: doc, size: doc.Size, hints: known}
	if err := text.decideByHead(); err != nil {
		return ReadResult{}, err
	}
	result, err := text.page(options)
	var notes []string
	if byName != "" && byName != doc.Kind {
		notes = append(notes, fmt.Sprintf("despite its name, this is no %s, and was read as the %s that it is", byName, doc.Kind))
	}
	if doc.Size == 0 {
		notes = append(notes, "it holds no text")
	}
	if doc.Stopped != nil {
		notes = append(notes, "only the start of the document is here, as "+doc.Stopped.Error())
	}
	result.MIME, result.Encoding, result.Note = doc.Kind.MIME(), "", remarks.Join(append(notes, doc.Remarks...)...)
	return result, err
}
