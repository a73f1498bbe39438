package charset

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// windows1252 holds the characters of the bytes 0x80 to 0x9F; every other byte is its own code point.
var windows1252 = [32]rune{
	0x20ac, 0x81, 0x201a, 0x192, 0x201e, 0x2026, 0x2020, 0x2021, 0x2c6, 0x2030, 0x160, 0x2039, 0x152, 0x8d, 0x17d, 0x8f,
	0x90, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014, 0x2dc, 0x2122, 0x161, 0x203a, 0x153, 0x9d, 0x17e, 0x178,
}

// Next decodes the first character of b, which is not empty. What is malformed comes back as U+FFFD.
func (e Encoding) Next(b []byte) (r rune, size int) {
	switch {
	case e == UTF8:
		return utf8.DecodeRune(b)
	case e == Legacy && b[0] >= 0x80 && b[0] < 0xa0:
		return windows1252[b[0]-0x80], 1
	case e == Legacy:
		return rune(b[0]), 1
	case len(b) == 1:
		return utf8.RuneError, 1
	}
	if r = e.unit(b); !utf16.IsSurrogate(r) {
		return r, 2
	}
	if len(b) >= 4 {
		if r = utf16.DecodeRune(r, e.unit(b[2:])); r != utf8.RuneError {
			return r, 4
		}
	}
	return utf8.RuneError, 2
}

// Decode converts whole code units to UTF-8. Stray bytes in UTF-8 stay, and half a surrogate pair
// becomes the three bytes that UTF-8 would give it.
func (e Encoding) Decode(data string) string {
	if e == UTF8 {
		return data
	}
	var text strings.Builder
	text.Grow(len(data) / e.Width())
	var b [4]byte
	for len(data) >= e.Width() {
		r, size := e.Next(b[:copy(b[:], data)])
		if u := e.unit(b[:]); size == 2 && utf16.IsSurrogate(u) {
			text.Write([]byte{0xed, 0x80 | byte(u>>6)&0x3f, 0x80 | byte(u)&0x3f})
		} else {
			text.WriteRune(r)
		}
		data = data[size:]
	}
	return text.String()
}

// Encode is the reverse of Decode. For Legacy, new text must have passed CheckLegacy.
func (e Encoding) Encode(text string) string {
	if e == UTF8 {
		return text
	}
	var data strings.Builder
	data.Grow(len(text) * e.Width())
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if size == 1 && text[0] == 0xed && len(text) >= 3 {
			r, size = 0xd000|rune(text[1]&0x3f)<<6|rune(text[2]&0x3f), 3
		}
		text = text[size:]
		switch {
		case e == Legacy:
			b, _ := legacyByte(r)
			data.WriteByte(b)
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			e.writeUnit(&data, high)
			e.writeUnit(&data, low)
		default:
			e.writeUnit(&data, r)
		}
	}
	return data.String()
}

func (e Encoding) writeUnit(data *strings.Builder, u rune) {
	if e == UTF16BE {
		u = u>>8 | u<<8
	}
	data.WriteByte(byte(u))
	data.WriteByte(byte(u >> 8))
}

func legacyByte(r rune) (byte, bool) {
	if r < 0x80 || r >= 0xa0 && r <= 0xff {
		return byte(r), true
	}
	i := slices.Index(windows1252[:], r)
	return byte(0x80 + i), i >= 0
}

// CheckLegacy fails where text cannot safely go into the Legacy file that holds data. A byte that the file already has is
// safe whatever its true encoding. Another is safe only if the file looks Western: its high bytes mostly stand alone.
func CheckLegacy(data, text string) error {
	var has [256]bool
	alone := 0
	for i := range len(data) {
		has[data[i]] = true
		if data[i] >= 0x80 && i > 0 && data[i-1] >= 0x80 {
			alone -= 3
		} else if data[i] >= 0x80 {
			alone++
		}
	}
	for _, r := range text {
		if b, ok := legacyByte(r); r >= 0x80 && (!ok || !has[b] && alone <= 0) {
			return fmt.Errorf("the file is not UTF-8, and %q (%U) cannot be encoded safely in it; use ASCII, or convert the file with iconv first", r, r)
		}
	}
	return nil
}
