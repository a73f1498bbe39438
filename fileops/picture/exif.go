package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"io"
)

const (
	maxExifBytes = 64 << 10
	exifPrefix   = "Exif\x00\x00"
)

// orientation is EXIF's number, 1 to 8, for how the stored pixels are turned; 0 is unknown.
type orientation int

const (
	orientationTag  = 0x112
	rowsPerStripTag = 0x116
	tileLengthTag   = 0x143
)

// exifOrientation ignores damaged metadata, as viewers do.
func exifOrientation(b []byte) orientation {
	tags, _ := firstDirectory(bytes.NewReader(bytes.TrimPrefix(b, []byte(exifPrefix))))
	return orientationOf(tags)
}

func orientationOf(tags map[uint16]uint32) orientation {
	if tags[orientationTag] > 8 {
		return 0
	}
	return orientation(tags[orientationTag])
}

// firstDirectory reads the tags that hold one number from a TIFF file or EXIF data, which has the same form.
// more says that another directory follows.
func firstDirectory(r io.ReaderAt) (tags map[uint16]uint32, more bool) {
	read := func(at int64, size int) []byte {
		b := make([]byte, size)
		n, _ := r.ReadAt(b, at)
		return b[:n]
	}
	var order binary.ByteOrder
	header := read(0, 8)
	switch {
	case len(header) < 8:
		return nil, false
	case string(header[:2]) == "II":
		order = binary.LittleEndian
	case string(header[:2]) == "MM":
		order = binary.BigEndian
	default:
		return nil, false
	}
	const long, entryBytes = 4, 12
	at := int64(order.Uint32(header[4:]))
	count := read(at, 2)
	if len(count) < 2 {
		return nil, false
	}
	tags = map[uint16]uint32{}
	entries := read(at+2, int(order.Uint16(count))*entryBytes+4)
	for ; len(entries) >= entryBytes; entries = entries[entryBytes:] {
		value := uint32(order.Uint16(entries[8:]))
		if order.Uint16(entries[2:]) == long { // for the orientation against the standard, but some cameras do
			value = order.Uint32(entries[8:])
		}
		tags[order.Uint16(entries)] = value
	}
	return tags, len(entries) == 4 && order.Uint32(entries) != 0
}

// stored gives the stored pixels that become a part of the upright image.
func (o orientation) stored(part image.Rectangle, size image.Point) image.Rectangle {
	upright := o.apply(size)
	if o.mirrorsAcross() {
		part.Min.X, part.Max.X = upright.X-part.Max.X, upright.X-part.Min.X
	}
	if o.mirrorsDown() {
		part.Min.Y, part.Max.Y = upright.Y-part.Max.Y, upright.Y-part.Min.Y
	}
	return image.Rectangle{o.apply(part.Min), o.apply(part.Max)}
}

func (o orientation) mirrorsAcross() bool { return o == 2 || o == 3 || o == 6 || o == 7 }
func (o orientation) mirrorsDown() bool   { return o == 3 || o == 4 || o == 7 || o == 8 }

// apply returns the upright size of a stored one.
func (o orientation) apply(size image.Point) image.Point {
	if o >= 5 {
		return image.Pt(size.Y, size.X)
	}
	return size
}

// layout tells where in the upright image's Pix the first stored pixel goes, and how far the next
// one across and the next one down are from it.
func (o orientation) layout(upright *image.RGBA) (first, across, down int) {
	across, down = 4, upright.Stride
	if o.mirrorsAcross() {
		first, across = first+(upright.Rect.Dx()-1)*across, -across
	}
	if o.mirrorsDown() {
		first, down = first+(upright.Rect.Dy()-1)*down, -down
	}
	if o >= 5 {
		across, down = down, across
	}
	return first, across, down
}
