package textenc

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"

	"golang.org/x/text/transform"
)

// longestSequence is more than the bytes of any character with an escape sequence before it.
const longestSequence = 16

var errSplit = errors.New("the change would split a character; put the whole character into the old text")

// A cursor walks through a file's bytes and their text side by side, in the memory of one block.
type cursor struct {
	ctx     context.Context
	data    *bufio.Reader
	decoder transform.Transformer
	text    []byte
}

func newCursor(ctx context.Context, e Encoding, data io.Reader) *cursor {
	return &cursor{ctx, bufio.NewReaderSize(data, blockSize), e.NewDecoder(), make([]byte, blockSize)}
}

// step decodes whole characters, up to most bytes of text. What it returns is valid until the next step.
func (c *cursor) step(most int) (data, text []byte, err error) {
	data, err = c.data.Peek(max(c.data.Buffered(), longestSequence))
	atEnd := errors.Is(err, io.EOF)
	if len(data) == 0 || err != nil && !atEnd || c.ctx.Err() != nil {
		return nil, nil, cmp.Or(c.ctx.Err(), err)
	}
	written, read, _ := c.decoder.Transform(c.text[:min(most, len(c.text))], data, atEnd) // Its only errors are for short buffers.
	if read == 0 {
		return nil, nil, errSplit
	}
	_, err = c.data.Discard(read)
	return data[:read], c.text[:written], err
}

// each calls visit with all that is left, until it fails.
func (c *cursor) each(visit func(data, text []byte) error) error {
	for {
		data, text, err := c.step(blockSize)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(data, text)
		}
		if err != nil {
			return err
		}
	}
}

// Resume makes a decoder that goes on at an offset in data. An offset inside a character is moved back to its start.
// data must begin at the start of a line; in Unicode and single-byte encodings a few bytes before the offset will do.
func (e Encoding) Resume(ctx context.Context, data *io.SectionReader, offset int64) (decoder transform.Transformer, at int64, err error) {
	decoder = e.NewDecoder()
	block, text := make([]byte, min(blockSize, offset+longestSequence)), make([]byte, 4*min(blockSize, offset))
	for at < offset {
		n, err := data.ReadAt(block, at)
		if n == 0 || ctx.Err() != nil {
			return nil, 0, cmp.Or(ctx.Err(), err)
		}
		before := block[:min(int64(n), offset-at)]
		_, read, _ := decoder.Transform(text, before, false)
		if read == 0 { // What stands before the offset is the start of a character, or is not valid.
			_, read = e.Next(block[:n])
			if read > len(before) || e == ISO2022JP {
				break
			}
		}
		at += int64(read)
	}
	return decoder, at, nil
}
