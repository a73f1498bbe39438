package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

const (
	maxExifBytes = 64 << 10
	exifPrefix   = "Exif\x00\x00"
)

// orientation is EXIF's number, 1 to 8, for how the stored pixels are turned; 0 is unknown.
type orientation int

// exifOrientation ignores damaged metadata, as viewers do.
func exifOrientation(b []byte) orientation {
	b = bytes.TrimPrefix(b, []byte(exifPrefix))
	var order binary.ByteOrder
	switch {
	case len(b) < 8:
		return 0
	case string(b[:2]) == "II":
		order = binary.LittleEndian
	case string(b[:2]) == "MM":
		order = binary.BigEndian
	default:
		return 0
	}
	at := int64(order.Uint32(b[4:]))
	if at+2 > int64(len(b)) {
		return 0
	}
	const orientationTag, long, entryBytes = 0x112, 4, 12
	count, entries := order.Uint16(b[at:]), b[at+2:]
	for ; count > 0 && len(entries) >= entryBytes; count, entries = count-1, entries[entryBytes:] {
		value := uint32(order.Uint16(entries[8:]))
		if order.Uint16(entries[2:]) == long { // against the standard, but some cameras do
			value = order.Uint32(entries[8:])
		}
		if order.Uint16(entries) == orientationTag && value <= 8 {
			return orientation(value)
		}
	}
	return 0
}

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
	if o == 2 || o == 3 || o == 6 || o == 7 {
		first, across = first+(upright.Rect.Dx()-1)*across, -across
	}
	if o == 3 || o == 4 || o == 7 || o == 8 {
		first, down = first+(upright.Rect.Dy()-1)*down, -down
	}
	if o >= 5 {
		across, down = down, across
	}
	return first, across, down
}
