package picture

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// file reads at any offset and stops with its context, which the decoders know nothing of.
type file struct {
	ctx   context.Context
	r     io.ReadSeeker
	size  int64
	small []byte // all of a file within maxBytes, so that the bytes checked are the bytes returned
	err   error  // a failure to read, which is no fault of the image
}

func open(ctx context.Context, r io.ReadSeeker) (*file, error) {
	size, err := r.Seek(0, io.SeekEnd)
	f := &file{ctx: ctx, r: r, size: size}
	if err == nil && size <= maxBytes {
		f.small = peek(f, 0, int(size))
		f.r, err = bytes.NewReader(f.small), f.err
	}
	return f, err
}

func (f *file) ReadAt(b []byte, offset int64) (n int, err error) {
	err = f.ctx.Err()
	if err == nil {
		_, err = f.r.Seek(offset, io.SeekStart)
	}
	if err == nil {
		n, err = io.ReadFull(f.r, b)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return n, io.EOF
	}
	if err != nil {
		f.err = err
	}
	return n, err
}

// peek returns up to size bytes. A file keeps the error of a failed read itself.
func peek(r io.ReaderAt, offset int64, size int) []byte {
	b := make([]byte, size)
	n, _ := r.ReadAt(b, offset)
	return b[:n]
}

func (f *file) from(offset int64) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(f, offset, f.size-offset), 32<<10)
}

func (f *file) explain(format string, err error) error {
	switch cause := err.Error(); {
	case f.ctx.Err() != nil:
		return f.ctx.Err()
	case f.err != nil:
		return f.err
	// The decoders word a truncated file in many ways, and few of them wrap an error.
	case strings.Contains(cause, "EOF"), strings.Contains(cause, "not enough"), strings.Contains(cause, "short "):
		return fmt.Errorf("the %s image is cut short (%w); if it is still being saved, try again later", format, err)
	case strings.Contains(cause, "dimension overflow"): // on 32 bits, DecodeConfig gives up before checkSize can
		return cannotShow("the %s image is too large: the limit is %d megapixels", format, maxSourcePixels/1_000_000)
	case strings.Contains(cause, "unsupported"):
		return cannotShow("the %s image is of a kind that cannot be decoded (%w)", format, err)
	}
	return fmt.Errorf("the %s image is broken (%w); it needs to be saved or fetched again", format, err)
}
