package textenc

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
)

// A Splicer makes the changed bytes of a file that is not UTF-8. It copies what stays instead of encoding it
// again, since several byte sequences can stand for one character and some for none.
type Splicer struct {
	*cursor
	file   *File
	at     int // in the text
	out    strings.Builder
	shifts *shifts // nil unless the encoding is ISO-2022-JP
}

// NewSplicer starts at the beginning of the file's text. capacity is about the size of the result.
func (f *File) NewSplicer(capacity int) *Splicer {
	s := &Splicer{cursor: newCursor(f.ctx, f.Encoding, f.body()), file: f}
	s.out.Grow(capacity)
	s.out.Write(f.Head[:f.BOM])
	if f.Encoding == ISO2022JP {
		s.shifts = &shifts{}
	}
	return s
}

// Replace puts data, which is encoded already, over the text from start to end. Calls must come in order.
func (s *Splicer) Replace(start, end int, data string) error {
	if err := s.advance(start, s.keep); err != nil {
		return err
	}
	skip := func([]byte, bool) {}
	if s.shifts != nil {
		data = s.shifts.add(data)
		skip = func(data []byte, _ bool) { s.shifts.skip(data) }
	}
	s.out.WriteString(data)
	return s.advance(end, skip)
}

// Finish returns the whole new file.
func (s *Splicer) Finish() (string, error) {
	err := s.each(func(data, _ []byte) error {
		s.keep(data, false)
		return nil
	})
	if s.shifts != nil {
		s.out.WriteString(s.shifts.enter(s.shifts.source))
	}
	return s.out.String(), err
}

// advance calls visit with the file's bytes up to an offset in the text.
func (s *Splicer) advance(to int, visit func(data []byte, last bool)) error {
	for s.at < to {
		data, text, err := s.step(to - s.at)
		if errors.Is(err, io.EOF) {
			return errors.New("it shrank while it was edited; try again")
		}
		if err != nil {
			return err
		}
		s.at += len(text)
		visit(data, s.at == to)
	}
	return nil
}

func (s *Splicer) keep(data []byte, beforeChange bool) {
	if s.shifts == nil {
		s.out.Write(data)
		return
	}
	if !bytes.HasPrefix(data, []byte(escape)) {
		s.out.WriteString(s.shifts.enter(s.shifts.source))
	}
	// The decoder has also taken the escape sequence of the character that is about to be replaced.
	kept := data
	if beforeChange {
		kept = bytes.TrimSuffix(data, []byte(lastShift(data)))
	}
	s.out.Write(kept)
	s.shifts.skip(kept)
	s.shifts.written = s.shifts.source
	s.shifts.skip(data[len(kept):])
}

// shifts follows ISO-2022-JP, in which an escape sequence says how the bytes after it are read.
// Each field is the sequence in force; "" stands for toASCII, with which a file starts.
type shifts struct{ source, written string }

const toASCII = "\x1b(B"

func lastShift(data []byte) string {
	at := bytes.LastIndex(data, []byte(escape))
	if at < 0 {
		return ""
	}
	size := len(toASCII)
	if bytes.HasPrefix(data[at:], []byte("\x1b$(")) {
		size++
	}
	return string(data[at:min(len(data), at+size)])
}

// skip follows the source through data.
func (s *shifts) skip(data []byte) {
	s.source = cmp.Or(lastShift(data), s.source)
	// A line that ends without leaving Japanese is read as if it had.
	if strings.HasPrefix(s.source, "\x1b$") && bytes.LastIndexByte(data, '\n') > bytes.LastIndex(data, []byte(escape)) {
		s.source = toASCII
	}
}

// enter returns what must be written, if anything, for shift to be in force.
func (s *shifts) enter(shift string) string {
	shift = cmp.Or(shift, toASCII)
	if shift == cmp.Or(s.written, toASCII) {
		return ""
	}
	s.written = shift
	return shift
}

// add fits newly encoded text, which starts and ends in ASCII, to what has been written.
func (s *shifts) add(data string) string {
	if data == "" {
		return ""
	}
	first := toASCII
	if strings.HasPrefix(data, escape) {
		first, data = data[:len(toASCII)], data[len(toASCII):]
	}
	entry := s.enter(first)
	data = strings.TrimSuffix(data, toASCII)
	s.written = cmp.Or(lastShift([]byte(data)), first)
	return entry + data
}
