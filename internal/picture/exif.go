package picture

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"time"
)

const (
	maxExifBytes = 64 << 10
	exifPrefix   = "Exif\x00\x00"
)

// The tags of TIFF and EXIF that are used.
const (
	orientationTag     = 0x112
	rowsPerStripTag    = 0x116
	tileLengthTag      = 0x143
	thumbnailTag       = 0x201
	thumbnailLengthTag = 0x202
	cameraDirectoryTag = 0x8769
	takenTag           = 0x9003
	digitizedTag       = 0x9004
	takenZoneTag       = 0x9011
)

// metadata is what a camera recorded beside the pixels. Whatever is damaged is left out, as viewers do.
type metadata struct {
	orientation orientation
	taken       string // as in Image
	thumbnail   []byte // a small JPEG, turned like the stored pixels
}

func parseExif(b []byte) metadata {
	return newTIFFData(bytes.NewReader(bytes.TrimPrefix(b, []byte(exifPrefix)))).metadata()
}

// tiffData reads the directories of a TIFF file or of EXIF data, which has the same form.
type tiffData struct {
	r      io.ReaderAt
	order  binary.ByteOrder
	first  map[uint16]uint32 // the tags of the first directory
	second uint32            // the offset of the next one, or 0
}

func newTIFFData(r io.ReaderAt) *tiffData {
	t := &tiffData{r: r, order: binary.BigEndian}
	header := peek(t.r, 0, 8)
	if len(header) < 8 {
		return t
	}
	if header[0] == 'I' {
		t.order = binary.LittleEndian
	}
	t.first, t.second = t.directory(t.order.Uint32(header[4:]))
	return t
}

// directory gives each tag's number, or for a text its offset, and the offset of the next directory.
func (t *tiffData) directory(offset uint32) (tags map[uint16]uint32, next uint32) {
	const short, entryBytes = 3, 12
	count := peek(t.r, int64(offset), 2)
	if offset == 0 || len(count) < 2 {
		return nil, 0
	}
	tags = map[uint16]uint32{}
	entries := peek(t.r, int64(offset)+2, int(t.order.Uint16(count))*entryBytes+4)
	for ; len(entries) >= entryBytes; entries = entries[entryBytes:] {
		value := t.order.Uint32(entries[8:])
		if t.order.Uint16(entries[2:]) == short {
			value = uint32(t.order.Uint16(entries[8:]))
		}
		tags[t.order.Uint16(entries)] = value
	}
	if len(entries) == 4 {
		next = t.order.Uint32(entries)
	}
	return tags, next
}

func (t *tiffData) metadata() (m metadata) {
	if t.first[orientationTag] <= 8 {
		m.orientation = orientation(t.first[orientationTag])
	}
	camera, _ := t.directory(t.first[cameraDirectoryTag])
	if taken, ok := t.time(cmp.Or(camera[takenTag], camera[digitizedTag]), "2006:01:02 15:04:05"); ok {
		m.taken = taken.Format("2006-01-02T15:04:05")
		if zone, ok := t.time(camera[takenZoneTag], "-07:00"); ok {
			m.taken += zone.Format("-07:00")
		}
	}
	second, _ := t.directory(t.second)
	m.thumbnail = peek(t.r, int64(second[thumbnailTag]), int(min(second[thumbnailLengthTag], maxExifBytes)))
	return m
}

// time fails for the blanks and zeros that a camera without a clock writes.
func (t *tiffData) time(offset uint32, layout string) (time.Time, bool) {
	parsed, err := time.Parse(layout, string(peek(t.r, int64(offset), len(layout))))
	return parsed, err == nil
}
