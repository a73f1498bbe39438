package picture

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"io"
	"math/bits"
	"slices"
)

const (
	bandHeight = 32 // a multiple of every MCU's height
	// A band's DC table gives each size of difference, 0 to 15, its own number as a code.
	dcCodeBits, dcSizes = 5, 16
)

// bandedJPEG decodes a camera's JPEG in the memory of a few rows. The standard decoder only makes whole
// images, so the scan is cut into bands and each is handed to it as a small JPEG of its own. The
// coefficients are copied as they are; only the DC values, each stored as a difference from the one
// before, are coded anew, to start from zero in every band.
type bandedJPEG struct {
	*jpegHeader
	size       image.Point
	components []component // in the scan's order
}

type component struct {
	index         int // in the frame
	blocks        int // in one MCU
	dc, ac        *huffman
	read, written int32 // the latest DC value in the file and in the band
}

// newBandedJPEG returns nil unless one sequential scan holds the whole image.
func newBandedJPEG(h *jpegHeader, size image.Point) *bandedJPEG {
	count := int(h.frame[5])
	if h.frameMarker == sof2 || len(h.scan) != 4+2*count || int(h.scan[0]) != count {
		return nil
	}
	b := &bandedJPEG{jpegHeader: h, size: size}
	tables := parseHuffman(h.huffman)
	for i := range count {
		id, selectors := h.scan[1+2*i], h.scan[2+2*i]
		c := component{dc: tables[selectors>>4], ac: tables[0x10|selectors&15]}
		for j := range count {
			if h.frame[6+3*j] == id {
				across, down := h.sampling(j)
				c.index, c.blocks = j, across*down
			}
		}
		if c.blocks == 0 || c.dc == nil || c.ac == nil {
			return nil
		}
		b.components = append(b.components, c)
	}
	return b
}

// decode calls add with each band, from the top.
func (b *bandedJPEG) decode(scan *bufio.Reader, add func(band image.Image, rows int)) error {
	in, out := &bitReader{r: scan}, &bitWriter{}
	width, height := b.mcuSize()
	copyBlock := func(c *component, _ int) bool { return c.readDC(in) && c.writeDC(out) && c.copyAC(in, out) }
	mcu := 0
	for y := 0; y < b.size.Y; y += bandHeight {
		rows := min(bandHeight, b.size.Y-y)
		out.data = b.appendHeader(out.data[:0], rows)
		for i := range b.components {
			b.components[i].written = 0
		}
		for range ceilDiv(b.size.X, width) * ceilDiv(rows, height) {
			if err := b.readMCU(in, mcu, copyBlock); err != nil {
				return err
			}
			mcu++
		}
		out.flush()
		out.data = append(out.data, 0xff, eoi)
		band, err := jpeg.Decode(bytes.NewReader(out.data))
		if err != nil {
			return err
		}
		add(band, rows)
	}
	return nil
}

func (b *bandedJPEG) appendHeader(out []byte, rows int) []byte {
	dcTable := make([]byte, 1+16, 1+16+dcSizes)
	dcTable[dcCodeBits] = dcSizes
	for size := range byte(dcSizes) {
		dcTable = append(dcTable, size)
	}
	frame, scan := slices.Clone(b.frame), slices.Clone(b.scan)
	binary.BigEndian.PutUint16(frame[1:], uint16(rows))
	for i := range b.components {
		scan[2+2*i] &= 15 // DC table 0, which dcTable replaces
	}
	out = append(append(out, 0xff, soi), b.tables...)
	out = appendSegment(out, dht, dcTable)
	out = appendSegment(out, b.frameMarker, frame)
	return appendSegment(out, sos, scan)
}

// readMCU has readBlock take each block of an MCU from in. That returns false at a code which is not valid.
func (b *bandedJPEG) readMCU(in *bitReader, index int, readBlock func(c *component, block int) bool) error {
	restart := b.restart > 0 && index > 0 && index%b.restart == 0
	if restart {
		if err := in.restart(byte(rst0 + (index/b.restart-1)%8)); err != nil {
			return err
		}
	}
	for i := range b.components {
		c := &b.components[i]
		if restart {
			c.read = 0
		}
		for block := range c.blocks {
			ok := readBlock(c, block)
			if !in.has(0) || !ok && !in.has(16) {
				return io.ErrUnexpectedEOF
			}
			if !ok {
				return jpeg.FormatError("bad Huffman code")
			}
		}
	}
	return nil
}

func (c *component) readDC(in *bitReader) bool {
	length, size := c.dc.lookup(in.peek())
	if length == 0 || size >= dcSizes {
		return false
	}
	// A difference is its size in bits, then those bits; a negative one is stored less one.
	diff := int32(in.take(length+size)) & (1<<size - 1)
	if size > 0 && diff < 1<<(size-1) {
		diff -= 1<<size - 1
	}
	c.read += diff
	return true
}

func (c *component) writeDC(out *bitWriter) bool {
	diff := c.read - c.written
	c.written = c.read
	size := uint(bits.Len32(uint32(max(diff, -diff))))
	if size >= dcSizes {
		return false
	}
	if diff < 0 {
		diff += 1<<size - 1
	}
	out.put(uint32(size)<<size|uint32(diff), dcCodeBits+size)
	return true
}

// copyAC only passes over the coefficients if out is nil.
func (c *component) copyAC(in *bitReader, out *bitWriter) bool {
	const endOfBlock, sixteenZeros = 0x00, 0xf0
	for k := uint(1); k < 64; k++ {
		length, symbol := c.ac.lookup(in.peek())
		zeros, size := symbol>>4, symbol&15
		if code := in.take(length + size); out != nil {
			out.put(code, length+size)
		}
		if symbol == endOfBlock {
			return length > 0
		}
		k += zeros
		if symbol != sixteenZeros && (size == 0 || k > 63) {
			return false
		}
	}
	return true
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
