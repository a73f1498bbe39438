package search

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/document"
)

// openFlags keep an open from waiting, should a FIFO have replaced a file since the listing.
const openFlags = syscall.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY | syscall.O_CLOEXEC

// descriptor reads without os.File, whose poller would cost further system calls for every file
// and would wait for ever on one such as /proc/kmsg.
type descriptor int

func (fd descriptor) ReadAt(b []byte, offset int64) (total int, err error) {
	for total < len(b) {
		n, err := syscall.Pread(int(fd), b[total:], offset+int64(total))
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return total, err
		case n == 0:
			return total, io.EOF
		default:
			total += n
		}
	}
	return total, nil
}

func (fd descriptor) from(offset int) io.Reader {
	return io.NewSectionReader(fd, int64(offset), math.MaxInt64/2)
}

func (s *scanner) flags() int {
	if s.named {
		return openFlags
	}
	return openFlags | syscall.O_NOFOLLOW
}

func (s *scanner) open(path string) (fd descriptor, closeFile func() error, err error) {
	flags := s.flags()
	if s.View != nil {
		f, err := s.View.OpenFile(path, flags, 0)
		if err != nil {
			return 0, nil, err
		}
		return descriptor(f.Fd()), f.Close, nil
	}
	for {
		raw, err := syscall.Open(path, flags, 0)
		if !errors.Is(err, syscall.EINTR) {
			return descriptor(raw), func() error { return syscall.Close(raw) }, err
		}
	}
}

// file searches j.path and fills in the rest of j. After an error, j has what was found before it.
func (s *scanner) file(j *job, want quota) {
	s.progress = progress{}
	j.leftOut = LeftOut{}
	err := s.search(j, want)
	j.count, j.matches = s.count, s.matches
	if s.FilesOnly && s.count > 0 {
		j.matches = []Match{{Count: s.count}}
	}
	if len(j.matches) > 0 {
		info, statErr := s.View.Stat(j.path)
		if statErr != nil {
			j.matches, err = nil, statErr
		}
		for i := range j.matches {
			j.matches[i].describe(j.path, info)
		}
	}
	if err != nil && s.ctx.Err() == nil {
		j.skipped = 1
	}
}

func (s *scanner) search(j *job, want quota) error {
	if s.Documents != nil && document.KindByName(j.path) != "" {
		if err := s.searchDocument(j, want); !errors.Is(err, document.ErrNotDocument) {
			return err
		}
	}
	fd, closeFile, err := s.open(j.path)
	if err != nil {
		return err
	}
	defer closeFile() //nolint:errcheck // it was only read
	head, whole, err := s.head(fd)
	if err != nil {
		return err
	}
	// Deciding on an encoding can take a pass over the whole file. Most files are spared that, because
	// their bytes show that no line matches in any encoding.
	if len(s.pattern.probes) > 0 && s.hints.Given.Encoding == "" && keepsASCII(head) {
		s.progress = progress{src: fd.from(len(head)), data: head, eof: whole, prefilterOnly: true, want: quota{matches: 1}}
		if err := s.scan(); !errors.Is(err, errCandidate) {
			return err
		}
		head, whole, err = s.head(fd)
		if err != nil {
			return err
		}
	}
	var rest io.ReaderAt
	if !whole {
		rest = fd
	}
	hints := s.hints
	hints.Named = s.named
	decision, err := textenc.Decide(s.ctx, head, rest, hints)
	if err != nil {
		return err
	}
	if decision.Perhaps != "" && !decision.Given {
		j.leftOut.Perhaps, j.leftOut.PerhapsIn = one(j.path), string(decision.Perhaps)
	}
	skipped := decision.Binary && !s.All && !s.named
	if decision.Binary && s.Documents == nil && document.KindByName(j.path) != "" {
		j.leftOut.Documents = one(j.path) // even with All, which sees only its packed bytes
	} else if skipped {
		j.leftOut.Binary = one(j.path)
	}
	if skipped {
		return nil
	}

	s.progress = progress{want: want, pathLen: len(j.path)}
	if decision.Encoding == textenc.UTF8 {
		s.src, s.data, s.eof = fd.from(len(head)), head[decision.BOM:], whole
	} else {
		s.src = decision.Reader(fd.from(decision.BOM))
	}
	err = s.scan()
	if decision.Assumed && (!s.pattern.ascii || slices.ContainsFunc(s.matches, Match.beyondASCII)) {
		j.leftOut.Assumed, j.leftOut.AssumedAs = one(j.path), string(decision.Encoding)
	}
	return err
}

// searchDocument searches the text that read_file shows, so the two agree on the numbers of its lines.
func (s *scanner) searchDocument(j *job, want quota) error {
	f, err := s.View.OpenFile(j.path, s.flags(), 0)
	if err != nil {
		return err
	}
	defer f.Close()
	doc, err := s.Documents.Text(s.ctx, f)
	if errors.Is(err, document.ErrNotDocument) || s.ctx.Err() != nil && err != nil {
		return err
	}
	if err != nil {
		j.leftOut.Documents, j.leftOut.DocumentErr = one(j.path), err
		return nil
	}
	defer doc.Close()
	if doc.Stopped != nil {
		j.leftOut.Documents, j.leftOut.DocumentErr = one(j.path), doc.Stopped
	} else if doc.Scanned {
		j.leftOut.Documents, j.leftOut.DocumentErr = one(j.path), errScanned
	}
	s.progress = progress{src: io.NewSectionReader(doc, 0, doc.Size), want: want, pathLen: len(j.path)}
	return s.scan()
}

var errScanned = errors.New("no page has text, so it may be a scan, whose pages read_file shows")

// keepsASCII reports whether ASCII text would be plain ASCII bytes in a file with this head. That rules out UTF-16,
// ISO-2022-JP, photos and PDFs.
func keepsASCII(head []byte) bool {
	const escape = 0x1b
	marked := len(head) > 0 && (head[0] >= utf8.RuneSelf || head[0] == '%')
	return !marked && bytes.IndexByte(head, 0) < 0 && bytes.IndexByte(head, escape) < 0
}

// head reads the start of a file into the buffer. It is short, since most of a phone's bytes are photos.
func (s *scanner) head(fd descriptor) (head []byte, whole bool, err error) {
	n, err := fd.ReadAt(s.buf[:textenc.HeadSize], 0)
	if errors.Is(err, io.EOF) {
		return s.buf[:n], true, nil
	}
	return s.buf[:n], false, err
}

func (m Match) beyondASCII() bool {
	return !textenc.IsASCII(strings.Join(slices.Concat(m.Before, m.After), "") + m.Text)
}
