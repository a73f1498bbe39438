package search

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"termux-mcp/fileops/charset"
)

// windowBytes is the most that is shown of a line.
const windowBytes = 300

// decode returns a file's text without its BOM, UTF-16 turned into UTF-8. It reads ahead into sniff.
func decode(r io.Reader, sniff []byte) (text io.Reader, binary bool, err error) {
	n, err := io.ReadFull(r, sniff)
	enc, bom, isText := charset.Sniff(sniff[:n])
	text = bytes.NewReader(sniff[bom:n])
	switch {
	case err == nil:
		text = io.MultiReader(text, r)
	case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return nil, false, err
	}
	if isText && enc.Width() == 2 {
		order := unicode.LittleEndian
		if enc == charset.UTF16BE {
			order = unicode.BigEndian
		}
		text = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Reader(text)
	}
	return text, !isText, nil
}

// decodeRune reads a byte that is not UTF-8 as Windows-1252, the Latin-1 of real files.
func decodeRune(b []byte) (rune, int) {
	if r, size := utf8.DecodeRune(b); r != utf8.RuneError || size > 1 {
		return r, size
	}
	return charset.Legacy.Next(b)
}

// hasLegacyByte reports whether decodeRune may give r for a byte beyond ASCII.
func hasLegacyByte(r rune) bool {
	for b := range byte(0x80) {
		if legacy, _ := charset.Legacy.Next([]byte{0x80 + b}); legacy == r {
			return true
		}
	}
	return false
}

// charStart moves i back to the start of its character.
func charStart(b []byte, i int) int {
	for j := i; j < len(b) && j >= max(0, i-utf8.UTFMax+1); j-- {
		if utf8.RuneStart(b[j]) {
			return j
		}
	}
	return i
}

// window shows a line, or of a long one the part around at, where a match ends.
func window(line []byte, at int) string {
	start := max(0, min(at-windowBytes*2/3, len(line)-windowBytes))
	end := charStart(line, min(len(line), start+windowBytes))
	start = charStart(line, start)
	var out strings.Builder
	out.Grow(end - start + 2*len("…"))
	if start > 0 {
		out.WriteString("…")
	}
	if part := line[start:end]; utf8.Valid(part) && !slices.Contains(part, 0) {
		out.Write(part)
	} else {
		for len(part) > 0 {
			r, size := decodeRune(part)
			if r == 0 {
				r = '␀'
			}
			out.WriteRune(r)
			part = part[size:]
		}
	}
	if end < len(line) {
		out.WriteString("…")
	}
	return out.String()
}
