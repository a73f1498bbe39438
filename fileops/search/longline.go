package search

import (
	"bytes"

	"termux-mcp/internal/base/chars"
)

// longLine searches a line that fills the buffer, as minified code has them, and leaves data at the next line.
// It goes through the line in pieces, each with a margin on both sides so that a match can be shown with what is around it.
func (s *scanner) longLine() error {
	if s.prefilterOnly {
		return errCandidate // a literal could lie across two pieces
	}
	head := append(bytes.Clone(s.data[:2*excerptBytes]), '\n')
	current, from := lineStart, 0
	for {
		piece, rest := cutLine(s.data)
		ended := s.eof || bytes.IndexByte(s.data[len(piece):], '\n') >= 0
		to := len(piece)
		if !ended {
			to = chars.Start(piece, to-excerptBytes)
		}
		s.probeOtherCase(piece)
		if current > 0 {
			var end int
			if current, end = s.dfa.run(current, piece[from:to], ended); current == matched {
				s.match(piece, from+end)
			}
		}
		if ended {
			s.data = rest
			break
		}
		s.data, from = s.data[to-excerptBytes:], excerptBytes
		if err := s.fill(); err != nil {
			return err
		}
	}
	if current != matched {
		s.skipLines(head)
	}
	return s.ctx.Err()
}
