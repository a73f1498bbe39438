package search

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"unicode/utf8"

	"termux-mcp/internal/base/chars"
)

// maxOverlap is more than the longest literal, with what is shown around it.
const maxOverlap = 4 * maxTextBytes

// longLine searches a line that fills the buffer, as minified code has them, and leaves data at the next line.
// It goes through pieces that overlap. Package regexp cannot go on from one piece to the next, so where a piece
// does not settle the matter, the line is read a second time, as a stream.
func (s *scanner) longLine() error {
	start := s.read - int64(len(s.data))
	head := append(bytes.Clone(s.data[:2*windowBytes]), '\n')
	overlap := min(maxOverlap, len(s.buf)/2)
	fitsOverlap := s.pattern.reach+2*windowBytes <= overlap
	judged, matched := false, false
	for {
		piece, rest, ended := bytes.Cut(s.data, []byte{'\n'})
		ended = ended || s.eof
		s.filter.reset()
		hit := s.filter.next(piece, 0)
		if !judged && hit < len(piece) {
			if s.peek {
				return errCandidate
			}
			matched = !s.pattern.anchored && s.matchInPiece(piece[chars.Start(piece, max(0, hit-overlap)):], ended)
			judged = matched || s.pattern.anchored || !fitsOverlap
			if judged && !matched {
				var err error
				matched, err = s.matchAsStream(start)
				if err != nil {
					return err
				}
			}
		}
		if ended {
			s.data = rest
			break
		}
		s.data = s.data[chars.Start(s.data, len(s.data)-overlap):]
		if err := s.fill(); err != nil {
			return err
		}
	}
	if !matched {
		s.pass(head)
	}
	return s.ctx.Err()
}

// matchInPiece leaves a match that is near the end of the piece to the next one, which shows what follows it.
func (s *scanner) matchInPiece(piece []byte, ended bool) bool {
	piece = bytes.TrimSuffix(piece, []byte{'\r'})
	end, found := s.pattern.find(s.ctx, piece)
	if !found || !ended && end+windowBytes > len(piece) {
		return false
	}
	s.match(piece, end)
	return true
}

// matchAsStream judges the line that begins at start in the text.
func (s *scanner) matchAsStream(start int64) (matched bool, err error) {
	line := lineStream{ctx: s.ctx, text: &s.again}
	if err := s.again.seek(s.ctx, start); err != nil {
		return false, err
	}
	matched = s.pattern.re.MatchReader(&line)
	end := len(line.recent)
	line.keepAll = true
	for matched && len(line.recent) < end+windowBytes && !line.ended {
		_, _, _ = line.ReadRune() // an error is in line.err
	}
	if line.err != nil || !matched {
		return false, line.err
	}
	s.match(line.recent, end)
	return true, nil
}

// rereader is a second reader of a text. It only moves forward, so the text is read twice at most.
type rereader struct {
	open   func() io.Reader
	reader *bufio.Reader
	at     int64
}

func (r *rereader) seek(ctx context.Context, to int64) error {
	if r.reader == nil {
		r.reader = bufio.NewReaderSize(r.open(), 32<<10)
	}
	for r.at < to {
		n, err := r.reader.Discard(int(min(to-r.at, blockBytes)))
		r.at += int64(n)
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// lineStream gives the characters of one line, and remembers the latest to show them.
type lineStream struct {
	ctx     context.Context
	text    *rereader
	recent  []byte
	keepAll bool
	ended   bool
	err     error
}

func (l *lineStream) ReadRune() (r rune, size int, err error) {
	if l.ended {
		return 0, 0, io.EOF
	}
	next, err := l.text.reader.Peek(utf8.UTFMax)
	if err != io.EOF {
		l.err = err
	}
	if l.err == nil {
		l.err = l.ctx.Err()
	}
	l.ended = l.err != nil || len(next) == 0 || next[0] == '\n' || next[0] == '\r' && (len(next) == 1 || next[1] == '\n')
	if l.ended {
		return 0, 0, io.EOF
	}
	if len(l.recent) > 8*windowBytes && !l.keepAll {
		l.recent = append(l.recent[:0], l.recent[chars.Start(l.recent, 6*windowBytes):]...)
	}
	r, size = utf8.DecodeRune(next)
	l.recent = append(l.recent, next[:size]...)
	l.text.at += int64(size)
	_, err = l.text.reader.Discard(size)
	return r, size, err
}
