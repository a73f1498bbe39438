package textenc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"termux-mcp/internal/base/chars"
)

const (
	// HeadSize is how much of a file's start tells text from binary data.
	HeadSize = 8192
	// MaxScan is how much of a file is looked through for bytes beyond ASCII.
	MaxScan = 64 << 20
	// decisiveLead is the lead of valid UTF-8 sequences over stray bytes, or the reverse, at which the rest of a file is not read.
	decisiveLead = 1024
	blockSize    = 64 << 10
)

// Hints are what is known of a file beside its bytes.
type Hints struct {
	Given  Label    // the caller's encoding argument
	Legacy Encoding // for text that is not UTF-8; the default is Windows-1252
	// Named says that the file was asked for by name. Then lines with a few runs of NULs are text too,
	// as a log has them after a power cut. A search passes over those, as grep does.
	Named bool
}

// NewHints parses an encoding argument and the setting for legacy files. Either may be empty.
func NewHints(given, legacy string) (Hints, error) {
	label, err := Parse(given)
	fallback, legacyErr := Parse(legacy)
	return Hints{Given: label, Legacy: fallback.Encoding}, cmp.Or(err, legacyErr)
}

// Decision says how a file is read.
type Decision struct {
	Encoding Encoding // set also for binary data, which a search may still read
	BOM      int      // the size of the byte order mark, which is no part of the text
	Binary   bool
	Given    bool // the caller named Encoding
	// Assumed says that the file is not valid UTF-8 and nothing named its encoding. Encoding is then the
	// legacy one, or UTF-8 where stray bytes are no commoner than valid sequences.
	Assumed bool
	// ASCII says that UTF-8 was chosen without seeing any other byte, so more of the file could change the decision.
	ASCII bool
	// Perhaps is an encoding that the file shows signs of, though it is not read so.
	Perhaps Encoding

	seen tally
}

// Decide picks a file's encoding: the given one, else that of a byte order mark, else UTF-8, else the legacy one.
// head is the file's start, at least HeadSize bytes or all of it.
// If head does not settle it, file is read from the end of head on, unless it is nil.
func Decide(ctx context.Context, head []byte, file io.ReaderAt, hints Hints) (Decision, error) {
	start := head[:min(len(head), HeadSize)]
	d := sniff(start, hints)
	if d.Binary || d.Given || d.BOM > 0 || d.Encoding != UTF8 {
		return d, nil
	}
	var t tally
	if err := t.addFile(ctx, head, file); err != nil {
		return d, err
	}
	d.seen = t
	d.Assumed, d.ASCII = t.stray > 0, t.valid+t.stray == 0
	// Much of GBK is valid UTF-8 by chance, so the owner's legacy encoding wins unless the file is plainly UTF-8.
	chosen := hints.Legacy != "" && hints.Legacy != Windows1252
	if t.stray > t.valid || chosen && t.stray > 0 && !t.plainUTF8() {
		d.Encoding = cmp.Or(hints.Legacy, Windows1252)
	}
	if d.ASCII && (bytes.Contains(start, []byte("\x1b$B")) || bytes.Contains(start, []byte("\x1b$@"))) {
		d.Perhaps = ISO2022JP
	}
	return d, nil
}

// Reader turns data, the file after its byte order mark, into UTF-8. A UTF-8 file is passed on with any stray bytes.
func (d Decision) Reader(data io.Reader) io.Reader {
	if d.Encoding == UTF8 {
		return data
	}
	return transform.NewReader(data, d.Encoding.NewDecoder())
}

// A tally counts the characters beyond ASCII that are valid UTF-8, and the bytes that are not.
// It stops at the same character however the file is cut into blocks.
type tally struct{ valid, stray int }

func (t *tally) plainUTF8() bool { return t.valid > 4*t.stray }

func (t *tally) decisive() bool { return max(t.valid-t.stray, t.stray-t.valid) >= decisiveLead }

func (t *tally) add(data []byte) {
	for !t.decisive() {
		data = data[chars.ASCIIPrefix(data):]
		if len(data) == 0 {
			return
		}
		_, size := utf8.DecodeRune(data)
		if size > 1 {
			t.valid++
		} else {
			t.stray++
		}
		data = data[size:]
	}
}

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

func (t *tally) addFile(ctx context.Context, head []byte, file io.ReaderAt) error {
	if file == nil {
		t.add(head)
		return nil
	}
	at := int64(chars.Whole(head))
	t.add(head[:at])
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	for at < MaxScan && !t.decisive() {
		n, err := file.ReadAt(block[:], at)
		if errors.Is(err, io.EOF) {
			t.add(block[:n])
			return nil
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		n = chars.Whole(block[:n])
		t.add(block[:n])
		at += int64(n)
	}
	return nil
}

// MostlyUTF8 reports whether Decide would take data, if it is text, for UTF-8.
func MostlyUTF8(data []byte) bool {
	var t tally
	t.add(data)
	return t.valid >= t.stray
}
