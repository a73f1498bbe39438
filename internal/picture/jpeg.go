package picture

import (
	"bytes"
	"encoding/binary"
	"image/color"
	"image/jpeg"
	"io"
	"slices"
)

// JPEG's markers.
const (
	sof0, sof1, sof2 = 0xc0, 0xc1, 0xc2 // baseline, extended and progressive frames
	dht              = 0xc4
	rst0, rst7       = 0xd0, 0xd7
	soi, eoi         = 0xd8, 0xd9
	sos, dqt, dri    = 0xda, 0xdb, 0xdd
	app0, app1       = 0xe0, 0xe1
	app14            = 0xee
)

const maxTableBytes = 16 << 10 // real tables take under 1 KiB

// jpegHeader is what comes before the first scan's data.
type jpegHeader struct {
	frameMarker byte
	frame, scan []byte // the bodies of SOF and SOS
	tables      []byte // whole segments that decoding depends on
	huffman     []byte // the bodies of DHT
	restart     int    // MCUs between restart markers
	scanStart   int64
	exif        []byte // the body of the first APP1 that holds EXIF data
	quantizers  []byte // the bodies of DQT
}

func (s *source) inspectJPEG(f *file) error {
	config, err := jpeg.DecodeConfig(f.from(0))
	if err := s.setSize(config, err); err != nil {
		return err
	}
	h, err := readJPEGHeader(f)
	if err != nil {
		return err
	}
	if len(h.frame) < 9 || len(h.frame) != 6+3*int(h.frame[5]) {
		return jpeg.FormatError("no frame before the scan")
	}
	s.decode, s.lossy, s.metadata, s.bands = jpeg.Decode, true, parseExif(h.exif), newBandedJPEG(h, s.size)
	s.recode = config.ColorModel == color.CMYKModel // few readers get it right
	s.luma = config.ColorModel == color.YCbCrModel || config.ColorModel == color.GrayModel

	width, height := h.mcuSize()
	for i := range int(h.frame[5]) {
		across, down := h.sampling(i)
		s.memory += int64(s.size.X/width+1) * int64(s.size.Y/height+1) * int64(64*across*down)
	}
	if h.frameMarker == sof2 {
		s.memory *= 5 // every sample's coefficient is kept too, in four bytes
	}
	if config.ColorModel == color.CMYKModel || config.ColorModel == color.RGBAModel {
		s.memory += 4 * s.pixels()
	}
	return nil
}

// sampling returns how many blocks across and down a component has in one MCU.
func (h *jpegHeader) sampling(component int) (across, down int) {
	if h.frame[5] == 1 {
		return 1, 1
	}
	b := h.frame[7+3*component]
	return max(1, int(b>>4)), max(1, int(b&15))
}

// mcuSize returns the pixels of a minimum coded unit. The decoder insists that the first component is the largest.
func (h *jpegHeader) mcuSize() (width, height int) {
	across, down := h.sampling(0)
	return 8 * across, 8 * down
}

func readJPEGHeader(f *file) (*jpegHeader, error) {
	h := &jpegHeader{scanStart: 2}
	r, buf := f.from(2), make([]byte, 1<<16)
	for last := byte(0); ; {
		marker, err := r.ReadByte()
		if err != nil {
			return nil, err
		}
		h.scanStart++
		// Like the decoder, step over stray bytes, padding, and markers without a body.
		if last != 0xff || marker == 0xff || marker == 0 || rst0 <= marker && marker <= rst7 {
			last = marker
			continue
		}
		last = 0
		if _, err := io.ReadFull(r, buf[:2]); err != nil {
			return nil, err
		}
		body := buf[:max(0, int(binary.BigEndian.Uint16(buf))-2)]
		if _, err := io.ReadFull(r, body); err != nil {
			return nil, err
		}
		h.scanStart += int64(2 + len(body))
		h.addSegment(marker, body)
		if marker == sos {
			return h, nil
		}
		if len(h.tables) > maxTableBytes {
			return nil, jpeg.FormatError("too many tables")
		}
	}
}

func (h *jpegHeader) addSegment(marker byte, body []byte) {
	switch marker {
	case sof0, sof1, sof2:
		if h.frame == nil {
			h.frameMarker, h.frame = marker, slices.Clone(body)
		}
	case sos:
		h.scan = slices.Clone(body)
	case dht:
		h.huffman = append(h.huffman, body...)
		h.tables = appendSegment(h.tables, marker, body)
	case dqt:
		h.quantizers = append(h.quantizers, body...)
		h.tables = appendSegment(h.tables, marker, body)
	case app0, app14: // their first bytes name the colour space
		h.tables = appendSegment(h.tables, marker, body[:min(len(body), 14)])
	case dri:
		if len(body) == 2 {
			h.restart = int(binary.BigEndian.Uint16(body))
		}
	case app1:
		if h.exif == nil && bytes.HasPrefix(body, []byte(exifPrefix)) {
			h.exif = slices.Clone(body)
		}
	}
}

func appendSegment(b []byte, marker byte, body []byte) []byte {
	return append(binary.BigEndian.AppendUint16(append(b, 0xff, marker), uint16(len(body)+2)), body...)
}
