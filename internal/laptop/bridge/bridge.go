// Package bridge lets a client that speaks only stdio use a daemon on another device.
// It passes messages on as they are, so it works with any protocol revision.
package bridge

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/base/rpcpipe"
	"termux-mcp/internal/laptop/link"
)

const (
	maxMessageBytes = 256 << 20 // either way; the daemon has its own, lower limit
	cancelTries     = 6
	cancelEvery     = 500 * time.Millisecond
	noticeTimeout   = 15 * time.Second // for a message that gets no reply
	stopGrace       = 2 * time.Second
)

// WholePages is the URL parameter for pages that no client cuts. Codex and Gemini CLI drop the
// middle of a result of over about 40,000 characters.
const WholePages = "page=32K"

// Bridge is one client's link to one daemon.
type Bridge struct {
	link     func() (*link.Link, error)
	warn     func(error)
	underWay atomic.Int32

	mu               sync.Mutex
	session, version string
}

// New makes no connection. It asks for the link at each message, so the daemon may move.
func New(link func() (*link.Link, error), warn func(error)) *Bridge {
	// The daemon takes any session id, and needs one to pass a cancellation on.
	return &Bridge{link: link, warn: warn, session: rand.Text()}
}

// Serve returns at the end of in, once the replies that are due have been written, or soon
// after stop ends.
func (b *Bridge) Serve(stop context.Context, in io.Reader, out io.Writer) error {
	served := make(chan error, 1)
	go func() { served <- rpcpipe.Serve(in, out, maxMessageBytes, b.forward) }()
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

// forward sends one message once, and answers for the daemon if that fails. The client's
// cancellation ends ctx.
func (b *Bridge) forward(ctx context.Context, m rpcpipe.Message, send func([]byte)) {
	b.underWay.Add(1)
	defer b.underWay.Add(-1)
	header, modern := b.headerFor(m)
	err := b.deliver(ctx, m, header, send)
	if err == nil || ctx.Err() != nil {
		return
	}
	b.warn(err)
	if isRequest(m) {
		send(failure(m, modern, err))
	}
}

func isRequest(m rpcpipe.Message) bool { return m.ID != nil && m.Method != "" }

// deliver uses a fresh connection. A kept one may have died unnoticed, and a call written into
// it would be in doubt; a fresh one that fails proves that nothing was sent.
func (b *Bridge) deliver(ctx context.Context, m rpcpipe.Message, header http.Header, send func([]byte)) error {
	l, err := b.link()
	if err != nil {
		return err
	}
	conn, err := l.Dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if !isRequest(m) {
		defer time.AfterFunc(noticeTimeout, conn.Close).Stop()
	}
	request := link.Request{
		Method: http.MethodPost, Target: l.Endpoint, Header: header, Body: bytes.NewReader(m.Raw), Length: int64(len(m.Raw)),
	}
	finished := make(chan error, 1)
	go func() { finished <- b.exchange(conn, request, m, send) }()
	select {
	case err := <-finished:
		return err
	case <-ctx.Done():
	}
	// The notification is repeated because it can overtake its request.
	for range cancelTries {
		b.forward(context.Background(), cancellation(m.ID), send)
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

// headerFor gives the headers that HTTP needs and stdio lacks. modern is 2026-07-28 and later.
func (b *Bridge) headerFor(m rpcpipe.Message) (header http.Header, modern bool) {
	header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if m.Method == string(mcp.MethodInitialize) {
		return header, false
	}
	b.mu.Lock()
	session, version := b.session, b.version
	b.mu.Unlock()
	// The modern revisions have no sessions, and take a closed connection for a cancellation.
	// A session tells the daemon to wait for the notification, so that a cut link kills nothing.
	header.Set(mcp.HeaderSessionID, session)

	var envelope struct {
		Params json.RawMessage `json:"params"`
	}
	var params struct {
		Meta *mcp.Meta `json:"_meta"`
	}
	_ = json.Unmarshal(m.Raw, &envelope) // the daemon judges what is malformed
	_ = json.Unmarshal(envelope.Params, &params)
	modern = mcp.IsModernProtocol(params.Meta.ProtocolVersion())
	if modern {
		version = params.Meta.ProtocolVersion()
		for name, value := range mcp.StandardHeaders(version, mcp.MCPMethod(m.Method), envelope.Params) {
			header.Set(name, value)
		}
	}
	if version != "" {
		header.Set(mcp.HeaderProtocolVersion, version)
	}
	return header, modern
}

// remember keeps what the reply to initialize settles for all later messages.
func (b *Bridge) remember(session string, reply []byte) {
	var initialized struct {
		Result struct {
			ProtocolVersion string `json:"protocolVersion"`
		} `json:"result"`
	}
	_ = json.Unmarshal(reply, &initialized) // an error reply names no version
	b.mu.Lock()
	defer b.mu.Unlock()
	b.version = initialized.Result.ProtocolVersion
	if session != "" {
		b.session = session
	}
}
