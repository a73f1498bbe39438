package textenc

import (
	"bytes"
	"unicode/utf8"
)

// sniff tells text from binary data and finds UTF-16. Other text comes back as UTF8 unless an encoding was given.
func sniff(head []byte, hints Hints) Decision {
	d := Decision{Encoding: UTF8}
	marked, size := byteOrderMark(head)
	given := hints.Given
	switch {
	case size > 0 && (given.Encoding == "" || given.Encoding == marked || given.Marked && given.Width() == marked.Width()):
		d.Encoding, d.BOM = marked, size
	case given.Encoding != "":
		d.Encoding, d.Perhaps = given.Encoding, marked
	case bytes.IndexByte(head, 0) >= 0:
		d.Encoding, d.Perhaps = unmarkedUTF16(head)
	}
	d.Given = given.Encoding != ""
	switch {
	case d.Encoding.Width() == 2:
		_, ok := d.Encoding.countASCII(head)
		d.Binary = !ok
	case bytes.IndexByte(head, 0) >= 0:
		d.Binary = !hints.Named || !textWithNULs(head)
	default:
		d.Binary = d.BOM == 0 && !fewControls(head)
	}
	if d.Binary && d.Encoding.Width() == 2 {
		d.Encoding = UTF8
	}
	return d
}

func byteOrderMark(head []byte) (marked Encoding, size int) {
	switch {
	case bytes.HasPrefix(head, []byte(BOM)):
		return UTF8, len(BOM)
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return UTF16LE, 2
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return UTF16BE, 2
	}
	return "", 0
}

// unmarkedUTF16 detects UTF-16 without a byte order mark. That is certain for text that is mostly ASCII. For other scripts
// a line feed is the only sign, so the result is a guess.
func unmarkedUTF16(head []byte) (sure, perhaps Encoding) {
	if len(head)%2 != 0 {
		return UTF8, ""
	}
	for _, e := range []Encoding{UTF16LE, UTF16BE} {
		ascii, ok := e.countASCII(head)
		if ok && len(head) >= 8 && ascii > len(head)/4 {
			return e, ""
		}
		if ok && perhaps == "" && e.firstLine(head) > 0 {
			perhaps = e
		}
	}
	return UTF8, perhaps
}

// countASCII counts the ASCII characters of head as UTF-16. ok says that it has no NUL and few controls.
func (e Encoding) countASCII(head []byte) (ascii int, ok bool) {
	controls := 0
	for i := 0; i+1 < len(head); i += 2 {
		switch r := e.Unit(head[i:]); {
		case r == 0:
			return 0, false
		case isControl(r):
			controls++
		case r < utf8.RuneSelf:
			ascii++
		}
	}
	return ascii, controls*50 <= len(head)
}

func fewControls(head []byte) bool {
	if bytes.HasPrefix(head, []byte("%PDF-")) {
		return false
	}
	controls := 0
	for _, b := range head {
		if isControl(rune(b)) {
			controls++
		}
	}
	return controls < 2 || controls*25 < len(head) || controls*3 < len(head) && utf8.Valid(head)
}

// textWithNULs reports whether head is lines of UTF-8 with one or two runs of NULs.
func textWithNULs(head []byte) bool {
	pieces := bytes.FieldsFunc(head, func(r rune) bool { return r == 0 })
	text := bytes.Join(pieces, nil)
	return len(pieces) <= 3 && len(text) >= 32 && bytes.Contains(text, []byte("\n")) &&
		!bytes.ContainsFunc(text, isControl) && fewControls(text) && MostlyUTF8(text)
}

// isControl leaves out the controls that logs hold: bell, backspace, whitespace and escape.
func isControl(r rune) bool {
	return r < ' ' && (r < '\a' || r > '\r') && r != 0x1b
}
