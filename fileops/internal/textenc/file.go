package textenc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"termux-mcp/internal/base/advice"
)

// A File is a file that is about to be changed. Its methods refuse whatever could leave it in two encodings.
type File struct {
	Decision
	Head []byte // up to HeadSize bytes

	ctx      context.Context
	data     io.ReaderAt
	hints    Hints
	alsoUTF8 bool // the file is valid UTF-8, though another encoding was given
}

// Certain reports whether there is no sign of another encoding.
func (f *File) Certain() bool { return !f.Assumed && f.Perhaps == "" && !f.alsoUTF8 }

// Open decides a file's encoding, and refuses a given one that is plainly wrong. With headOnly, it reads no further than Head.
func Open(ctx context.Context, data io.ReaderAt, hints Hints, headOnly bool) (*File, error) {
	head := make([]byte, HeadSize)
	n, err := data.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	f := &File{Head: head[:n], ctx: ctx, data: data, hints: hints}
	if headOnly {
		data = nil
	}
	f.Decision, err = Decide(ctx, f.Head, data, hints)
	if err != nil {
		return nil, err
	}
	return f, f.checkLabel()
}

// SetData goes on with the changed bytes of the same file, whose encoding stays as it was decided.
func (f *File) SetData(data io.ReaderAt) { f.data = data }

// body is the file after its byte order mark.
func (f *File) body() io.Reader { return io.NewSectionReader(f.data, int64(f.BOM), math.MaxInt64/2) }

// sample is the part of the body that the checks read.
func (f *File) sample() io.Reader { return io.LimitReader(f.body(), MaxScan) }

// Guessed reports whether the file is read as Windows-1252 only because nothing says otherwise.
func (d Decision) Guessed() bool { return d.Assumed && d.Encoding == Windows1252 }

// ErrTooLarge says that the text is over the limit given to Text.
var ErrTooLarge = errors.New("too large")

// Text returns the file as UTF-8, of at most limit bytes. A UTF-8 file, of the given size, comes
// back as it is, with its byte order mark and any stray bytes.
func (f *File) Text(size int64, limit int) (string, error) {
	source := io.Reader(io.NewSectionReader(f.data, 0, math.MaxInt64))
	if f.Encoding != UTF8 || f.Given {
		textSize, err := f.measure(nil)
		if err != nil {
			return "", err
		}
		size = textSize + int64(f.BOM)
	}
	if f.Encoding != UTF8 {
		source = f.Reader(f.body())
	}
	if size > int64(limit) {
		return "", ErrTooLarge
	}
	var text strings.Builder
	text.Grow(int(size))
	_, err := io.Copy(&text, io.LimitReader(source, int64(limit)+1))
	if text.Len() > limit {
		return "", ErrTooLarge
	}
	return text.String(), err
}

// measure decodes the file to learn the size of its text. Bytes that a given or legacy encoding
// cannot decode are refused: the encoding is probably wrong, and new text would not match the rest.
func (f *File) measure(shifts *shifts) (size int64, err error) {
	line, read := 1, 0
	err = newCursor(f.ctx, f.Encoding, f.sample()).each(func(data, text []byte) error {
		read += len(data)
		cutShort := read == MaxScan // the sample may end inside a character
		if (f.Given || !f.Encoding.Unicode()) && !cutShort && f.Encoding.Damaged(data, text) {
			good, _, _ := bytes.Cut(text, []byte(replacement))
			line += bytes.Count(good, []byte{'\n'})
			return fmt.Errorf("line %d holds bytes that are not valid %s; pass the right encoding (%s, utf-16le), "+
				"or windows-1252 to edit the bytes as they are", line, f.Encoding, Likely)
		}
		if shifts != nil {
			shifts.skip(data)
		}
		line += bytes.Count(text, []byte{'\n'})
		size += int64(len(text))
		return nil
	})
	return size, err
}

