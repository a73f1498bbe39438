package charset

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"termux-mcp/fileops/internal/textenc"
)

// Next decodes the first character of b, which is not empty. What is malformed comes back as U+FFFD.
func (e Encoding) Next(b []byte) (r rune, size int) { return textenc.Encoding(e).Next(b) }

// Decode converts whole code units to UTF-8. Stray bytes in UTF-8 stay, and half a surrogate pair
// becomes the three bytes that UTF-8 would give it.
func (e Encoding) Decode(data string) string {
	switch e {
	case UTF8:
		return data
	case Legacy:
		text, _, _ := transform.String(textenc.Windows1252.NewDecoder(), data) // every byte has a character
		return text
	}
	// x/text would turn half a pair into U+FFFD, from which Encode could not restore it.
	unit := func(at int) rune { return textenc.Encoding(e).Unit([]byte(data[at : at+2])) }
	var text strings.Builder
	for at := 0; at+1 < len(data); at += 2 {
		u := unit(at)
		switch {
		case !utf16.IsSurrogate(u):
			text.WriteRune(u)
		case at+3 < len(data) && utf16.DecodeRune(u, unit(at+2)) != utf8.RuneError:
			at += 2
			text.WriteRune(utf16.DecodeRune(u, unit(at)))
		default:
			text.Write([]byte{0xed, 0x80 | byte(u>>6)&0x3f, 0x80 | byte(u)&0x3f})
		}
	}
	return text.String()
}

// Encode is the reverse of Decode. For Legacy, new text must have passed CheckLegacy.
func (e Encoding) Encode(text string) string {
	if e == UTF8 {
		return text
	}
	var data []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if size == 1 && text[0] == 0xed && len(text) >= 3 {
			r, size = 0xd000|rune(text[1]&0x3f)<<6|rune(text[2]&0x3f), 3
		}
		text = text[size:]
		switch {
		case e == Legacy:
			b, _ := textenc.WesternByte(r)
			data = append(data, b)
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			data = e.appendUnit(e.appendUnit(data, high), low)
		default:
			data = e.appendUnit(data, r)
		}
	}
	return string(data)
}

func (e Encoding) appendUnit(data []byte, u rune) []byte {
	if e == UTF16BE {
		return append(data, byte(u>>8), byte(u))
	}
	return append(data, byte(u), byte(u>>8))
}

// CheckLegacy fails where text cannot safely go into the Legacy file that holds data. A byte that the file already has is
// safe whatever its true encoding. Another is safe only if the file looks Western: its high bytes mostly stand alone.
func CheckLegacy(data, text string) error {
	western, _ := textenc.LooksWestern(strings.NewReader(data)) // a string cannot fail to be read
	for _, r := range text {
		b, ok := textenc.WesternByte(r)
		if r >= utf8.RuneSelf && (!ok || !western && strings.IndexByte(data, b) < 0) {
			return fmt.Errorf("the file is not UTF-8, and %q (%U) cannot be encoded safely in it; convert the file with iconv first", r, r)
		}
	}
	return nil
}
