package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"termux-mcp/internal/base/chars"
)

const (
	blockBytes = 128 << 10
	// excerptBytes is the most that is shown of a line.
	excerptBytes = 300
)

// errCandidate ends a prefilterOnly scan at the first line that may match.
var errCandidate = errors.New("a line may match")

// A quota says which of one file's matches are wanted.
type quota struct {
	skip    int // matching lines that are only counted
	matches int // how many are kept after those
	bytes   int // the scan ends once the kept matches take more than this
}

// scanner searches one text after another through a buffer of fixed size.
type scanner struct {
	*compiledQuery
	ctx    context.Context
	named  bool // the file was asked for by name, so it may be binary or a link
	filter prefilter
	dfa    *dfa
	buf    []byte
	progress
}

// progress is the state of one pass over a text.
type progress struct {
	src           io.Reader
	data          []byte // the part of buf not yet dealt with
	eof           bool
	prefilterOnly bool // stop with errCandidate instead of running the automaton
	want          quota
	pathLen       int      // each match repeats the path
	line          int      // lines dealt with
	before        []string // the latest lines that no match has shown
	after         int      // lines that the last match still wants
	count         int      // matching lines
	matches       []Match
}

func newScanner(ctx context.Context, p *compiledQuery, named bool) *scanner {
	return &scanner{
		compiledQuery: p, ctx: ctx, named: named, buf: make([]byte, blockBytes),
		filter: prefilter{probes: p.pattern.probes}, dfa: newDFA(ctx, p.pattern.program),
	}
}

func (s *scanner) satisfied() bool {
	return s.count-s.want.skip >= s.want.matches || s.want.bytes < 0 && len(s.matches) > 1
}

func (s *scanner) scan() error {
	for !s.satisfied() && (!s.eof || len(s.data) > 0) {
		err := s.fill()
		if err != nil {
			return err
		}
		end := len(s.data)
		if !s.eof {
			end = bytes.LastIndexByte(s.data, '\n') + 1
		}
		if end > 0 || s.eof {
			err = s.lines(s.data[:end])
			s.data = s.data[end:]
		} else {
			err = s.longLine()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fill moves data to the front of the buffer and reads until that is full or the file ends.
func (s *scanner) fill() error {
	n := copy(s.buf, s.data)
	for n < len(s.buf) && !s.eof {
		more, err := s.src.Read(s.buf[n:])
		s.eof = errors.Is(err, io.EOF)
		if err != nil && !s.eof {
			return err
		}
		n += more
	}
	s.data = s.buf[:n]
	if s.prefilterOnly && !s.pattern.ascii && !s.validSoFar() {
		return errCandidate // Whether these bytes match depends on the encoding.
	}
	return s.ctx.Err()
}

// validSoFar reports whether data is UTF-8, allowing for a character that the next read completes.
func (s *scanner) validSoFar() bool {
	if s.eof {
		return utf8.Valid(s.data)
	}
	return utf8.Valid(s.data[:chars.Whole(s.data)])
}

// lines searches a block of whole lines.
func (s *scanner) lines(b []byte) error {
	s.probeOtherCase(b)
	s.filter.reset()
	passed := 0
	for pos := 0; pos < len(b); {
		hit := s.filter.next(b, pos)
		if hit == len(b) {
			break
		}
		if s.prefilterOnly {
			return errCandidate
		}
		start := pos + bytes.LastIndexByte(b[pos:hit], '\n') + 1
		line, rest := cutLine(b[start:])
		pos = len(b) - len(rest)
		outcome, end := s.dfa.run(lineStart, line, true)
		if outcome == stopped {
			return s.ctx.Err()
		}
		if outcome != matched {
			continue
		}
		s.skipLines(b[passed:start])
		passed = pos
		s.match(line, end)
		if s.satisfied() {
			return nil
		}
	}
	if !s.prefilterOnly && (!s.eof || s.after > 0) {
		s.skipLines(b[passed:])
	}
	return nil
}

// probeOtherCase notes whether b could match if case were ignored.
func (s *scanner) probeOtherCase(b []byte) {
	if !s.mayMatchCase.Load() && slices.ContainsFunc(s.anyCase, func(p probe) bool { return p.index(b, 0) < len(b) }) {
		s.mayMatchCase.Store(true)
	}
}

// match records a line in which a match ends at end.
func (s *scanner) match(line []byte, end int) {
	s.line++
	s.count++
	if s.count > s.want.skip {
		m := Match{Line: s.line, Text: excerpt(line, end), Before: s.before}
		s.want.bytes -= m.bytes() + s.pathLen
		s.matches, s.after = append(s.matches, m), s.Context
	}
	s.before = nil
}

// skipLines counts whole lines that do not match, and keeps those that are or may become context.
func (s *scanner) skipLines(b []byte) {
	s.line += bytes.Count(b, []byte{'\n'})
	if s.count < s.want.skip {
		return
	}
	var line []byte
	for ; s.after > 0 && len(b) > 0; s.after-- {
		line, b = cutLine(b)
		m := &s.matches[len(s.matches)-1]
		text := excerpt(line, 0)
		m.After = append(m.After, text)
		s.want.bytes -= len(text) + lineOverhead
	}
	start := len(b)
	for n := 0; n < s.Context && start > 0; n++ {
		start = bytes.LastIndexByte(b[:start-1], '\n') + 1
	}
	for b = b[start:]; len(b) > 0; {
		line, b = cutLine(b)
		s.before = append(s.before, excerpt(line, 0))
	}
	s.before = slices.Delete(s.before, 0, max(0, len(s.before)-s.Context))
}

// cutLine returns the first line without its LF or CRLF.
func cutLine(b []byte) (line, rest []byte) {
	if i := bytes.IndexByte(b, '\n'); i >= 0 {
		b, rest = b[:i], b[i+1:]
	}
	if n := len(b); n > 0 && b[n-1] == '\r' {
		b = b[:n-1]
	}
	return b, rest
}

// excerpt shows a line, or of a long one the part around at, where a match ends.
func excerpt(line []byte, at int) string {
	start := max(0, min(at-excerptBytes*2/3, len(line)-excerptBytes))
	end := chars.Start(line, min(len(line), start+excerptBytes))
	start = chars.Start(line, start)
	text := string(line[start:end])
	if !utf8.ValidString(text) {
		text = string([]rune(text)) // each stray byte becomes U+FFFD
	}
	text = strings.ReplaceAll(text, "\x00", "␀")
	if start > 0 {
		text = "…" + text
	}
	if end < len(line) {
		text += "…"
	}
	return text
}
