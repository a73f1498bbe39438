package document

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"termux-mcp/internal/base/advice"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/spelling"
	"termux-mcp/internal/base/units"
)

const (
	maxConverterMemory = 768 << 20 // enough for a HEIC photo of 50 megapixels
	maxStderr          = 16 << 20  // of a converter's standard error, of which the end is kept
	// pageSide is twice what a model is shown, so that a crop has more detail to give.
	pageSide = 3136
)

// A Converter is another package's program. Each reads one format and opens nothing that a file names, unlike
// ImageMagick and ffmpeg, so it is safe to run for a client that is confined to a folder.
type Converter struct {
	Reads          string
	programs       []string // the first that is installed is used
	termux, debian string   // its packages
}

var (
	pdfToText  = Converter{"the text of PDFs", []string{"pdftotext"}, "poppler", "poppler-utils"}
	pdfToImage = Converter{"the pages of PDFs", []string{"pdftoppm"}, "poppler", "poppler-utils"}
	heifToJPEG = Converter{"HEIC and AVIF images", []string{"heif-dec", "heif-convert"}, "libheif-progs", "libheif-examples"}

	// Converters are all that a Reader may run.
	Converters = []Converter{pdfToText, pdfToImage, heifToJPEG}
)

// PackageFor names the package that holds the converter: Termux's, or outside Termux Debian's.
func (c Converter) PackageFor(s proc.Spawner) string {
	if s.Prefix == "" {
		return c.debian
	}
	return c.termux
}

// Find returns the program's path, or an error that names its package.
func (c Converter) Find(s proc.Spawner) (string, error) {
	for _, name := range c.programs {
		if path, err := s.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", advice.WithCommand(fmt.Errorf("reading %s needs the package %s", c.Reads, c.PackageFor(s)), "install it")
}

// Picture returns a JPEG of a PDF's page, counted from 1, or of a HEIC or AVIF image.
// For any other file it returns ErrNotDocument.
func (r *Reader) Picture(ctx context.Context, f *os.File, page int) (*os.File, error) {
	converter, args := heifToJPEG, []string{inputPath, "out.jpg"}
	if number := strconv.Itoa(page); page > 0 && IsPDF(f) {
		converter = pdfToImage
		args = []string{"-f", number, "-l", number, "-singlefile", "-scale-to", strconv.Itoa(pageSide), "-jpeg", inputPath, "out"}
	} else if HEIFType(peek(f, 0, 256)) == "" {
		return nil, ErrNotDocument
	}
	ctx, done, err := r.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	dir, err := os.MkdirTemp(r.TempDir, "termux-mcp-")
	if err != nil {
		return nil, noTemp(err)
	}
	defer os.RemoveAll(dir)
	if err := r.run(ctx, converter, args, f, dir, func(io.Reader) error { return nil }); err != nil {
		return nil, err
	}
	for _, name := range []string{"out.jpg", "out-1.jpg"} { // Several images in one file are numbered.
		if picture, err := os.Open(filepath.Join(dir, name)); err == nil {
			return picture, nil
		}
	}
	return nil, fmt.Errorf("%w (%s made no image of it)", ErrDamaged, converter.programs[0])
}

// run converts input, which the program gets as a descriptor and never by name. consume reads its standard output.
func (r *Reader) run(ctx context.Context, c Converter, args []string, input *os.File, dir string, consume func(io.Reader) error) error {
	program, err := c.Find(r.Spawner)
	if err != nil {
		return err
	}
	var ours, theirs [2]*os.File
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return err
		}
		defer ours[i].Close()
		defer theirs[i].Close()
	}
	p, err := r.Spawner.Start(proc.Spec{Argv: append([]string{program}, args...), Dir: dir, Files: [3]*os.File{input, theirs[0], theirs[1]}})
	if err != nil {
		return err
	}
	limitResources(p.Pid, r.maxOutput())
	_, _ = theirs[0].Close(), theirs[1].Close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(ctx, func() {
		p.Signal(syscall.SIGKILL)
		_, _ = ours[0].SetDeadline(time.Now()), ours[1].SetDeadline(time.Now())
	})()
	tooMuchOutput := limit("%s of output from %s", units.Size(r.maxOutput()), c.programs[0])
	var stderr lastBytes
	var reading sync.WaitGroup
	reading.Go(func() {
		if _, err := io.CopyN(&stderr, ours[1], maxStderr); err == nil {
			stop(limit("%s of warnings from %s", units.Size(maxStderr), c.programs[0]))
		}
	})
	stdout := &io.LimitedReader{R: ours[0], N: r.maxOutput()}
	if err = consume(stdout); err == nil {
		_, _ = io.Copy(io.Discard, stdout)
	}
	if stdout.N == 0 {
		stop(tooMuchOutput)
	} else if err != nil {
		stop(err)
	}
	reading.Wait()
	switch exit := p.Wait(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case exit.Signal == syscall.SIGXFSZ:
		return tooMuchOutput
	case exit.Code != 0:
		return stderr.explain(filepath.Base(program), exit)
	}
	return nil
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (l *lastBytes) Write(b []byte) (int, error) {
	*l = append(*l, b...)
	*l = (*l)[max(0, len(*l)-1024):]
	return len(b), nil
}

func (l lastBytes) explain(program string, exit proc.Exit) error {
	text := string(bytes.TrimSpace(l))
	last := text[strings.LastIndexByte(text, '\n')+1:]
	_, pages, pastEnd := strings.Cut(last, "can not be after the last page (")
	switch lower := strings.ToLower(text); {
	case strings.Contains(lower, "incorrect password"):
		return ErrEncrypted
	case strings.Contains(lower, "bad_alloc"), strings.Contains(lower, "out of memory"), strings.Contains(lower, "memory allocation"):
		return limit("%s of memory for %s", units.Size(maxConverterMemory), program)
	case pastEnd && pages != "0).":
		return errors.New("its last page is " + strings.TrimSuffix(pages, ")."))
	case exit.Signal != 0, last == "":
		return fmt.Errorf("%s failed on it with exit code %d", program, exit.Code)
	}
	return fmt.Errorf("%w (%s: %.200s)", ErrDamaged, program, spelling.Line(spelling.Readable(last)))
}
