// Package escape reads the control sequences in a program's output, and turns that output
// into the text that a person would have seen.
package escape

import (
	"bytes"
	"unicode/utf8"

	"termux-mcp/internal/base/chars"
)

// ESC starts every sequence.
const ESC = 0x1b

// MaxLen is the longest sequence. Anything longer is taken for text after a stray ESC.
const MaxLen = 4096

// Len measures the sequence that starts data, whose first byte is ESC.
// It is not complete if more bytes could continue it.
func Len(data []byte) (n int, complete bool) {
	if len(data) < 2 {
		return len(data), false
	}
	switch data[1] {
	case '[':
		return untilFinal(data, 2, 0x3f)
	case ']', 'P', 'X', '^', '_':
		for i := 2; i < len(data); i++ {
			switch {
			case data[i] == '\a':
				return i + 1, true
			case data[i] == '\\' && data[i-1] == ESC:
				return i + 1, true
			case data[i] == '\n' || i >= MaxLen:
				return 2, true // never ended, so it must not swallow the text after it
			}
		}
		return 2, false
	}
	return untilFinal(data, 1, 0x2f)
}

// untilFinal skips parameter bytes, which go up to last, and the final byte.
func untilFinal(data []byte, i int, last byte) (int, bool) {
	for ; i < len(data); i++ {
		switch c := data[i]; {
		case i >= MaxLen || c < ' ' || c > '~':
			return i, true
		case c > last:
			return i + 1, true
		}
	}
	return i, false
}

// Whole is the length of data without a character or a sequence that is cut off at its end.
func Whole(data []byte) int {
	from := max(0, len(data)-MaxLen)
	if i := bytes.LastIndexByte(data[from:], ESC); i >= 0 {
		if _, complete := Len(data[from+i:]); !complete {
			return from + i
		}
	}
	return chars.Whole(data)
}

// Clean removes escape sequences, applies backspaces and keeps only the last redraw of each
// line. CRLF stays, unless the output came from a terminal, which adds the CR itself.
func Clean(data []byte, terminal bool) []byte {
	if bytes.IndexByte(data, ESC) < 0 && bytes.IndexByte(data, '\r') < 0 && bytes.IndexByte(data, '\b') < 0 && !terminal {
		return data
	}
	out := make([]byte, 0, len(data))
	line := 0         // where the current line starts in out
	returned := false // the cursor is back at that start, so the next text redraws the line
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == ESC:
			n, _ := Len(data[i:])
			if seq := string(data[i+1 : i+n]); seq == "[G" || seq == "[0G" || seq == "[1G" {
				returned = true
			}
			i += n - 1
		case c == '\r':
			returned = true
		case c == '\n':
			if !terminal && i > 0 && data[i-1] == '\r' {
				out = append(out, '\r')
			}
			out = append(out, c)
			line, returned = len(out), false
		case c == '\b':
			if !returned {
				_, size := utf8.DecodeLastRune(out[line:])
				out = out[:len(out)-size]
			}
		case terminal && c < ' ' && c != '\t':
			// A bell or a shift shows nothing.
		default:
			if returned {
				out, returned = out[:line], false
			}
			out = append(out, c)
		}
	}
	return out
}
