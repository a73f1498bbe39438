// Package picture turns an image file into one that a model accepts: valid, upright and small.
package picture

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"runtime"
	"strings"
)

const (
	maxSide  = 1568
	maxBytes = 1_000_000 / 4 * 3 // 1 MB once in base64

	maxSourceSide   = 65535
	maxSourcePixels = 250_000_000 // above the largest phone cameras' 200 million
	maxDecodeBytes  = 192 << 20
)

// ErrNotImage says that the content is of none of the four formats, whatever the file is called.
var ErrNotImage = errors.New("not a PNG, JPEG, GIF or WebP image")

// turn lets one image be decoded at a time, so that maxDecodeBytes holds for the whole process.
var turn = make(chan struct{}, 1)

// Image is an encoded picture of at most 1568 pixels a side and 1 MB in base64.
type Image struct {
	Data          []byte
	MIME          string
	Width, Height int
	// OriginalWidth and OriginalHeight are the file's own size, once upright.
	OriginalWidth, OriginalHeight int
	Animated                      bool // Data is the first frame only
}

// source is what a file's headers tell before any pixel is decoded.
type source struct {
	format      string // PNG, JPEG, GIF or WebP
	size        image.Point
	orientation orientation
	memory      int64 // what decode will allocate
	lossy       bool
	animated    bool
	recode      bool // the file must not be handed on as it is

	// decode gives the image in one piece. It may cover only a part of size.
	decode func(io.Reader) (image.Image, error)
	bands  *bandedJPEG // nil unless it can also be decoded a band at a time
}

// Load reads r from its start. A file that already fits is decoded as a check and returned unchanged.
func Load(ctx context.Context, r io.ReadSeeker) (Image, error) {
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return Image{}, ctx.Err()
	}
	f, err := open(ctx, r)
	if err != nil {
		return Image{}, err
	}
	src, err := inspect(f)
	if err != nil {
		return Image{}, err
	}
	whole := f.small != nil && !src.recode && !src.animated && src.orientation <= 1 && max(src.size.X, src.size.Y) <= maxSide
	if whole {
		src.bands = nil // only the decoder itself vouches for every byte
	}
	if err := src.checkSize(); err != nil {
		return Image{}, err
	}
	if src.bands == nil && src.memory > maxDecodeBytes/8 {
		defer runtime.GC() // before the turn passes on, or the next image would come on top of this one
	}
	var img Image
	if whole {
		_, err = src.decode(f.from(0))
		img = Image{Data: f.small, MIME: "image/" + strings.ToLower(src.format), Width: src.size.X, Height: src.size.Y}
	} else {
		img, err = src.convert(f)
	}
	if err != nil {
		return Image{}, f.explain(src.format, err)
	}
	upright := src.orientation.apply(src.size)
	img.OriginalWidth, img.OriginalHeight, img.Animated = upright.X, upright.Y, src.animated
	return img, nil
}

func inspect(f *file) (src source, err error) {
	switch head := string(f.peek(0, 12)); {
	case strings.HasPrefix(head, "\x89PNG\r\n\x1a\n"):
		src.format = "PNG"
		err = src.inspectPNG(f)
	case strings.HasPrefix(head, "\xff\xd8\xff"):
		src.format = "JPEG"
		err = src.inspectJPEG(f)
	case strings.HasPrefix(head, "GIF87a"), strings.HasPrefix(head, "GIF89a"):
		src.format = "GIF"
		err = src.inspectGIF(f)
	case strings.HasPrefix(head, "RIFF") && len(head) == 12 && head[8:] == "WEBP":
		src.format = "WebP"
		err = src.inspectWebP(f)
	case f.err != nil:
		return src, f.err
	default:
		return src, ErrNotImage
	}
	if err == nil && (src.size.X <= 0 || src.size.Y <= 0) {
		err = errors.New("it has no pixels")
	}
	if err != nil {
		return src, f.explain(src.format, err)
	}
	return src, nil
}

func (s *source) pixels() int64 { return int64(s.size.X) * int64(s.size.Y) }

func (s *source) checkSize() error {
	var cause string
	switch {
	case max(s.size.X, s.size.Y) > maxSourceSide || s.pixels() > maxSourcePixels:
		cause = fmt.Sprintf("the limits are %d a side and %d megapixels", maxSourceSide, maxSourcePixels/1_000_000)
	case s.bands == nil && s.memory > maxDecodeBytes:
		cause = fmt.Sprintf("decoding it would take %d MiB of memory and the limit is %d MiB", (s.memory-1)>>20+1, maxDecodeBytes>>20)
	default:
		return nil
	}
	return fmt.Errorf("the %s image of %dx%d pixels is too large: %s; make a smaller copy and read that",
		s.format, s.size.X, s.size.Y, cause)
}

func (s *source) convert(f *file) (Image, error) {
	sc := newScaler(s.size, fit(s.size, maxSide), s.orientation)
	if s.bands != nil {
		if err := s.bands.decode(f.from(s.bands.scanStart), sc.add); err != nil {
			return Image{}, err
		}
	} else {
		img, err := s.decode(f.from(0))
		if err != nil {
			return Image{}, err
		}
		sc.add(img, s.size.Y)
	}
	return encode(f.ctx, sc.out, s.lossy)
}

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
		f.small = f.peek(0, int(size))
		f.r, err = bytes.NewReader(f.small), f.err
	}
	return f, err
}

func (f *file) ReadAt(b []byte, offset int64) (n int, err error) {
	if err = f.ctx.Err(); err == nil {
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

// peek returns up to n bytes.
func (f *file) peek(offset int64, n int) []byte {
	b := make([]byte, n)
	n, _ = f.ReadAt(b, offset) // kept in f.err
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
	// The decoders have many words for it, and few of them wrap an error.
	case strings.Contains(cause, "EOF"), strings.Contains(cause, "not enough"), strings.Contains(cause, "short "):
		return fmt.Errorf("the %s image is cut short (%w); let it finish saving, or fetch it again", format, err)
	case strings.Contains(cause, "dimension overflow"): // on 32 bits, DecodeConfig gives up before checkSize can
		return fmt.Errorf("the %s image is too large: the limit is %d megapixels; make a smaller copy and read that", format, maxSourcePixels/1_000_000)
	case strings.Contains(cause, "unsupported"):
		return fmt.Errorf("the %s image is of a kind that cannot be decoded (%w); convert it to PNG and read that", format, err)
	}
	return fmt.Errorf("the %s image is broken (%w); save or fetch it again", format, err)
}
