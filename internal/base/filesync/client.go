package filesync

import (
	"errors"
	"io"
)

// Client is the phone as a Source and a Destination. After a failure, the next call connects again.
type Client struct {
	Dial     func() (io.ReadWriteCloser, error) // makes an upgraded connection
	Root     string                             // the absolute path on the phone, once it has answered
	ChangeID string                             // of the push so far
	stream   *stream
}

// Connect dials, unless there is a connection.
func (c *Client) Connect() error {
	if c.stream != nil {
		return nil
	}
	conn, err := c.Dial()
	if err != nil {
		return err
	}
	s := newStream(conn)
	greeting, err := s.read()
	if err != nil {
		s.Close()
		return err
	}
	c.stream, c.Root = s, string(greeting.Root)
	return nil
}

// Close implements End.
func (c *Client) Close() {
	if c.stream != nil {
		c.stream.Close()
	}
	c.stream = nil
}

// use gives up the connection if talk fails, as it may be in the middle of a message.
func (c *Client) use(talk func(*stream) error) error {
	err := c.Connect()
	if err == nil {
		err = talk(c.stream)
	}
	if err != nil {
		c.Close()
	}
	return err
}

// ask sends a request, and reads answers for as long as each asks for more.
func (c *Client) ask(request message, each func(message) (more bool, err error)) error {
	return c.use(func(s *stream) error {
		err := s.write(request)
		for more := true; more && err == nil; {
			var answer message
			if answer, err = s.read(); err == nil {
				more, err = each(answer)
			}
		}
		return err
	})
}

func (c *Client) call(op string, entries []Entry) (answer message, err error) {
	err = c.ask(message{Op: op, Entries: entries}, func(m message) (bool, error) {
		answer, c.ChangeID = m, m.ChangeID
		return false, nil
	})
	return answer, err
}

// List implements Source.
func (c *Client) List(exclude Patterns, visit func(Entry) error) error {
	return c.ask(message{Op: "list", Exclude: exclude}, func(page message) (bool, error) {
		for _, e := range page.Entries {
			if err := visit(e); err != nil {
				return false, err
			}
		}
		return page.More, nil
	})
}

// Send implements Source.
func (c *Client) Send(wanted []Entry, deliver func(Entry, io.Reader) error) error {
	if len(wanted) == 0 {
		return nil
	}
	return c.ask(message{Op: "send", Entries: wanted}, func(m message) (bool, error) {
		err := c.stream.readFile(m, func(e Entry, content io.Reader) error {
			e.Name, e.Kind = wanted[0].Name, File // The phone must not choose which file the laptop writes.
			return deliver(e, content)
		})
		wanted = wanted[1:]
		return len(wanted) > 0, err
	})
}

// Look implements Destination.
func (c *Client) Look(entries []Entry) ([]Entry, error) {
	answer, err := c.call("look", entries)
	if err == nil && len(answer.Entries) != len(entries) {
		err = errors.New("the phone's answer does not fit the question")
	}
	return answer.Entries, err
}

// Put implements Destination. It waits for no answer.
func (c *Client) Put(e Entry, content io.Reader) error {
	return c.use(func(s *stream) error { return s.writeFile(e, content) })
}

// Flush implements Destination.
func (c *Client) Flush() ([]Entry, error) {
	answer, err := c.call("flush", nil)
	return answer.Entries, err
}

// Finish implements End.
func (c *Client) Finish() (changeID string, err error) {
	_, err = c.call("finish", nil)
	return c.ChangeID, err
}
