// Package picture turns an image file into one that a model accepts: valid, upright and small.
// It also makes thumbnails, and lays them out as a contact sheet.
package picture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"strings"

	"termux-mcp/internal/base/advice"
)

const (
	maxSide  = 1568
	maxBytes = 1_000_000 / 4 * 3 // 1 MB once in base64

	maxSourceSide   = 65535
	maxSourcePixels = 250_000_000 // above the largest phone cameras' 200 million
	maxDecodeBytes  = 192 << 20
)

// ErrNotImage says that the content is of none of the formats, whatever the file is called.
var ErrNotImage = errors.New("not a PNG, JPEG, GIF, WebP, BMP or TIFF image")

// cannotShow is the error for a valid image that this package cannot decode.
func cannotShow(format string, args ...any) error {
	return advice.WithCommand(fmt.Errorf(format, args...), "make a smaller PNG of it with magick (pkg install imagemagick)")
}

// Image is an encoded picture of at most 1568 pixels a side and 1 MB in base64.
type Image struct {
	Data          []byte
	MIME          string
	Width, Height int
	// OriginalWidth and OriginalHeight are the file's own size, once upright.
	OriginalWidth, OriginalHeight int
	Animated                      bool // Data is the first frame only
	Pages                         bool // Data is the first page only
	// Taken is the camera's clock, as 2006-01-02T15:04:05, followed by its zone where that was recorded. It may be empty.
	Taken string
}

// source is what a file's headers tell before any pixel is decoded.
type source struct {
	format string // such as PNG
	size   image.Point
	metadata
	memory   int64 // what decode will allocate
	lossy    bool
	luma     bool // a JPEG in grey or YCbCr
	animated bool
	pages    bool
	recode   bool // the file must not be handed on as it is

	// decode gives the image in one piece. It may cover only a part of size.
	decode func(io.Reader) (image.Image, error)
	bands  *bandedJPEG // nil unless it can also be decoded a band at a time
}

// Options adjust LoadWith.
type Options struct {
	// Crop is the part to show, in the upright image's pixels. The zero value is all of it.
	Crop image.Rectangle
	// Reserve may be nil.
	Reserve Reserve
}

// Reserve is asked for the memory that decoding will take, and may wait for it.
type Reserve = func(ctx context.Context, bytes int64) (release func(), err error)

func reserveMemory(ctx context.Context, reserve Reserve, bytes int64) (release func(), err error) {
	if reserve == nil {
		return func() {}, nil
	}
	return reserve(ctx, bytes)
}

// Load reads r from its start. A file that already fits is decoded as a check and returned unchanged.
func Load(ctx context.Context, r io.ReadSeeker) (Image, error) { return LoadWith(ctx, r, Options{}) }

// LoadWith is Load with options.
func LoadWith(ctx context.Context, r io.ReadSeeker, options Options) (Image, error) {
	f, err := open(ctx, r)
	if err != nil {
		return Image{}, err
	}
	src, err := inspect(f)
	if err != nil {
		return Image{}, err
	}
	upright := image.Rectangle{Max: src.orientation.apply(src.size)}
	crop := cmp.Or(options.Crop, upright)
	if crop.Empty() || !crop.In(upright) {
		return Image{}, fmt.Errorf("the crop [%d, %d, %d, %d] does not lie inside the image, which is %dx%d pixels",
			crop.Min.X, crop.Min.Y, crop.Dx(), crop.Dy(), upright.Dx(), upright.Dy())
	}
	unchanged := f.small != nil && !src.recode && !src.animated && src.orientation <= 1 &&
		crop == upright && max(src.size.X, src.size.Y) <= maxSide
	if unchanged {
		src.bands = nil // Only a whole decode checks every byte.
	}
	if err := src.checkSize(); err != nil {
		return Image{}, err
	}
	release, err := reserveMemory(ctx, options.Reserve, src.cost(crop.Size(), unchanged))
	if err != nil {
		return Image{}, err
	}
	defer release()
	var img Image
	if unchanged {
		_, err = src.decode(f.from(0))
		img = Image{Data: f.small, MIME: "image/" + strings.ToLower(src.format), Width: src.size.X, Height: src.size.Y}
	} else {
		img, err = src.convert(f, src.orientation.stored(crop, src.size))
	}
	if err != nil {
		return Image{}, f.explain(src.format, err)
	}
	return src.describe(img), nil
}

// describe adds what is known of the file.
func (s *source) describe(img Image) Image {
	upright := s.orientation.apply(s.size)
	img.OriginalWidth, img.OriginalHeight, img.Animated, img.Pages, img.Taken = upright.X, upright.Y, s.animated, s.pages, s.taken
	return img
}

// cost estimates the memory that showing a part of this size takes.
func (s *source) cost(part image.Point, unchanged bool) int64 {
	if unchanged {
		return s.memory
	}
	const encoders = 3 << 20
	scaled := fit(part, maxSide)
	cost := 6*int64(scaled.X*scaled.Y) + encoders // with a smaller copy, should the first not fit
	if s.bands != nil {
		return 2 * cost // each band is garbage at once, and the collector lets as much pile up as is in use
	}
	return cost + s.memory
}

func inspect(f *file) (src source, err error) {
	switch head := string(peek(f, 0, 12)); {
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
	case strings.HasPrefix(head, "BM"):
		src.format = "BMP"
		err = src.inspectBMP(f)
	case strings.HasPrefix(head, "II*\x00"), strings.HasPrefix(head, "MM\x00*"):
		src.format = "TIFF"
		err = src.inspectTIFF(f)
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
	return cannotShow("the %s image of %dx%d pixels is too large: %s", s.format, s.size.X, s.size.Y, cause)
}

// convert scales and encodes a part of the stored pixels.
func (s *source) convert(f *file, part image.Rectangle) (Image, error) {
	pixels, err := s.scale(f, part, maxSide)
	if err != nil {
		return Image{}, err
	}
	return encode(f.ctx, pixels, s.lossy)
}

// scale decodes a part of the stored pixels, upright and at most side pixels each way.
func (s *source) scale(f *file, part image.Rectangle, side int) (*image.RGBA, error) {
	sc := newScaler(part, fit(part.Size(), side), s.orientation)
	if s.bands != nil {
		return sc.out, s.bands.decode(f.from(s.bands.scanStart), sc.add)
	}
	img, err := s.decode(f.from(0))
	if err == nil {
		sc.add(img, s.size.Y)
	}
	return sc.out, err
}
