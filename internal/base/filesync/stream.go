package filesync

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httputil"
)

const (
	maxMessageBytes = 4 << 20
	bufferBytes     = 64 << 10
)

// A message is a line of JSON: a call of the method that Op names, or an answer. The phone begins by naming its Root;
// from then on the laptop asks and the phone answers. A file's content follows its message in HTTP's chunks, so that
// the sender can end one that it fails to read, and go on with the next.
type message struct {
	Op       string   `json:"op,omitempty"`
	Root     Name     `json:"root,omitempty"`
	Exclude  Patterns `json:"exclude,omitempty"`
	Entries  []Entry  `json:"entries,omitempty"`
	More     bool     `json:"more,omitempty"` // another page of the list follows
	ChangeID string   `json:"change_id,omitempty"`
	Error    string   `json:"error,omitempty"` // why the sync is over
}

// stream is an upgraded connection. Its errors are Broken.
type stream struct {
	io.Closer
	in     *bufio.Reader
	out    *bufio.Writer
	buffer []byte
}

func newStream(conn io.ReadWriteCloser) *stream {
	return &stream{conn, bufio.NewReaderSize(conn, bufferBytes), bufio.NewWriterSize(conn, bufferBytes), make([]byte, 4*bufferBytes)}
}

// LinkBroke makes a connection's error Broken.
func LinkBroke(err error) error {
	if err == nil || IsBroken(err) {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the other side closed the connection")
	}
	return Broken{fmt.Errorf("the link broke: %w", err)}
}

// write only buffers. The next read sends.
func (s *stream) write(m message) error { return LinkBroke(json.NewEncoder(s.out).Encode(m)) }

func (s *stream) read() (m message, err error) {
	if err := s.out.Flush(); err != nil {
		return m, LinkBroke(err)
	}
	var line []byte
	for more := true; more; {
		var piece []byte
		piece, more, err = s.in.ReadLine()
		if err != nil {
			return m, LinkBroke(err)
		}
		if line = append(line, piece...); len(line) > maxMessageBytes {
			return m, fmt.Errorf("a message is over %d bytes", maxMessageBytes)
		}
	}
	if err := json.Unmarshal(line, &m); err != nil {
		return m, LinkBroke(err) // It was cut short.
	}
	if m.Error != "" {
		return m, errors.New(m.Error)
	}
	return m, nil
}

// writeFile sends an entry and its content. The receiver notices content that ends early.
func (s *stream) writeFile(e Entry, content io.Reader) error {
	err := s.write(message{Op: "put", Entries: []Entry{e}})
	chunks := httputil.NewChunkedWriter(s.out)
	for readErr := error(nil); err == nil && readErr == nil; {
		var n int
		n, readErr = content.Read(s.buffer)
		_, err = chunks.Write(s.buffer[:n])
	}
	return LinkBroke(cmp.Or(err, chunks.Close()))
}

// readFile hands use the content that follows m, and passes over what it leaves unread.
func (s *stream) readFile(m message, use func(Entry, io.Reader) error) error {
	if len(m.Entries) != 1 {
		return errors.New("a file's message must describe one file")
	}
	e, chunks := m.Entries[0], fromLink{httputil.NewChunkedReader(s.in)}
	if err := use(e, &exactly{chunks, e.Size - e.Have.Bytes}); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, chunks)
	return err
}

// FromLink makes a reader's failures Broken, so that they are told from those of the disk that it is copied to.
func FromLink(r io.Reader) io.Reader { return fromLink{r} }

type fromLink struct{ io.Reader }

func (f fromLink) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, LinkBroke(err)
}
