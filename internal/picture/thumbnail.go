package picture

import (
	"bufio"
	"bytes"
	"context"
	"image"
	"image/jpeg"
	"io"
)

// maxEmbeddedSide is the largest thumbnail for which a camera's own, often of 160 pixels, is good enough.
const maxEmbeddedSide = 256

// Thumbnail returns an upright JPEG of at most side pixels each way. reserve may be nil.
func Thumbnail(ctx context.Context, r io.ReadSeeker, side int, reserve Reserve) (Image, error) {
	small, err := Shrink(ctx, r, side, reserve)
	if err != nil {
		return Image{}, err
	}
	img, err := encode(ctx, small.pixels, true)
	return small.source.describe(img), err
}

// Small is a thumbnail that has not been encoded.
type Small struct {
	pixels *image.RGBA // upright and opaque
	source source
}

// Taken is as in Image.
func (s *Small) Taken() string { return s.source.taken }

// Shrink makes a thumbnail from the cheapest source that will do: the camera's own, the averages of a JPEG's blocks,
// or all the pixels.
func Shrink(ctx context.Context, r io.ReadSeeker, side int, reserve Reserve) (*Small, error) {
	size, err := r.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	f := &file{ctx: ctx, r: r, size: size}
	src, err := inspect(f)
	if err != nil {
		return nil, err
	}
	small := &Small{source: source{size: src.size, metadata: metadata{orientation: src.orientation, taken: src.taken}}}
	side = max(1, min(side, maxSide))
	if small.pixels = src.embedded(side); small.pixels != nil {
		return small, nil
	}
	if err := src.checkSize(); err != nil {
		return nil, err
	}
	if src.bands != nil {
		src.memory = src.pixels() / 16 // the averages; bands take less
	}
	release, err := reserveMemory(ctx, reserve, src.memory+int64(4*side*side))
	if err != nil {
		return nil, err
	}
	defer release()
	if bands := src.bands; bands != nil && src.luma && max(src.size.X, src.size.Y) >= 8*side {
		src.size, src.bands = image.Pt(ceilDiv(src.size.X, 8), ceilDiv(src.size.Y, 8)), nil
		src.decode = func(io.Reader) (image.Image, error) { return bands.averages(f.from(bands.scanStart)) }
	}
	if small.pixels, err = src.scale(f, image.Rectangle{Max: src.size}, side); err != nil {
		return nil, f.explain(src.format, err)
	}
	flatten(small.pixels)
	return small, nil
}

// embedded returns the camera's thumbnail, or nil. One of another shape than the photo is not used: it has black
// bars, or an editor has cropped or turned the photo and left it behind.
func (s *source) embedded(side int) *image.RGBA {
	config, err := jpeg.DecodeConfig(bytes.NewReader(s.thumbnail))
	size := image.Pt(config.Width, config.Height)
	longest := max(size.X, size.Y)
	if err != nil || side > maxEmbeddedSide || longest < side/2 || longest > 4*maxEmbeddedSide {
		return nil
	}
	if off := fit(s.size, longest).Sub(size); max(off.X, -off.X, off.Y, -off.Y) > longest/50 {
		return nil
	}
	img, err := jpeg.Decode(bytes.NewReader(s.thumbnail))
	if err != nil || img.Bounds().Empty() {
		return nil
	}
	sc := newScaler(img.Bounds(), fit(size, side), s.orientation)
	sc.add(img, size.Y)
	return sc.out
}

// averages returns the image at an eighth of its size. The first coefficient of a block of 8 by 8 pixels is their
// average, so this skips all of the decoder's arithmetic.
func (b *bandedJPEG) averages(scan *bufio.Reader) (image.Image, error) {
	across, down := b.sampling(0)
	columns, rows := ceilDiv(b.size.X, 8*across), ceilDiv(b.size.Y, 8*down)
	img := image.NewYCbCr(image.Rect(0, 0, columns*across, rows*down), image.YCbCrSubsampleRatio444)
	planes := [][]byte{img.Y, img.Cb, img.Cr}
	for i := range img.Cb {
		img.Cb[i], img.Cr[i] = 128, 128 // no colour, for a grey image
	}
	var steps [3]float32
	for _, c := range b.components {
		steps[c.index] = b.dcStep(b.frame[8+3*c.index])
	}
	in := &bitReader{r: scan}
	var corner int // of the MCU, in each plane
	readBlock := func(c *component, block int) bool {
		ok := c.readDC(in) && c.copyAC(in, nil)
		// A block of colour may cover several blocks of brightness.
		blocksAcross, blocksDown := b.sampling(c.index)
		width, height := across/blocksAcross, down/blocksDown
		first := corner + block/blocksAcross*height*img.YStride + block%blocksAcross*width
		for i := range width * height {
			planes[c.index][first+i/width*img.YStride+i%width] = clamp(float32(c.read)*steps[c.index]/8+128, 255)
		}
		return ok
	}
	for mcu := range columns * rows {
		corner = mcu/columns*down*img.YStride + mcu%columns*across
		if err := b.readMCU(in, mcu, readBlock); err != nil {
			return nil, err
		}
	}
	return img, nil
}

// dcStep is what the first coefficient was divided by, in the quantization table with this number.
func (h *jpegHeader) dcStep(number byte) (step float32) {
	for b := h.quantizers; len(b) > 64; {
		width := 1 + int(b[0]>>4&1) // in bytes, of each of the table's 64 values
		if b[0]&15 == number {
			step = float32(b[width]) + float32(width-1)*256*float32(b[1])
		}
		b = b[min(len(b), 1+64*width):]
	}
	return step
}