// checkLabel refuses a given encoding where the file is plainly in another.
func (f *File) checkLabel() error {
	if !f.Given || len(f.Head) == 0 {
		return nil
	}
	own, err := Decide(f.ctx, f.Head, f.data, Hints{Named: true})
	if err != nil || own.Binary || own.Encoding == f.Encoding {
		return err
	}
	// A character or two of GBK and the like can be valid UTF-8 by chance, and a few of UTF-16 can be ASCII.
	enough := 3
	if f.Encoding.SingleByte() {
		enough = 1
	}
	plain := own.BOM > 0 || own.Encoding.Width() == 2 || own.seen.valid >= enough && own.seen.plainUTF8() ||
		own.ASCII && f.Encoding.Width() == 2 && bytes.Contains(f.Head, []byte{'\n'}) && bytes.IndexByte(f.Head, 0) < 0
	if !plain {
		f.alsoUTF8 = own.seen.valid > 0 && own.seen.stray == 0
		return nil
	}
	return fmt.Errorf("it is %s, not %s; leave out encoding", own.Encoding, f.Encoding)
}

// Append returns the bytes that add text to the file, which has the given size.
func (f *File) Append(text string, size int64) (data, remark string, err error) {
	switch {
	case f.Binary && !f.Given && (f.Perhaps != "" || f.BOM == 2):
		return "", "", errors.New("it seems to be UTF-16 or UTF-32 text; pass encoding=" + string(cmp.Or(f.Perhaps, UTF16LE)))
	case f.Binary && f.hints.Given.Width() == 2:
		return "", "", fmt.Errorf("it is not %s text", f.hints.Given.Encoding)
	case f.Encoding.Width() == 2 && size%2 != 0:
		return "", "", advice.WithCommand(errors.New("it is UTF-16 and ends in half a character"), "cut off its last byte with truncate")
	}
	var state shifts
	if !f.Binary && (f.Given || !f.Encoding.Unicode() && !IsASCII(text)) {
		if _, err := f.measure(&state); err != nil {
			return "", "", err
		}
	}
	if !IsASCII(text) {
		remark, err = f.CheckNewText(text)
	}
	if err == nil {
		data, err = f.Encoding.Encode(text)
	}
	if f.Encoding == ISO2022JP {
		state.written = state.source
		data = state.add(data) + state.enter(toASCII)
	}
	return data, remark, err
}

// CheckNewText refuses, or remarks on, new text beyond ASCII for a file whose encoding is not certain.
func (f *File) CheckNewText(text string) (remark string, err error) {
	r, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, isASCII))
	if f.Perhaps == ISO2022JP {
		return "", fmt.Errorf("%q cannot be encoded safely: the file seems to be %s; pass that as encoding, or utf-8", r, ISO2022JP)
	}
	switch {
	case f.alsoUTF8:
		return fmt.Sprintf("%q was written as %s, but the file was valid UTF-8; if it is that, take it back and leave out encoding", r, f.Encoding), nil
	case f.Binary && !f.Given:
		return fmt.Sprintf("the file seems binary, and %q was written as UTF-8; if it is UTF-16, take it back and pass encoding", r), nil
	case !f.Assumed:
		return "", nil
	}
	if f.Guessed() {
		western, err := LooksWestern(f.sample())
		if err != nil {
			return "", err
		}
		if _, err := f.Encoding.Encode(text); err != nil || !western {
			const format = "%q (%U) cannot be encoded safely: the file is not UTF-8; pass its encoding (%s, windows-1252)"
			return "", fmt.Errorf(format, r, r, Likely)
		}
	}
	return fmt.Sprintf("the file is not valid UTF-8, so %q was written as %s; if that is wrong, take it back and pass encoding (%s)",
		r, f.Encoding, Likely), nil
}

func isASCII(r rune) bool { return r < utf8.RuneSelf }

// IsASCII reports whether text is the same bytes in every encoding but UTF-16.
func IsASCII(text string) bool { return strings.TrimLeftFunc(text, isASCII) == "" }
