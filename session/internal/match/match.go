// Package match runs a regular expression so that its work ends with its call. A large pattern
// can take many seconds over one long line, and regexp by itself cannot be interrupted.
package match

import (
	"bytes"
	"context"
	"regexp"
)

// stride is how many bytes are matched between two looks at the context.
const stride = 256

// First returns where the first match in text starts, or -1. It fails if ctx ends before that is known.
func First(ctx context.Context, pattern *regexp.Regexp, text []byte) (int, error) {
	prefix, _ := pattern.LiteralPrefix()
	var at []int
	switch {
	case ctx.Err() != nil:
	case len(text) <= stride:
		at = pattern.FindIndex(text)
	case bytes.Contains(text, []byte(prefix)): // over a reader, regexp does not skip ahead to it
		at = pattern.FindReaderIndex(&reader{bytes.NewReader(text), ctx, len(text)})
	}
	if err := ctx.Err(); err != nil || at == nil {
		return -1, err
	}
	return at[0], nil
}

// reader ends early when ctx does.
type reader struct {
	text    *bytes.Reader
	ctx     context.Context
	checkAt int // the length left at which to look next
}

func (r *reader) ReadRune() (rune, int, error) {
	if left := r.text.Len(); left <= r.checkAt {
		if err := r.ctx.Err(); err != nil {
			return 0, 0, err
		}
		r.checkAt = left - stride
	}
	return r.text.ReadRune()
}
