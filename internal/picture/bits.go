package picture

import (
	"bufio"
	"image/jpeg"
)

// huffman maps the next 16 bits to their code's length and symbol; 0 where no code starts so.
type huffman [1 << 16]uint16

func (h *huffman) lookup(next uint16) (length, symbol uint) {
	return uint(h[next] >> 8), uint(h[next] & 0xff)
}

// parseHuffman returns the tables by their class and number, or nil if one is malformed.
func parseHuffman(b []byte) map[byte]*huffman {
	tables := map[byte]*huffman{}
	for len(b) > 0 {
		if len(b) < 17 || b[0]&^0x13 != 0 {
			return nil
		}
		table, counts := new(huffman), b[1:17]
		tables[b[0]], b = table, b[17:]
		free := table[:]
		for i, count := range counts {
			span := 1 << (15 - i)
			for range count {
				if len(b) == 0 || len(free) < span {
					return nil
				}
				for j := range span {
					free[j] = uint16(i+1)<<8 | uint16(b[0])
				}
				free, b = free[span:], b[1:]
			}
		}
	}
	return tables
}

// bitReader reads a scan's data. Past a marker or the end it gives zeros, as a look ahead may go there.
type bitReader struct {
	r      *bufio.Reader
	bits   uint64 // the next ones, at the top
	count  uint
	zeros  uint // how many bits were made up
	marker byte
	err    error
}

// peek returns the next 16 bits, and has 32 ready for take.
func (r *bitReader) peek() uint16 {
	if r.count < 32 {
		r.fill()
	}
	return uint16(r.bits >> 48)
}

func (r *bitReader) take(n uint) uint32 {
	v := uint32(r.bits >> (64 - n))
	r.bits <<= n
	r.count -= n
	return v
}

func (r *bitReader) fill() {
	for ; r.count <= 56; r.count += 8 {
		if b, ok := r.next(); ok {
			r.bits |= uint64(b) << (56 - r.count)
		} else {
			r.zeros += 8
		}
	}
}

// next returns a byte of data, where 0xff is stored with a zero after it.
func (r *bitReader) next() (b byte, ok bool) {
	if r.marker != 0 || r.err != nil {
		return 0, false
	}
	b, r.err = r.r.ReadByte()
	if b == 0xff {
		for r.marker = 0xff; r.marker == 0xff; {
			r.marker, r.err = r.r.ReadByte()
		}
	}
	return b, r.marker == 0 && r.err == nil
}

// has is false once it is certain that fewer than n real bits are left.
func (r *bitReader) has(n uint) bool { return r.zeros == 0 || r.count >= r.zeros+n }

// restart steps over padding and the given marker.
func (r *bitReader) restart(marker byte) error {
	for ok := true; ok; {
		_, ok = r.next()
	}
	if r.err != nil {
		return r.err
	}
	if r.marker != marker {
		return jpeg.FormatError("bad restart marker")
	}
	*r = bitReader{r: r.r}
	return nil
}

type bitWriter struct {
	data  []byte
	bits  uint64 // the latest ones, at the bottom
	count uint
}

func (w *bitWriter) put(v uint32, n uint) {
	w.bits = w.bits<<n | uint64(v)
	for w.count += n; w.count >= 8; {
		w.count -= 8
		b := byte(w.bits >> w.count)
		w.data = append(w.data, b)
		if b == 0xff {
			w.data = append(w.data, 0)
		}
	}
}

// flush fills the last byte with ones.
func (w *bitWriter) flush() {
	n := (8 - w.count) % 8
	w.put(1<<n-1, n)
}
