package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"math"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"termux-mcp/internal/base/rpcpipe"
	"termux-mcp/server/tools"
)

// newStreamable keeps no sessions: clients never recover from the 404 for an id from before a restart.
// We mint ids ourselves, only to tell one client's request ids from another's.
func newStreamable(s *mcpserver.MCPServer, revisions ...string) *mcpserver.StreamableHTTPServer {
	return mcpserver.NewStreamableHTTPServer(s,
		mcpserver.WithStateLess(true),
		mcpserver.WithStreamableHTTPProtocolVersions(revisions...),
		mcpserver.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)), // all that it logs is clients that have gone
	)
}

// exchange is one POST to /mcp.
type exchange struct {
	*HTTP
	w       *replyWriter
	r       *http.Request
	caller  tools.Caller
	library *mcpserver.StreamableHTTPServer
	session string
	query   query
}

func (h *HTTP) serveMCP(w http.ResponseWriter, r *http.Request, caller tools.Caller) {
	q, err := parseQuery(r.URL)
	switch {
	case !h.tickets.admit(w, r):
		return
	case r.Method != http.MethodPost && r.Method != http.MethodDelete:
		w.Header().Set("Allow", "POST, DELETE")
		writeError(w, http.StatusMethodNotAllowed, "this is an MCP endpoint (Streamable HTTP): POST a JSON-RPC message to it")
		return
	case err != nil:
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}
	x := exchange{HTTP: h, w: newReplyWriter(w, r), r: r, caller: caller, library: h.mcp, query: q, session: r.Header.Get(mcp.HeaderSessionID)}

	x.caller.Replies, x.caller.PageBytes = q.replies, int(min(q.page, math.MaxInt32))
	x.caller.MaxWait, x.caller.NoSession = q.wait, x.session == ""
	if !q.noProgress {
		x.caller.Notify = x.w.notify
	}
	if q.legacyOnly {
		x.library = h.legacyMCP
	}
	r.Header.Del(mcp.HeaderSessionID)
	if r.Method == http.MethodDelete {
		x.toLibrary(r.Context(), rpcpipe.Message{})
		return
	}
	r.Header.Set("Content-Type", "application/json") // curl -d says that it sends a form
	body, release, ok := x.readBody(w)
	defer release()
	// A client that names no revision speaks the last one that lacked this header, which allows batches.
	switch revision := r.Header.Get(mcp.HeaderProtocolVersion); {
	case !ok:
	case rpcpipe.IsBatch(body) && (revision == "" || revision == rpcpipe.BatchRevision):
		x.answerBatch(body)
	default:
		x.answer(body)
	}
}

func (x exchange) fail(status int, reply []byte) { writeJSON(x.w, status, json.RawMessage(reply)) }

// answerBatch takes the messages in order, so that only one is at work at a time.
func (x exchange) answerBatch(body []byte) {
	messages, refusal := rpcpipe.Split(body)
	if refusal != nil {
		x.fail(http.StatusBadRequest, refusal)
		return
	}
	x.w.batch = true
	for _, message := range messages {
		if x.r.Context().Err() == nil {
			x.answer(message)
		}
	}
	x.w.endBatch()
}

func (x exchange) answer(raw []byte) {
	m, refusal := rpcpipe.Parse(raw)
	revision := x.r.Header.Get(mcp.HeaderProtocolVersion)
	unknownRevision := revision != "" && !mcp.IsValidProtocolVersion(revision)
	switch {
	case refusal != nil:
		x.fail(http.StatusBadRequest, refusal)
	case m.Method == string(mcp.MethodInitialize):
		if unknownRevision {
			x.r.Header.Del(mcp.HeaderProtocolVersion) // the body negotiates one
		}
		if !mcp.IsModernProtocol(x.r.Header.Get(mcp.HeaderProtocolVersion)) {
			x.w.Header().Set(mcp.HeaderSessionID, rand.Text())
		}
		x.toLibrary(x.r.Context(), m)
	case unknownRevision:
		reply := mcp.UnsupportedProtocolVersionError{Version: revision, Supported: mcpserver.FilterSupportedVersions(x.library)}.JSONRPCError()
		_ = json.Unmarshal(m.ID, &reply.ID) // a notification has none
		writeJSON(x.w, http.StatusBadRequest, reply)
	case m.Method == rpcpipe.Cancelled:
		if x.session != "" { // without one, the id could be another client's
			x.requests.cancels.Cancel(x.id(m.Params.RequestID), m.Params.Reason)
		}
		x.w.WriteHeader(http.StatusAccepted)
	case m.Method == string(mcp.MethodToolsCall):
		x.callTool(m, mcp.IsModernProtocol(revision) && x.session == "" && !x.query.prefersLegacy)
	case m.Method == string(mcp.MethodServerDiscover) && x.query.prefersLegacy:
		x.library = x.legacyMCP
		x.toLibrary(x.r.Context(), m)
	default:
		x.toLibrary(x.r.Context(), m)
	}
}

func (x exchange) id(id json.RawMessage) requestID {
	return requestID{x.caller.Client.Name, x.session, string(id)}
}

// callTool runs a request once, however often it is sent. From 2026-07-28 on, closing the stream is how a
// client cancels, unless it names a session, as the bridge does, and so can send a cancellation.
func (x exchange) callTool(m rpcpipe.Message, closeCancels bool) {
	conn := connOf(x.r)
	request, attempt := x.requests.begin(x.r.Context(), conn, keyOf(x.id(m.ID), m))
	x.caller.Cancelled, x.caller.Progress, x.caller.CancelsByHangingUp = request.cancelled, &request.progress, closeCancels
	x.w.replied, x.w.onReply = false, func() { x.requests.answered(attempt) }
	if x.query.cancelsConnected {
		context.AfterFunc(x.r.Context(), request.unwatch) // opencode cancels each call that has failed
	}
	x.toLibrary(attempt.ctx, m)
	// A reset or a timeout comes from the network, so it is no cancellation.
	if closeCancels && !x.w.replied && x.r.Context().Err() != nil && !conn.broken.Load() {
		request.cancel()
	}
	x.requests.end(request, attempt, x.w.replied)
}

func (x exchange) toLibrary(ctx context.Context, m rpcpipe.Message) {
	x.caller.Arguments, x.caller.Bulk = m.Params.Arguments, &x.w.bulk
	x.library.Handle(x.w, &mcpserver.HTTPRequest{
		Method: x.r.Method, URL: x.r.URL, Header: x.r.Header, Body: m.Envelope(), Context: tools.WithCaller(ctx, x.caller),
	})
}
