// Package document gets the text out of Word, PowerPoint, Excel, PDF and ZIP files, and a JPEG out of a PDF's page or a
// HEIC or AVIF image.
//
// It only reads, and only the open file that it is given: a link in a document is never followed. The content decides
// the kind, whatever the name says.
package document

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/units"
)

const (
	// Memory is the most that reading one document takes in this process.
	Memory = 20 << 20
	// maxAtOnce bounds the documents being read and the converters running, for all callers together.
	maxAtOnce = 2
	// A text that takes several pages is cached for a while, so that the document is not converted again for each.
	cacheFrom = 32 << 10
	cacheFor  = 2 * time.Minute
)

var (
	// ErrNotDocument says that the content is of none of the kinds.
	ErrNotDocument = errors.New("it is not a document that can be read")
	// ErrOldFormat is for .doc, .xls, .ppt and .xlsb.
	ErrOldFormat = errors.New("it is in one of Office's old binary formats")
	// ErrEncrypted is for a document that needs a password.
	ErrEncrypted = errors.New("it is encrypted with a password")
	// ErrDamaged is for a document that breaks the rules of its format.
	ErrDamaged = errors.New("it is damaged or cut short")
	// ErrLimit is for a document that was stopped at one of the limits.
	ErrLimit = errors.New("reading stopped at a limit")
)

func limit(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrLimit, fmt.Sprintf(format, args...))
}

// A Reader is safe for concurrent use. It must not be copied.
type Reader struct {
	Spawner proc.Spawner
	TempDir string // empty for the system's

	// The limits for one document. Zero stands for the default.
	MaxTime     time.Duration // 20 s
	MaxOutput   int64         // 64 MiB of text, or of a converter's output
	MaxInflated int64         // 256 MiB of XML

	slots  chan struct{}
	mu     sync.Mutex
	cached *Text // the latest long one
}

func (r *Reader) maxOutput() int64 { return cmp.Or(r.MaxOutput, 64<<20) }

// Text is a document's text as UTF-8, in a temporary file without a name. Use ReadAt, and Close it.
type Text struct {
	*os.File
	Size    int64
	Kind    Kind
	Remarks []string
	Scanned bool  // it is a PDF of which no page has text
	Stopped error // an ErrLimit, where this is only the start of the text

	source fs.FileInfo
}

// Text reads the document in f.
func (r *Reader) Text(ctx context.Context, f *os.File) (*Text, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	kind, err := sniff(f)
	if err != nil {
		return nil, err
	}
	if text := r.fromCache(info); text != nil {
		return text, nil
	}
	ctx, done, err := r.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	file, err := r.tempFile()
	if err != nil {
		return nil, err
	}
	out := &output{file: bufio.NewWriter(file), max: r.maxOutput()}
	if kind == PDF {
		r.pdfText(ctx, f, out)
	} else {
		kind = r.archiveText(ctx, f, info.Size(), out)
	}
	text := &Text{File: file, Size: out.size, Kind: kind, Remarks: out.remarks, Scanned: out.scanned, source: info}
	if errors.Is(out.err, ErrLimit) && out.size > 0 {
		text.Stopped, out.err = out.err, nil
	}
	if err := cmp.Or(out.file.Flush(), out.err); err != nil {
		_ = file.Close()
		return nil, err
	}
	r.cache(text)
	return text, nil
}

// begin waits for a free slot, and starts the time limit.
func (r *Reader) begin(ctx context.Context) (_ context.Context, done func(), _ error) {
	r.mu.Lock()
	if r.slots == nil {
		r.slots = make(chan struct{}, maxAtOnce)
	}
	r.mu.Unlock()
	select {
	case r.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	most := cmp.Or(r.MaxTime, 20*time.Second)
	ctx, cancel := context.WithTimeoutCause(ctx, most, limit("%v for one file", most))
	return ctx, func() {
		cancel()
		<-r.slots
	}, nil
}

// tempFile has no name, so that nothing of a document stays behind after a kill.
func (r *Reader) tempFile() (*os.File, error) {
	f, err := os.CreateTemp(r.TempDir, "termux-mcp-")
	if err != nil {
		return nil, noTemp(err)
	}
	_ = os.Remove(f.Name())
	return f, nil
}

// noTemp hides the cause from errors.Is, which would take it for a fault of the document's path.
func noTemp(err error) error {
	return errors.New("there is no temporary folder to work in: " + err.Error())
}

// fromCache returns the cached text if it is of this version of this file.
func (r *Reader) fromCache(info fs.FileInfo) *Text {
	r.mu.Lock()
	defer r.mu.Unlock()
	k := r.cached
	if k == nil || !os.SameFile(k.source, info) || k.source.Size() != info.Size() || !k.source.ModTime().Equal(info.ModTime()) {
		return nil
	}
	return k.duplicate()
}

func (r *Reader) cache(text *Text) {
	if text.Size < cacheFrom {
		return
	}
	cached := text.duplicate()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replaceCached(cached)
	time.AfterFunc(cacheFor, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.cached == cached {
			r.replaceCached(nil)
		}
	})
}

func (r *Reader) replaceCached(text *Text) {
	if r.cached != nil {
		_ = r.cached.Close()
	}
	r.cached = text
}

// duplicate returns a copy that is closed on its own, or nil.
func (t *Text) duplicate() *Text {
	fd, err := unix.FcntlInt(t.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	other := *t
	other.File = os.NewFile(uintptr(fd), t.Name())
	return &other
}

// output takes a document's text. It keeps the first error of the whole reading, after which every step does nothing.
type output struct {
	file      *bufio.Writer
	size, max int64
	last      byte
	remarks   []string
	scanned   bool
	err       error
}

func (o *output) fail(err error) { o.err = cmp.Or(o.err, err) }

func (o *output) write(text string) {
	if o.size+int64(len(text)) > o.max {
		o.fail(limit("%s of text", units.Size(o.max)))
	}
	if o.err == nil && text != "" {
		_, o.err = o.file.WriteString(text)
		o.size, o.last = o.size+int64(len(text)), text[len(text)-1]
	}
}

// endLine starts a new line, unless the current one is empty.
func (o *output) endLine() {
	if o.size > 0 && o.last != '\n' {
		o.write("\n")
	}
}

// heading marks the start of a page, slide or sheet.
func (o *output) heading(format string, args ...any) {
	o.endLine()
	o.write("[" + strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " ") + "]\n")
}
