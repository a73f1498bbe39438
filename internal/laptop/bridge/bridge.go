// Package bridge lets a client that speaks only stdio use a daemon on another device.
// It passes messages on as they are, so it works with any protocol revision.
package bridge

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/base/rpcpipe"
	"termux-mcp/internal/laptop/link"
)

const (
	maxMessageBytes     = 256 << 20 // either way; the daemon has its own, lower limit
	cancelTries         = 6
	cancelEvery         = 500 * time.Millisecond
	notificationTimeout = 15 * time.Second // for a message that gets no reply
	stopGrace           = 2 * time.Second
)

// WholePages is the URL parameter for pages that no client cuts. Codex and Gemini CLI drop the
// middle of a result of over about 40,000 characters.
const WholePages = "page=32K"

// Options configure a Bridge.
type Options struct {
	Link         func() (*link.Link, error) // asked at each message, so the daemon may move
	Cache        Cache
	Instructions string // added to the daemon's
	Warn         func(error)
}

// Bridge is one client's link to one daemon.
type Bridge struct {
	Options
	session    string                 // the daemon takes any id, and needs one to pass a cancellation on
	revision   atomic.Pointer[string] // as initialize has settled it
	pool       pool
	cacheAfter time.Duration
	underWay   atomic.Int32
}

// New makes no connection.
func New(options Options) *Bridge {
	b := &Bridge{Options: options, session: rand.Text(), cacheAfter: cacheAfter}
	b.revision.Store(new(""))
	return b
}

// Serve returns at the end of in, once the replies that are due have been written, or soon
// after stop ends.
func (b *Bridge) Serve(stop context.Context, in io.Reader, out io.Writer) error {
	defer b.pool.close()
	served := make(chan error, 1)
	go func() { served <- (&rpcpipe.Pipe{Limit: maxMessageBytes, Handle: b.handle}).Serve(in, out) }()
	select {
	case err := <-served:
		return err
	case <-stop.Done():
	}
	// On Ctrl-C a client cancels its calls and stops the bridge, in either order and without a
	// pause. The cancellations must still get out. A call that gets none goes on without us.
	deadline := time.Now().Add(stopGrace)
	for b.underWay.Load() > 0 && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

// message is one from the client, with the headers that HTTP needs and stdio lacks.
type message struct {
	rpcpipe.Message
	header http.Header
	modern bool // of revision 2026-07-28 or later
}

func (m message) isRequest() bool { return m.ID != nil && m.Method != "" }

// handle passes one message on, and answers for the daemon if that fails.
func (b *Bridge) handle(awaited context.Context, raw rpcpipe.Message, send func([]byte)) {
	b.underWay.Add(1)
	defer b.underWay.Add(-1)
	m, deliver := b.prepare(raw), b.deliver
	if m.isStartup() {
		deliver = b.deliverOrUseCache
	}
	err := deliver(awaited, m, send)
	if err == nil || awaited.Err() != nil {
		return
	}
	b.Warn(err)
	if m.isRequest() {
		send(failure(m, err))
	}
}

// deliver relays a message and its reply, until the client no longer waits for that.
func (b *Bridge) deliver(awaited context.Context, m message, send func([]byte)) error {
	connected, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	if !m.isRequest() {
		defer time.AfterFunc(notificationTimeout, hangUp).Stop()
	}
	finished := make(chan error, 1)
	go func() { finished <- b.relay(awaited, connected, m, send) }()
	select {
	case err := <-finished:
		return err
	case <-awaited.Done():
	}
	if rpcpipe.Work(awaited).Err() == nil {
		return nil // the client has timed out, and hanging up ends only the daemon's wait
	}
	// The notification is repeated because it can overtake its request.
	for range cancelTries {
		b.handle(context.Background(), cancellation(m.ID), send)
		select {
		case <-finished:
			return nil
		case <-time.After(cancelEvery):
		}
	}
	return nil
}

func cancellation(id json.RawMessage) rpcpipe.Message {
	raw := fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{"requestId":%s}}`, rpcpipe.Cancelled, id)
	return rpcpipe.Message{Raw: raw, Method: rpcpipe.Cancelled}
}

func (b *Bridge) prepare(raw rpcpipe.Message) message {
	m := message{Message: raw, header: http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}}
	if m.Method == string(mcp.MethodInitialize) {
		return m
	}
	// The modern revisions have no sessions, and take a closed connection for a cancellation.
	// A session tells the daemon to wait for the notification, so that a cut link kills nothing.
	m.header.Set(mcp.HeaderSessionID, b.session)

	var envelope struct {
		Params json.RawMessage `json:"params"`
	}
	var params struct {
		Meta *mcp.Meta `json:"_meta"`
	}
	_ = json.Unmarshal(m.Envelope(), &envelope) // the daemon judges what is malformed
	_ = json.Unmarshal(envelope.Params, &params)
	revision := params.Meta.ProtocolVersion()
	m.modern = mcp.IsModernProtocol(revision)
	if m.modern {
		for name, value := range mcp.StandardHeaders(revision, mcp.MCPMethod(m.Method), envelope.Params) {
			m.header.Set(name, value)
		}
	} else {
		revision = *b.revision.Load()
	}
	if revision != "" {
		m.header.Set(mcp.HeaderProtocolVersion, revision)
	}
	return m
}
