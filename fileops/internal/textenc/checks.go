package textenc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// The checks in this file never choose an encoding. They only refuse a change that would
// do harm if the assumed one were wrong, and the caller can overrule them by naming it.

// LooksWestern reports whether the bytes beyond ASCII mostly stand as in Western text: alone, or a few inside a word.
// In other scripts they come in runs.
func LooksWestern(data io.Reader) (bool, error) {
	// Quotes, dashes, signs and a few letters, which are below 0xC0 and yet stand before a letter in Western text.
	const beforeLetters = "\x80\x84\x85\x91\x92\x93\x96\x97\xa0\xa1\xa3\xa9\xab\xad\xb0\xb4\xb5\xbf\x8a\x9a\x9c\x9e"
	letter := func(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }
	r := bufio.NewReaderSize(data, blockSize)
	var before, last byte // the bytes before the run and at its end
	run, western, all := 0, 0, 0
	for {
		b, err := r.ReadByte()
		if err == nil && b >= utf8.RuneSelf {
			run, last = run+1, b
			continue
		}
		// In Shift-JIS and Big5, the second byte of a character can be ASCII from "@" on.
		halfOfAPair := b >= '@' && last < 0xc0 && strings.IndexByte(beforeLetters, last) < 0
		if run == 1 && !halfOfAPair || run > 1 && run <= 3 && !halfOfAPair && (letter(before) || letter(b)) {
			western += run
		}
		all, run, before = all+run, 0, b
		if errors.Is(err, io.EOF) {
			return 4*western >= 3*all, nil
		}
		if err != nil {
			return false, err
		}
	}
}

// CheckEdges refuses changes that may start or end inside a character. edges are offsets in the text, in ascending order.
func (f *File) CheckEdges(text string, edges iter.Seq[int]) error {
	const advice = "the change may start or end inside a character, as the file %s; pass its encoding (%s)"
	if f.Perhaps == ISO2022JP && !f.Given {
		at, shift := 0, shifts{}
		for edge := range edges {
			shift.skip([]byte(text[at:edge]))
			if strings.HasPrefix(shift.source, "\x1b$") || strings.Contains(text[max(0, edge-2):edge], escape) {
				return fmt.Errorf(advice, "seems to be Japanese", ISO2022JP)
			}
			at = edge
		}
	}
	if !f.Guessed() {
		return nil
	}
	western := sync.OnceValue(func() bool {
		western, err := LooksWestern(f.sample())
		return western && err == nil
	})
	// Each character of the text is one byte of the file.
	var suspect []int
	at, offset := 0, 0
	for edge := range edges {
		offset += utf8.RuneCountInString(text[at:edge])
		at = edge
		after, _ := utf8.DecodeRuneInString(text[edge:])
		if edge > 0 && text[edge-1] >= utf8.RuneSelf && (!unicode.IsLetter(after) || !western()) {
			suspect = append(suspect, offset)
		}
	}
	shiftJIS := func(b byte) bool { return b > 0x80 && b < 0xa0 || b >= 0xe0 }
	gbk := func(b byte) bool { return b > 0x80 } // and Big5 and EUC-KR
	if len(suspect) > 0 && (splitsAPair(f.body(), shiftJIS, suspect) || splitsAPair(f.body(), gbk, suspect)) {
		return fmt.Errorf(advice, "is not UTF-8", Likely+", windows-1252")
	}
	return nil
}

// splitsAPair reports whether data could be in an encoding with such lead bytes, and one of the offsets lies inside a pair.
func splitsAPair(data io.Reader, leads func(byte) bool, offsets []int) bool {
	r := bufio.NewReaderSize(data, blockSize)
	pairs, broken, splits, open := 0, 0, false, false
	for at := 0; ; at++ {
		b, err := r.ReadByte()
		for len(offsets) > 0 && offsets[0] < at {
			offsets = offsets[1:]
		}
		switch {
		case !open:
			open = leads(b)
		case b >= '@' || b >= '0' && b <= '9':
			pairs, open = pairs+1, false
			splits = splits || len(offsets) > 0 && offsets[0] == at
		default:
			broken, open = broken+1, false
		}
		if err != nil {
			return splits && 50*broken <= pairs
		}
	}
}
