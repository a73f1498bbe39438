// Package charset tells text from binary data and converts text to and from UTF-8 without loss:
// encoding what was decoded gives the same bytes, even where they were malformed.
//
// It offers four encodings of those that package fileops reads, by the same rules.
package charset

import (
	"context"

	"termux-mcp/fileops/internal/textenc"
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
const HeadSize = textenc.HeadSize

// Sniff judges a file by its start. It gives the length of the byte order mark, and ok is false for binary data.
// Text that keeps ASCII comes back as UTF8, since only its other bytes can tell more: see Refine.
func Sniff(head []byte) (enc Encoding, bom int, ok bool) { return sniff(head, false) }

// SniffNamed is Sniff for a file that was asked for by name. It also takes lines of text with one or two
// runs of NULs for text, as a log has after a power cut. A search passes over those, as grep does.
func SniffNamed(head []byte) (enc Encoding, bom int, ok bool) { return sniff(head, true) }

func sniff(head []byte, named bool) (enc Encoding, bom int, ok bool) {
	hints := textenc.Hints{Legacy: textenc.UTF8, Named: named}
	d, _ := textenc.Decide(context.Background(), head[:min(len(head), HeadSize)], nil, hints) // only reading a file can fail
	return Encoding(d.Encoding), d.BOM, !d.Binary
}

// Refine tells UTF-8, perhaps with stray bytes, from a legacy encoding, by which kind of sequence is commoner.
func Refine(data []byte) Encoding {
	if textenc.MostlyUTF8(data) {
		return UTF8
	}
	return Legacy
}

// Width is the size of a code unit, and so of a line feed.
func (e Encoding) Width() int { return textenc.Encoding(e).Width() }

// CountLines counts the line feeds in b, which starts at a code unit.
func (e Encoding) CountLines(b []byte) int { return textenc.Encoding(e).CountLines(b) }

// AfterLines gives the offset just past the nth line feed of b, which must hold that many.
func (e Encoding) AfterLines(b []byte, n int) int { return textenc.Encoding(e).AfterLines(b, n) }
