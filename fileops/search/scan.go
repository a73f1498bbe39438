package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"syscall"

	"termux-mcp/fileops/charset"
)

const (
	blockBytes = 128 << 10
	// openFlags keep an open from waiting, should a FIFO have taken a file's place since the listing.
	openFlags = syscall.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY | syscall.O_CLOEXEC
)

// scanner searches one file after another through a buffer of fixed size.
type scanner struct {
	ctx     context.Context
	context int
	binary  bool // binary files are searched too
	flags   int
	dfa     *dfa
	filter  prefilter
	sniff   []byte
	buf     []byte

	// Of the current file:
	src     io.Reader
	data    []byte // the part of buf not yet dealt with
	eof     bool
	want    int
	line    int      // lines dealt with
	before  []string // the latest lines that no match has shown
	after   int      // lines that the last match still wants
	matches []Match
}

func newScanner(ctx context.Context, p *plan, named bool) *scanner {
	s := &scanner{
		ctx: ctx, context: p.Context, binary: p.All || named, flags: openFlags,
		dfa: newDFA(ctx, p.pattern.prog), filter: prefilter{probes: p.pattern.probes},
		sniff: make([]byte, charset.HeadSize), buf: make([]byte, blockBytes),
	}
	if !named {
		s.flags |= syscall.O_NOFOLLOW
	}
	return s
}

// descriptor reads without os.File, whose poller would cost further system calls for every file
// and would wait for ever on one such as /proc/kmsg.
type descriptor int

func (fd descriptor) Read(b []byte) (int, error) {
	for {
		n, err := syscall.Read(int(fd), b)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

// file returns the first want matches. With an error, they are those found before it.
func (s *scanner) file(path string, want int) ([]Match, error) {
	fd, err := syscall.Open(path, s.flags, 0)
	for errors.Is(err, syscall.EINTR) {
		fd, err = syscall.Open(path, s.flags, 0)
	}
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)
	text, binary, err := decode(descriptor(fd), s.sniff)
	if err != nil || binary && !s.binary {
		return nil, err
	}
	if err = s.scan(text, want); len(s.matches) == 0 {
		return nil, err
	}
	info, statErr := os.Stat(path)
	if statErr != nil {
		return nil, statErr
	}
	for i := range s.matches {
		s.matches[i].describe(path, info)
	}
	return s.matches, err
}

func (s *scanner) scan(text io.Reader, want int) error {
	s.src, s.want = text, want
	s.data, s.eof, s.line, s.before, s.after, s.matches = nil, false, 0, nil, 0, nil
	for len(s.matches) < want && (!s.eof || len(s.data) > 0) {
		if err := s.fill(); err != nil {
			return err
		}
		end := len(s.data)
		if !s.eof {
			end = bytes.LastIndexByte(s.data, '\n') + 1
		}
		if end > 0 || s.eof {
			s.lines(s.data[:end])
			s.data = s.data[end:]
		} else if err := s.longLine(); err != nil {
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
		if s.eof = errors.Is(err, io.EOF); err != nil && !s.eof {
			return err
		}
		n += more
	}
	s.data = s.buf[:n]
	return s.ctx.Err()
}

// lines searches a block of whole lines.
func (s *scanner) lines(b []byte) {
	s.filter.reset()
	passed := 0
	for pos := 0; pos < len(b); {
		hit := s.filter.next(b, pos)
		if hit == len(b) {
			break
		}
		start := pos + bytes.LastIndexByte(b[pos:hit], '\n') + 1
		line, rest := cutLine(b[start:])
		pos = len(b) - len(rest)
		switch st, at := s.dfa.run(lineStart, line, true); st {
		case stopped:
			return
		case matched:
			s.pass(b[passed:start])
			passed = pos
			if s.match(window(line, at)); len(s.matches) == s.want {
				return
			}
		}
	}
	if !s.eof || s.after > 0 {
		s.pass(b[passed:])
	}
}

// longLine searches a line that fills the buffer, piece by piece, and leaves data at the next line.
func (s *scanner) longLine() error {
	head := bytes.Clone(s.data[:2*windowBytes])
	st, from, found := lineStart, 0, ""
	for {
		line, rest := cutLine(s.data)
		last := s.eof || len(line) < len(s.data)-1 || s.data[len(s.data)-1] == '\n'
		// A margin on both sides of the piece keeps a match's window, and a CRLF, in the buffer.
		to := len(line)
		if !last {
			to = charStart(line, len(s.data)-2*windowBytes)
		}
		if st > 0 {
			var at int
			if st, at = s.dfa.run(st, line[from:to], last); st == matched {
				found = window(line, from+at)
			}
		}
		if last {
			s.data = rest
			break
		}
		from = 2 * windowBytes
		s.data = s.data[to-from:]
		if err := s.fill(); err != nil {
			if st == matched {
				s.match(found)
			}
			return err
		}
	}
	if st == matched {
		s.match(found)
	} else {
		s.pass(append(head, '\n'))
	}
	return nil
}

func (s *scanner) match(text string) {
	s.line++
	s.matches = append(s.matches, Match{Line: s.line, Text: text, Before: s.before})
	s.before, s.after = nil, s.context
}

// pass counts whole lines that do not match, and keeps those that are or may become context.
func (s *scanner) pass(b []byte) {
	s.line += bytes.Count(b, []byte{'\n'})
	var line []byte
	for ; s.after > 0 && len(b) > 0; s.after-- {
		line, b = cutLine(b)
		m := &s.matches[len(s.matches)-1]
		m.After = append(m.After, window(line, 0))
	}
	start := len(b)
	for n := 0; n < s.context && start > 0; n++ {
		start = bytes.LastIndexByte(b[:start-1], '\n') + 1
	}
	for b = b[start:]; len(b) > 0; {
		line, b = cutLine(b)
		s.before = append(s.before, window(line, 0))
	}
	s.before = slices.Delete(s.before, 0, max(0, len(s.before)-s.context))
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
