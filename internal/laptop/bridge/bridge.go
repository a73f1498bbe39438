// Package bridge lets a client that speaks only stdio use a daemon on another device.
// It passes messages on as they are, so it works with any protocol revision.
package bridge

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/base/loopback"
	"termux-mcp/internal/base/rpcpipe"
)

const (
	maxMessageBytes = 256 << 20 // either way; the daemon has its own, lower limit
	cancelTries     = 6
	cancelEvery     = 500 * time.Millisecond
	noticeTimeout   = 15 * time.Second // for a message that gets no reply
)

// Options configure a Bridge.
type Options struct {
	URL, Pin, Token string
	Warn            func(error)
}

// Bridge is one client's link to one daemon.
type Bridge struct {
	opts Options
	url  *url.URL
	tls  *tls.Config // nil trusts the system's authorities

	mu               sync.Mutex
	session, version string
}

// New checks the options. It makes no connection.
func New(opts Options) (b *Bridge, err error) {
	// The daemon takes any session id, and needs one to pass a cancellation on.
	b = &Bridge{opts: opts, session: rand.Text()}
	if b.url, err = parseURL(opts.URL); err != nil {
		return nil, err
	}
	if opts.Pin != "" {
		b.url.Scheme = "https" // the daemon answers both on one port
		b.tls, err = pinned(opts.Pin)
	} else if b.url.Scheme == "http" && !loopback.Is(b.url.Hostname()) {
		opts.Warn(errors.New("this link is not encrypted, so others on the network can read the token; add --pin"))
	}
	return b, err
}

// Serve returns at the end of in, once the replies that are due have been written.
func (b *Bridge) Serve(in io.Reader, out io.Writer) error {
	return rpcpipe.Serve(in, out, maxMessageBytes, b.forward)
}

// forward sends one message once, whatever happens to it.
func (b *Bridge) forward(ctx context.Context, m rpcpipe.Message, send func([]byte)) {
	header, modern := b.headerFor(m)
	exchange, abort := context.WithCancel(context.Background())
	defer abort()
	var connected atomic.Bool
	exchange = httptrace.WithClientTrace(exchange, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	if m.ID == nil {
		defer time.AfterFunc(noticeTimeout, abort).Stop()
	}
	finished := make(chan error, 1)
	go func() { finished <- b.post(exchange, m, header, send) }()

	var err error
	select {
	case err = <-finished:
	case <-ctx.Done():
		// From 2026-07-28 on, closing the stream cancels. Before that it takes a notification,
		// which is repeated because it can overtake its request.
		for try := 0; try < cancelTries && !modern && connected.Load(); try++ {
			b.forward(context.Background(), cancellation(m.ID), send)
			select {
			case <-finished:
				return
			case <-time.After(cancelEvery):
			}
		}
		return
	}
	if err == nil {
		return
	}
	err = b.explain(err, connected.Load())
	if b.opts.Warn(err); m.ID != nil && m.Method != "" {
		send(failure(m, modern, err))
	}
}

func cancellation(id json.RawMessage) rpcpipe.Message {
	raw := fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{"requestId":%s}}`, rpcpipe.Cancelled, id)
	return rpcpipe.Message{Raw: raw, Method: rpcpipe.Cancelled}
}

func (b *Bridge) headerFor(m rpcpipe.Message) (header http.Header, modern bool) {
	header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if b.opts.Token != "" {
		header.Set("Authorization", "Bearer "+b.opts.Token)
	}
	var envelope struct {
		Params json.RawMessage `json:"params"`
	}
	var params struct {
		Meta *mcp.Meta `json:"_meta"`
	}
	if json.Unmarshal(m.Raw, &envelope) == nil && json.Unmarshal(envelope.Params, &params) == nil && mcp.IsModernProtocol(params.Meta.ProtocolVersion()) {
		for name, value := range mcp.StandardHeaders(params.Meta.ProtocolVersion(), mcp.MCPMethod(m.Method), envelope.Params) {
			header.Set(name, value)
		}
		header.Set(mcp.HeaderProtocolVersion, params.Meta.ProtocolVersion())
		return header, true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.Method != string(mcp.MethodInitialize) {
		header.Set(mcp.HeaderSessionID, b.session)
		if b.version != "" {
			header.Set(mcp.HeaderProtocolVersion, b.version)
		}
	}
	return header, false
}

func (b *Bridge) post(ctx context.Context, m rpcpipe.Message, header http.Header, send func([]byte)) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.url.String(), bytes.NewReader(m.Raw))
	if err != nil {
		return err
	}
	request.Header, request.GetBody = header, nil // without a way to rewind, net/http cannot retry
	transport := newTransport(b.tls)
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return relay(response, m, func(line []byte) {
		if m.Method == string(mcp.MethodInitialize) {
			b.remember(response.Header.Get(mcp.HeaderSessionID), line)
		}
		send(line)
	})
}

func (b *Bridge) remember(session string, reply []byte) {
	var initialized struct {
		Result struct {
			ProtocolVersion string `json:"protocolVersion"`
		} `json:"result"`
	}
	_ = json.Unmarshal(reply, &initialized) // an error reply names no version
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.version = initialized.Result.ProtocolVersion; session != "" {
		b.session = session
	}
}
