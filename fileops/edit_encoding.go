package fileops

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"termux-mcp/fileops/match"
	"termux-mcp/internal/base/chars"
)

// changedSpans yields the plan's spans as offsets in b.content, each trimmed to the bytes that it changes.
func (b *buffer) changedSpans(plan *match.Plan) iter.Seq[match.Span] {
	return func(yield func(match.Span) bool) {
		for span := range plan.Spans() {
			span.Start, span.End = span.Start+b.bomSize, span.End+b.bomSize
			span = trimUnchanged(b.content, span)
			if (span.Start < span.End || span.New != "") && !yield(span) {
				return
			}
		}
	}
}

func trimUnchanged(text string, span match.Span) match.Span {
	old, added := text[span.Start:span.End], span.New
	head := 0
	for head < min(len(old), len(added)) && old[head] == added[head] {
		head++
	}
	head = min(chars.Start(old, head), chars.Start(added, head))
	old, added = old[head:], added[head:]
	tail := 0
	for tail < min(len(old), len(added)) && old[len(old)-1-tail] == added[len(added)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(old[len(old)-tail]) {
		tail--
	}
	return match.Span{Start: span.Start + head, End: span.End - tail, New: added[:len(added)-tail]}
}

// checkEncoding refuses a plan that could damage a file whose encoding is not certain, or remarks on it.
func (b *buffer) checkEncoding(plan *match.Plan) (remark string, err error) {
	if b.file.Certain() {
		return "", nil
	}
	edges := func(yield func(int) bool) {
		for span := range b.changedSpans(plan) {
			if !yield(span.Start) || !yield(span.End) {
				return
			}
		}
	}
	if err := b.file.CheckEdges(b.content, edges); err != nil {
		return "", err
	}
	for span := range b.changedSpans(plan) {
		// Characters that only stay where they were are safe in any encoding.
		if added := beyondASCII(span.New); added != "" && added != beyondASCII(b.content[span.Start:span.End]) {
			return b.file.CheckNewText(added)
		}
	}
	return "", nil
}

func beyondASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return -1
		}
		return r
	}, text)
}

// splice makes the new bytes of a file that is not UTF-8.
func (b *buffer) splice(plan *match.Plan) (data string, changed bool, err error) {
	growth := 0
	for span := range b.changedSpans(plan) {
		growth += len(span.New) * b.file.Encoding.Width()
	}
	out := b.file.NewSplicer(int(b.size) + min(growth, maxEditedBytes))
	var text, encoded string // A replace-all brings the same text again and again.
	for span := range b.changedSpans(plan) {
		if span.New != text {
			text = span.New
			encoded, err = b.file.Encoding.Encode(text)
		}
		if err != nil {
			return "", false, fmt.Errorf("the new text is refused: %w", err)
		}
		if err := out.Replace(span.Start, span.End, encoded); err != nil {
			return "", false, err
		}
		changed = true
	}
	data, err = out.Finish()
	return data, changed, err
}

func checksum(text string) (sum [sha256.Size]byte) {
	hash := sha256.New()
	var block [32 << 10]byte // Converting all of text at once would copy it.
	for text != "" {
		n := copy(block[:], text)
		hash.Write(block[:n])
		text = text[n:]
	}
	hash.Sum(sum[:0])
	return sum
}
