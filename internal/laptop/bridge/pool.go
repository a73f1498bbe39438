package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/protocol"
)

const (
	maxIdle = 4
	// maxIdleTime is short of the two minutes after which the daemon closes a connection.
	maxIdleTime = 100 * time.Second
	// confirmWithin is how long the daemon gets to confirm a message on a reused connection, before a fresh one checks on it.
	confirmWithin = time.Second
	// maxReuseBytes is the largest message for a reused connection. The daemon confirms a larger one only once it has memory for it.
	maxReuseBytes = 128 << 10
)

// pool keeps connections between messages, which saves two round trips of three. An idle connection may have
// died unnoticed, so each comes with a ticket; protocol.TicketHeader says how that keeps a call from running twice.
// A daemon that gives no tickets gets a fresh connection for each message.
type pool struct {
	mu   sync.Mutex
	idle []idleConn // the latest last
}

type idleConn struct {
	conn   *link.Conn
	ticket string
	since  time.Time // by the wall clock, which also runs while the laptop sleeps
}

// take returns a connection that was made with l's token, if one is idle.
func (p *pool) take(l *link.Link) (idleConn, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		idle := p.idle[len(p.idle)-1]
		p.idle = p.idle[:len(p.idle)-1]
		if idle.conn.Usable() && idle.conn.Token() == l.Token && time.Since(idle.since).Abs() < maxIdleTime {
			return idle, true
		}
		idle.conn.Close()
	}
	return idleConn{}, false
}

// put takes back a connection whose response has been read to its end.
func (p *pool) put(conn *link.Conn, response *http.Response) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ticket := response.Header.Get(protocol.TicketHeader)
	if ticket == "" || len(p.idle) == maxIdle {
		conn.Close()
		return
	}
	p.idle = append(p.idle, idleConn{conn, ticket, time.Now().Round(0)})
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.idle {
		idle.conn.Close()
	}
	p.idle = nil
}

// post delivers a message at most once. It makes no new connection after awaited has ended, and hangs up when
// connected ends. Its error says whether the message may have arrived.
func (p *pool) post(awaited, connected context.Context, l *link.Link, m message) (*link.Conn, *http.Response, error) {
	if len(m.Raw) <= maxReuseBytes {
		if idle, ok := p.take(l); ok {
			response, err := p.postOnIdle(connected, l, idle, m)
			if err == nil {
				return idle.conn, response, nil
			}
			idle.conn.Abort()
			if !errors.Is(err, errNotTaken) {
				return nil, nil, err
			}
			p.close() // the others have most likely died with it
		}
	}
	conn, err := l.Dial(awaited)
	if err != nil {
		return nil, nil, err
	}
	response, err := conn.Do(connected, request(l, m.header, m.Raw, protocol.NoTicket))
	if err != nil {
		conn.Abort()
		return nil, nil, inDoubt(conn, err)
	}
	return conn, response, nil
}

// errNotTaken is a message that the daemon has not taken and never will, so it may be sent again.
var errNotTaken = errors.New("not taken")

// postOnIdle sends a message on a reused connection. If the daemon does not confirm it soon, spending its ticket
// shows whether it has arrived, and makes sure that it cannot arrive later.
func (p *pool) postOnIdle(connected context.Context, l *link.Link, idle idleConn, m message) (*http.Response, error) {
	unconfirmed, confirm := context.WithCancel(connected)
	defer confirm()
	var response *http.Response
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		r := request(l, m.header, m.Raw, idle.ticket)
		r.Received = confirm
		response, err = idle.conn.Do(connected, r) //nolint:bodyclose // the caller closes it, or aborts the connection
		if err == nil {
			confirm()
		}
	}()
	select {
	case <-unconfirmed.Done():
	case <-done:
	case <-time.After(confirmWithin):
	}
	if unconfirmed.Err() == nil {
		switch spent, reachErr := spend(unconfirmed, l, idle.ticket); {
		case spent:
			return nil, errNotTaken
		case reachErr != nil && unconfirmed.Err() == nil:
			return nil, fmt.Errorf("%w at %s, which has not confirmed this call. It may have run and was not sent again; "+
				"list_sessions finds a command. Check that the device is awake and on this network", link.ErrUnreachable, idle.conn.Address)
		}
	}
	<-done
	switch {
	case err != nil:
		return nil, inDoubt(idle.conn, err)
	case response.StatusCode == protocol.StatusSpent:
		return nil, errNotTaken
	}
	return response, nil
}

// spend uses a ticket up, over a fresh connection, and reports whether it was still good.
func spend(ctx context.Context, l *link.Link, ticket string) (spent bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, notificationTimeout)
	defer cancel()
	conn, err := l.Dial(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	ping := []byte(`{"jsonrpc":"2.0","id":0,"method":"ping"}`)
	response, err := conn.Do(ctx, request(l, http.Header{}, ping, ticket))
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 1<<10) // so that the close is orderly
	return response.Header.Get(protocol.TicketHeader) != "", nil
}

func request(l *link.Link, header http.Header, body []byte, ticket string) link.Request {
	header = header.Clone()
	header.Set(protocol.TicketHeader, ticket)
	return link.Request{Method: http.MethodPost, Target: l.Endpoint, Header: header, Body: bytes.NewReader(body), Length: int64(len(body))}
}

// inDoubt is the error for a message that the daemon may or may not have taken.
func inDoubt(conn *link.Conn, cause error) error {
	return fmt.Errorf("the link to %s broke during the call (%w). "+
		"The call may have run and was not sent again; list_sessions finds a command and its result", conn.Address, cause)
}
