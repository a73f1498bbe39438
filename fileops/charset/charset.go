// Package charset tells text from binary data and converts text to and from UTF-8 without loss:
// encoding what was decoded gives the same bytes, even where they were malformed.
package charset

import (
	"bytes"
	"unicode/utf8"
)

// Encoding is the name of a file's encoding.
type Encoding string

// The encodings that are told apart. Legacy stands for any other that keeps ASCII.
const (
	UTF8    Encoding = "utf-8"
	UTF16LE Encoding = "utf-16le"
	UTF16BE Encoding = "utf-16be"
	Legacy  Encoding = "windows-1252"
)

// HeadSize is how much of a file's start Sniff looks at.
const HeadSize = 8192

// Sniff judges a file by its start. It gives the length of the byte order mark, and ok is false for binary data.
// Text that keeps ASCII comes back as UTF8, since only its other bytes can tell more: see Refine.
func Sniff(head []byte) (enc Encoding, bom int, ok bool) {
	head = head[:min(len(head), HeadSize)]
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		return UTF8, 3, bytes.IndexByte(head, 0) < 0
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return UTF16LE, 2, UTF16LE.plausible(head, 0)
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return UTF16BE, 2, UTF16BE.plausible(head, 0)
	case bytes.HasPrefix(head, []byte("%PDF-")):
		return "", 0, false
	case bytes.IndexByte(head, 0) >= 0:
		for _, enc := range []Encoding{UTF16LE, UTF16BE} {
			if len(head) >= 8 && len(head)%2 == 0 && enc.plausible(head, len(head)/4+1) {
				return enc, 0, true
			}
		}
		return "", 0, false
	}
	controls := 0
	for _, b := range head {
		if isControl(rune(b)) {
			controls++
		}
	}
	return UTF8, 0, controls < 2 || controls*25 < len(head) || controls*3 < len(head) && utf8.Valid(head)
}

// SniffNamed is Sniff for a file that was asked for by name. It also takes lines of text with one or two
// runs of NULs for text, as a log has after a power cut. A search passes over those, as grep does.
func SniffNamed(head []byte) (enc Encoding, bom int, ok bool) {
	if enc, bom, ok = Sniff(head); ok {
		return enc, bom, true
	}
	pieces := bytes.FieldsFunc(head[:min(len(head), HeadSize)], func(r rune) bool { return r == 0 })
	text := bytes.Join(pieces, nil)
	if len(pieces) > 3 || len(text) < 32 || !bytes.Contains(text, []byte("\n")) || bytes.ContainsFunc(text, isControl) {
		return "", 0, false
	}
	enc, bom, ok = Sniff(text)
	return enc, bom, ok && enc == UTF8 && Refine(text) == UTF8 && bytes.HasPrefix(head, text[:bom])
}

// plausible reports whether head is UTF-16 with no NUL, few controls and at least minASCII ASCII characters.
func (e Encoding) plausible(head []byte, minASCII int) bool {
	ascii, controls := 0, 0
	for i := 0; i+1 < len(head); i += 2 {
		switch r := e.unit(head[i:]); {
		case r == 0:
			return false
		case isControl(r):
			controls++
		case r < utf8.RuneSelf:
			ascii++
		}
	}
	return ascii >= minASCII && controls*50 <= len(head)
}

// isControl leaves out the controls that logs hold: bell, backspace, whitespace and escape.
func isControl(r rune) bool {
	return r < ' ' && (r < '\a' || r > '\r') && r != 0x1b
}

// Refine tells UTF-8, perhaps with stray bytes, from a legacy encoding, by which kind of sequence is commoner.
func Refine(data []byte) Encoding {
	if utf8.Valid(data) {
		return UTF8
	}
	balance := 0
	for len(data) > 0 {
		_, size := utf8.DecodeRune(data)
		if size > 1 {
			balance++
		} else if data[0] >= utf8.RuneSelf {
			balance--
		}
		data = data[size:]
	}
	if balance >= 0 {
		return UTF8
	}
	return Legacy
}

// Width is the size of a code unit, and so of a line feed.
func (e Encoding) Width() int {
	if e == UTF16LE || e == UTF16BE {
		return 2
	}
	return 1
}

func (e Encoding) unit(b []byte) rune {
	if e == UTF16LE {
		return rune(b[0]) | rune(b[1])<<8
	}
	return rune(b[1]) | rune(b[0])<<8
}

// CountLines counts the line feeds in b, which starts at a code unit.
func (e Encoding) CountLines(b []byte) int {
	if e.Width() == 1 {
		return bytes.Count(b, []byte{'\n'})
	}
	n := 0
	for i := 0; i+1 < len(b); i += 2 {
		if e.unit(b[i:]) == '\n' {
			n++
		}
	}
	return n
}

// AfterLines gives the offset just past the nth line feed of b, which must hold that many.
func (e Encoding) AfterLines(b []byte, n int) int {
	at := 0
	for n > 0 {
		if e.Width() == 1 {
			at += bytes.IndexByte(b[at:], '\n') + 1
			n--
			continue
		}
		if e.unit(b[at:]) == '\n' {
			n--
		}
		at += 2
	}
	return at
}
