package picture

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"io"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"
)

// maxChunks bounds the chunks of a PNG or WebP that are read for what DecodeConfig does not report.
const maxChunks = 20_000

func (s *source) setSize(config image.Config, err error) error {
	s.size = image.Pt(config.Width, config.Height)
	return err
}

func (s *source) inspectGIF(f *file) error {
	err := s.setSize(gif.DecodeConfig(f.from(0)))
	// Only the first frame is decoded, so the others are unchecked. Interlacing takes a second copy.
	s.decode, s.recode, s.memory = gif.Decode, true, 2*s.pixels()
	s.animated = bytes.Contains(peek(f, 0, 2048), []byte("\x21\xff\x0bNETSCAPE2.0"))
	return err
}

func (s *source) inspectBMP(f *file) error {
	config, err := bmp.DecodeConfig(f.from(0))
	err = s.setSize(config, err)
	s.decode, s.recode, s.memory = bmp.Decode, true, s.pixels()*bytesPerPixel(config.ColorModel)
	return err
}

func (s *source) inspectTIFF(f *file) error {
	// Given anything but a ReaderAt, the decoder would hold the whole file in memory.
	whole := io.NewSectionReader(f, 0, f.size)
	config, err := tiff.DecodeConfig(whole)
	if err := s.setSize(config, err); err != nil {
		return err
	}
	data := newTIFFData(f)
	s.decode = func(io.Reader) (image.Image, error) { return tiff.Decode(whole) }
	s.recode, s.metadata, s.pages = true, data.metadata(), data.second != 0
	// Beside the image, one strip or tile is unpacked into a buffer that grows by doubling.
	rows := min(int64(cmp.Or(data.first[tileLengthTag], data.first[rowsPerStripTag], maxSourceSide)), int64(s.size.Y))
	s.memory = (s.pixels() + 2*rows*int64(s.size.X)) * bytesPerPixel(config.ColorModel)
	return nil
}

func bytesPerPixel(model color.Model) int64 {
	if _, paletted := model.(color.Palette); paletted {
		return 1
	}
	switch model {
	case color.GrayModel:
		return 1
	case color.Gray16Model:
		return 2
	case color.RGBA64Model, color.NRGBA64Model:
		return 8
	}
	return 4
}

func (s *source) inspectPNG(f *file) error {
	if err := s.setSize(png.DecodeConfig(f.from(0))); err != nil {
		return err
	}
	const gray, paletted = 0, 3
	perPixel, copies := int64(4), int64(1)
	var depth, colour byte
	var transparent bool
	for at, n := int64(8), 0; n < maxChunks; n++ {
		head := peek(f, at, 8+13)
		if len(head) < 8+13 {
			break
		}
		length := int64(binary.BigEndian.Uint32(head))
		switch string(head[4:8]) {
		case "IHDR":
			depth, colour = head[16], head[17]
			if head[20] != 0 {
				copies = 2 // each interlaced pass is an image of its own first
			}
		case "tRNS":
			transparent = true
		case "IDAT":
			if colour == paletted || colour == gray && !transparent {
				perPixel = 1
			}
		case "acTL":
			s.animated = true
		case "eXIf":
			s.metadata = parseExif(peek(f, at+8, int(min(length, maxExifBytes))))
		}
		at += 12 + length
	}
	if depth == 16 {
		perPixel *= 2
	}
	s.decode, s.memory = png.Decode, s.pixels()*perPixel*copies
	return nil
}

func (s *source) inspectWebP(f *file) error {
	if err := s.setSize(webp.DecodeConfig(f.from(0))); err != nil {
		return err
	}
	s.decode = decodeWebP
	s.recode = string(peek(f, 12, 3)) != "VP8" // this decoder steps over a foreign first chunk; others do not
	end := 8 + int64(binary.LittleEndian.Uint32(append(peek(f, 4, 4), 0, 0, 0, 0)))
	if end > f.size {
		return io.ErrUnexpectedEOF
	}
	for at, n := int64(12), 0; at < end && n < maxChunks; n++ {
		head := peek(f, at, 8+16+4)
		if len(head) < 8 {
			break
		}
		length := int64(binary.LittleEndian.Uint32(head[4:]))
		if at+8+length > end {
			return io.ErrUnexpectedEOF // before the decoder allocates what the chunk claims
		}
		// Lossless pixels take 4 bytes, and up to 3 more while packed and for their transforms.
		switch string(head[:4]) {
		case "VP8 ":
			s.lossy = true
			s.memory += s.pixels()*8/5 + length
		case "VP8L":
			s.memory += s.pixels() * 7
		case "ALPH":
			s.lossy = true
			s.memory += s.pixels() * 8
		case "EXIF":
			s.metadata = parseExif(peek(f, at+8, int(min(length, maxExifBytes))))
		case "ANMF":
			if !s.animated {
				if err := s.firstFrame(f, head[8:], at+8, length); err != nil {
					return err
				}
			}
		}
		at += 8 + length + length&1
	}
	if s.memory == 0 {
		return errors.New("it has no pixels")
	}
	return nil
}

// firstFrame wraps an animation's frame as a still file, the only kind that the decoder reads.
func (s *source) firstFrame(f *file, frame []byte, at, length int64) error {
	const header = 16 // x/2, y/2, width-1, height-1 and duration in three bytes each, then flags
	if length < header+8 || len(frame) < header+4 {
		return io.ErrUnexpectedEOF
	}
	field := func(i int) int { return int(binary.LittleEndian.Uint32(frame[3*i:]) & 0xffffff) }
	bounds := image.Rect(0, 0, field(2)+1, field(3)+1).Add(image.Pt(2*field(0), 2*field(1)))
	if !bounds.In(image.Rectangle{Max: s.size}) {
		return errors.New("its first frame lies outside it")
	}
	var flags byte
	if string(frame[header:header+4]) == "ALPH" {
		flags = 1 << 4
	}
	still := binary.LittleEndian.AppendUint32([]byte("RIFF"), uint32(4+18+length-header))
	still = append(append(still, "WEBPVP8X\x0a\x00\x00\x00"...), flags, 0, 0, 0)
	still = append(still, frame[6:12]...)
	s.animated, s.memory = true, s.pixels()*10+length
	s.decode = func(io.Reader) (image.Image, error) {
		img, err := decodeWebP(io.MultiReader(bytes.NewReader(still), io.LimitReader(f.from(at+header), length-header)))
		// Frames lie on even coordinates, so the chroma samples move with them.
		switch img := img.(type) {
		case *image.NRGBA:
			img.Rect = bounds
		case *image.YCbCr:
			img.Rect = bounds
		case *image.NYCbCrA:
			img.Rect = bounds
		}
		return img, err
	}
	return nil
}

// decodeWebP widens lossy WebP's video range to the full one that package image assumes.
// Left alone, white would be grey.
func decodeWebP(r io.Reader) (image.Image, error) {
	img, err := webp.Decode(r)
	planes, _ := img.(*image.YCbCr)
	if alpha, ok := img.(*image.NYCbCrA); ok {
		planes = &alpha.YCbCr
	}
	if planes != nil {
		stretch(planes.Y, 16, 0, 219)
		stretch(planes.Cb, 128, 128, 224)
		stretch(planes.Cr, 128, 128, 224)
	}
	return img, err
}

func stretch(plane []byte, from, to, span float32) {
	var table [256]byte
	for v := range table {
		table[v] = clamp((float32(v)-from)*255/span+to, 255)
	}
	for i, v := range plane {
		plane[i] = table[v]
	}
}
