// Package textenc decides how a file's bytes are text, and converts both ways through golang.org/x/text.
// Reading, searching, editing and appending all ask Decide, so they cannot disagree. Nothing here guesses a legacy encoding.
package textenc

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"termux-mcp/internal/base/chars"
)

// Encoding is the canonical WHATWG name of an encoding.
type Encoding string

// The encodings that need treatment of their own.
const (
	UTF8        Encoding = "utf-8"
	UTF16LE     Encoding = "utf-16le"
	UTF16BE     Encoding = "utf-16be"
	Windows1252 Encoding = "windows-1252"
	ISO2022JP   Encoding = "iso-2022-jp"
)

// BOM is the byte order mark, as UTF-8.
const BOM = "\ufeff"

// Likely lists the labels that a remark offers.
const Likely = "gbk, big5, shift_jis, euc-kr, windows-1251"

// A Label is an encoding as a caller named it. The zero value names none.
type Label struct {
	Encoding
	// Marked asks for a byte order mark in a new file. For "utf-16", a file's own mark also gives the byte order.
	Marked bool
}

// Parse takes any WHATWG label, the spellings of Python and iconv, and "" for none.
func Parse(label string) (Label, error) {
	name := strings.ToLower(strings.TrimSpace(label))
	switch strings.NewReplacer("-", "", "_", "").Replace(name) {
	case "", "auto":
		return Label{}, nil
	case "utf8bom", "utf8sig":
		return Label{UTF8, true}, nil
	case "utf16":
		return Label{UTF16LE, true}, nil
	case "utf16le":
		name = "utf-16le"
	case "utf16be":
		name = "utf-16be"
	case "latin1":
		name = "latin1"
	case "cp932":
		name = "shift_jis"
	case "cp936":
		name = "gbk"
	case "cp949":
		name = "euc-kr"
	case "cp950":
		name = "big5"
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		found, err = htmlindex.Get(strings.ReplaceAll(name, "_", "-"))
	}
	// WHATWG maps some labels to "replacement", which turns any file into one U+FFFD.
	if err != nil || found == encoding.Replacement {
		return Label{}, fmt.Errorf("the encoding %.40q is unknown; give a WHATWG label such as utf-8, utf-16le, %s", label, Likely)
	}
	name, err = htmlindex.Name(found)
	return Label{Encoding: Encoding(name)}, err
}

func (e Encoding) library() encoding.Encoding {
	found, err := htmlindex.Get(string(e))
	if err != nil {
		panic(err) // an Encoding is a constant or comes from Parse
	}
	return found
}

// Width is the size of a code unit, and so of a line feed.
func (e Encoding) Width() int {
	if e == UTF16LE || e == UTF16BE {
		return 2
	}
	return 1
}

// Unicode reports whether e is UTF-8 or UTF-16.
func (e Encoding) Unicode() bool { return e == UTF8 || e.Width() == 2 }

// SingleByte reports whether each byte is one character.
func (e Encoding) SingleByte() bool {
	_, ok := e.library().(*charmap.Charmap)
	return ok || e == "iso-8859-8-i" || e == "x-user-defined"
}

// NewDecoder converts to valid UTF-8. What it cannot decode becomes U+FFFD.
func (e Encoding) NewDecoder() transform.Transformer {
	switch e {
	case UTF8:
		return runes.ReplaceIllFormed()
	case Windows1252:
		return westernDecoder{}
	case "gbk": // Files that are called GBK often hold GB18030, and WHATWG reads them so.
		return simplifiedchinese.GB18030.NewDecoder()
	}
	return e.library().NewDecoder()
}

// westernDecoder is Windows-1252 as WHATWG defines it. x/text leaves five bytes undefined, which would
// make the default encoding lose bytes; here each is the control character of its own number.
type westernDecoder struct{ transform.NopResetter }

func (westernDecoder) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for i, b := range src {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b)
		}
		if written+utf8.RuneLen(r) > len(dst) {
			return written, i, transform.ErrShortDst
		}
		written += utf8.EncodeRune(dst[written:], r)
	}
	return written, len(src), nil
}

// WesternByte is the byte for r in Windows-1252, if there is one.
func WesternByte(r rune) (b byte, ok bool) {
	if r <= 0xff && charmap.Windows1252.DecodeByte(byte(r)) == utf8.RuneError {
		return byte(r), true
	}
	return charmap.Windows1252.EncodeRune(r)
}

// Next decodes the first character of b, which is not empty. What is malformed comes back as U+FFFD.
func (e Encoding) Next(b []byte) (r rune, size int) {
	if e == UTF8 {
		return utf8.DecodeRune(b)
	}
	// The smallest buffer with which the decoder makes progress holds exactly one character.
	var text [utf8.UTFMax]byte
	for room := 1; size == 0 && room <= len(text); room++ {
		_, size, _ = e.NewDecoder().Transform(text[:room], b, true)
	}
	r, _ = utf8.DecodeRune(text[:])
	return r, size
}

// Encode converts UTF-8 to e. It refuses a character that would not read back as itself.
func (e Encoding) Encode(text string) (string, error) {
	if e == UTF8 {
		return text, nil
	}
	if data, ok := e.tryEncode(text); ok {
		return data, nil
	}
	fits := map[rune]bool{}
	for _, r := range text {
		if !fits[r] {
			_, fits[r] = e.tryEncode(string(r))
		}
		if !fits[r] {
			return "", fmt.Errorf("%q (%U) cannot be encoded in %s; use another character, or write the whole file anew as UTF-8", r, r, e)
		}
	}
	return "", fmt.Errorf("the text cannot be encoded in %s", e)
}

func (e Encoding) tryEncode(text string) (data string, ok bool) {
	var out strings.Builder
	out.Grow(len(text) * e.Width())
	if e == Windows1252 {
		for _, r := range text {
			b, ok := WesternByte(r)
			if !ok {
				return "", false
			}
			out.WriteByte(b)
		}
		return out.String(), true
	}
	if e == ISO2022JP && strings.Contains(text, escape) {
		return "", false
	}
	// Piece by piece, so that a large text is not copied several times.
	encoder, decoder := e.library().NewEncoder(), e.NewDecoder()
	for text != "" {
		piece := text[:pieceEnd(text)]
		encoded, err := encoder.String(piece)
		back, _, _ := transform.String(decoder, encoded)
		if err != nil || back != piece {
			return "", false
		}
		out.WriteString(encoded)
		text = text[len(piece):]
	}
	return out.String(), true
}

// pieceEnd ends a piece after a line where it can, since ISO-2022-JP is back in ASCII there.
func pieceEnd(text string) int {
	if len(text) <= blockSize {
		return len(text)
	}
	if end := strings.LastIndexByte(text[:blockSize], '\n'); end >= 0 {
		return end + 1
	}
	return chars.Start(text, blockSize)
}

// Damaged reports whether text, which data was decoded to, stands for bytes that are not valid in e.
func (e Encoding) Damaged(data, text []byte) bool {
	marks := bytes.Count(text, []byte(replacement))
	if marks == 0 {
		return false
	}
	genuine, ok := e.tryEncode(replacement)
	return !ok || marks > bytes.Count(data, []byte(genuine))
}

const (
	replacement = "\ufffd"
	escape      = "\x1b"
)
