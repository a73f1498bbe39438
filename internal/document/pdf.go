package document

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"termux-mcp/internal/base/units"
)

// pdfText keeps the layout, since the columns of a statement or an invoice mean nothing without it.
func (r *Reader) pdfText(ctx context.Context, f *os.File, out *output) {
	var firstBlank, withText int
	out.fail(r.run(ctx, pdfToText, []string{"-layout", "-enc", "UTF-8", inputPath, "-"}, f, "/", func(stdout io.Reader) error {
		pages := bufio.NewScanner(stdout)
		pages.Buffer(nil, maxTextBytes)
		pages.Split(splitPages)
		for number := 1; out.err == nil && pages.Scan(); number++ {
			text := plainLetters(pages.Text())
			if strings.TrimSpace(text) == "" {
				out.heading("page %d has no text", number)
				firstBlank = cmp.Or(firstBlank, number)
				continue
			}
			out.heading("page %d", number)
			withText++
			for line := range strings.Lines(text) {
				out.write(strings.TrimRight(line, " \n"))
				out.endLine()
			}
		}
		if errors.Is(pages.Err(), bufio.ErrTooLong) {
			return limit("%s of text on one page", units.Size(maxTextBytes))
		}
		return cmp.Or(out.err, pages.Err())
	}))
	out.scanned = withText == 0
	if firstBlank > 0 {
		out.remarks = append(out.remarks, fmt.Sprintf("a page without text may be a scan, which read_file with page=%d shows as an image", firstBlank))
	}
}

// splitPages ends a page at each form feed.
func splitPages(data []byte, atEOF bool) (advance int, page []byte, err error) {
	if end := bytes.IndexByte(data, '\f'); end >= 0 {
		return end + 1, data[:end], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// glyphForms are what a PDF's fonts give in place of letters: Chinese radicals, ligatures, and the joined shapes of Arabic.
var glyphForms = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x2f00, Hi: 0x2fdf, Stride: 1}, {Lo: 0xfb00, Hi: 0xfdff, Stride: 1}, {Lo: 0xfe70, Hi: 0xfefc, Stride: 1},
}}

// plainLetters gives text as someone would type it into a search.
func plainLetters(text string) string {
	var plain strings.Builder
	for _, r := range text {
		switch {
		case r < ' ' && r != '\n' && r != '\t', unicode.Is(unicode.Bidi_Control, r):
		case unicode.Is(glyphForms, r):
			plain.WriteString(norm.NFKC.String(string(r)))
		default:
			plain.WriteRune(r)
		}
	}
	return plain.String()
}
