package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"termux-mcp/internal/base/rpcpipe"
	"termux-mcp/server/tools"
)

// anySession mints MCP session ids and accepts any or none. Clients never recover from the
// 404 for an id from before a restart, and without ids they would cancel each other's requests.
type anySession struct{}

func (anySession) Generate() string               { return rand.Text() }
func (anySession) Validate(string) (bool, error)  { return false, nil }
func (anySession) Terminate(string) (bool, error) { return false, nil }

func newStreamable(s *mcpserver.MCPServer) *mcpserver.StreamableHTTPServer {
	return mcpserver.NewStreamableHTTPServer(s,
		mcpserver.WithSessionIdManager(anySession{}),
		mcpserver.WithSessionIdleTTL(10*time.Minute), // each initialize keeps 10 KB
		mcpserver.WithDisableStreaming(true),
		// All that it logs is clients that have gone.
		mcpserver.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)),
	)
}

// streamWriter is the response writer that the library asks for.
type streamWriter struct{ http.ResponseWriter }

func (w streamWriter) Flush()        { _ = http.NewResponseController(w.ResponseWriter).Flush() }
func (streamWriter) CanStream() bool { return true }

func (h *HTTP) serveMCP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost && r.Method != http.MethodDelete {
		w.Header().Set("Allow", "POST, DELETE")
		writeError(w, http.StatusMethodNotAllowed, "this is an MCP endpoint (Streamable HTTP): POST a JSON-RPC message to it")
		return
	}
	caller := tools.Caller{Peer: peerOf(r), Notify: notifyStream}
	if form := r.URL.Query().Get("replies"); form != "" && caller.Replies.UnmarshalText([]byte(form)) != nil {
		writeError(w, http.StatusBadRequest, "replies must be text or json")
		return
	}
	if !fromLoopback(r) {
		caller.Delivered = connOf(r).delivered
	}
	var m rpcpipe.Message
	if r.Method == http.MethodPost {
		var ok bool
		if m, ok = h.readMessage(w, r); !ok {
			return
		}
		r.Header.Set("Content-Type", "application/json") // curl -d says that it sends a form
	}
	session := r.Header.Get(mcp.HeaderSessionID)
	if m.Method == rpcpipe.Cancelled {
		h.cancellations.cancel(callKey{session, string(m.Params.RequestID)})
		w.WriteHeader(http.StatusAccepted)
		return
	}
	// From 2026-07-28 on, closing the stream is how a client cancels.
	if !mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)) {
		cancelled, done := h.cancellations.watch(callKey{session, string(m.ID)})
		defer func() { done(r.Context().Err() != nil) }()
		caller.Cancelled = cancelled
	}
	h.mcp.Handle(streamWriter{w}, &mcpserver.HTTPRequest{
		Method: r.Method, URL: r.URL, Header: r.Header, Body: m.Raw, Context: tools.WithCaller(r.Context(), caller),
	})
}

// readMessage reads one JSON object within the limit, or answers why not.
func (h *HTTP) readMessage(w http.ResponseWriter, r *http.Request) (rpcpipe.Message, bool) {
	fail := func(status int, reply []byte) (rpcpipe.Message, bool) {
		writeJSON(w, status, json.RawMessage(reply))
		return rpcpipe.Message{}, false
	}
	limit := int64(h.settings.MaxRequest)
	var body bytes.Buffer
	if r.ContentLength <= limit {
		body.Grow(int(max(0, r.ContentLength)) + bytes.MinRead)
		if _, err := body.ReadFrom(io.LimitReader(bodyOf(w, r), limit+1)); err != nil {
			return fail(http.StatusBadRequest, rpcpipe.Error(nil, mcp.PARSE_ERROR, "the request broke off and nothing was done: "+err.Error()))
		}
	}
	if r.ContentLength > limit || int64(body.Len()) > limit {
		// Many clients read the reply only once they have sent everything.
		if r.Header.Get("Expect") == "" {
			_, _ = io.CopyN(io.Discard, bodyOf(w, r), 4*limit+(64<<20))
		}
		return fail(http.StatusRequestEntityTooLarge, rpcpipe.Error(nil, mcp.INVALID_REQUEST, rpcpipe.TooLarge(limit)))
	}
	m, refusal := rpcpipe.Parse(bytes.TrimPrefix(body.Bytes(), []byte("\ufeff")))
	if refusal != nil {
		return fail(http.StatusBadRequest, refusal)
	}
	return m, true
}

func notifyStream(ctx context.Context, n mcp.JSONRPCNotification) {
	// Progress is a courtesy, so a full queue is no failure.
	_ = mcpserver.ServerFromContext(ctx).SendNotificationToClient(ctx, n.Method, n.Params.AdditionalFields)
}
