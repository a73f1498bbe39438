package picture

import (
	"context"
	"errors"
	"image"
	"image/jpeg"
	"image/png"
)

var errTooBig = errors.New("too big")

// capped stops an encoder at maxBytes.
type capped struct{ data []byte }

func (c *capped) Write(b []byte) (int, error) {
	if len(c.data)+len(b) > maxBytes {
		return 0, errTooBig
	}
	c.data = append(c.data, b...)
	return len(b), nil
}

// encode tries PNG, then JPEG of falling quality, then a smaller size, until the result fits in maxBytes.
func encode(ctx context.Context, img *image.RGBA, lossy bool) (Image, error) {
	out := capped{make([]byte, 0, maxBytes)}
	result := func(mime string) (Image, error) {
		return Image{Data: out.data, MIME: mime, Width: img.Rect.Dx(), Height: img.Rect.Dy()}, nil
	}
	opaque := img.Opaque()
	if (!lossy || !opaque) && png.Encode(&out, img) == nil {
		return result("image/png")
	}
	if !opaque {
		flatten(img)
	}
	// The loop ends, since even noise fits at a thousand pixels a side.
	for {
		for _, quality := range []int{88, 75, 55} {
			if err := ctx.Err(); err != nil {
				return Image{}, err
			}
			out.data = out.data[:0]
			if jpeg.Encode(&out, img, &jpeg.Options{Quality: quality}) == nil {
				return result("image/jpeg")
			}
		}
		size := img.Rect.Size()
		sc := newScaler(img.Rect, fit(size, max(size.X, size.Y)*3/4), 0)
		sc.add(img, size.Y)
		img = sc.out
	}
}

// flatten lays img on white, or on black if it is so light that it would vanish on white.
func flatten(img *image.RGBA) {
	var light, cover int64
	for p := img.Pix; len(p) > 0; p = p[4:] {
		light += int64(p[0]) + int64(p[1]) + int64(p[2])
		cover += 3 * int64(p[3])
	}
	onWhite := light < cover*7/8
	for p := img.Pix; len(p) > 0; p = p[4:] {
		if gap := 255 - p[3]; onWhite {
			p[0], p[1], p[2] = p[0]+gap, p[1]+gap, p[2]+gap
		}
		p[3] = 255
	}
}
