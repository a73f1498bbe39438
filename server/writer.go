package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/server/tools"
)

// framing is how JSON-RPC messages are laid out in a response's body.
type framing int

const (
	asIs   framing = iota // as mcp-go writes them
	events                // each one an event of a stream
	array                 // all in one JSON array, which answers a batch
)

// replyWriter is what mcp-go writes a reply to. It adds the framings that the library lacks.
// Progress does not pass through the library but through notify, so all that Write gets of a tool's call is its reply.
type replyWriter struct {
	http.ResponseWriter
	eventsOnly bool // the client accepts nothing else
	batch      bool
	bulk       tools.Bulk
	onReply    func() // called before a reply is written

	begun   bool // the header has been written
	framing framing
	replies int
	replied bool // the latest reply was written without an error
}

func newReplyWriter(w http.ResponseWriter, r *http.Request) *replyWriter {
	accept := strings.ToLower(strings.Join(r.Header.Values("Accept"), ","))
	takesJSON := strings.Contains(accept, "application/") || strings.Contains(accept, "*/*")
	return &replyWriter{ResponseWriter: w, eventsOnly: strings.Contains(accept, "text/event-stream") && !takesJSON}
}

func (w *replyWriter) CanStream() bool { return !w.batch }

func (w *replyWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w *replyWriter) WriteHeader(status int) {
	isJSON := w.Header().Get("Content-Type") == "application/json"
	switch {
	case w.batch && status == http.StatusAccepted: // a notification, which has no part in the answer
	case w.eventsOnly && isJSON && (w.batch || status == http.StatusOK):
		w.begin(http.StatusOK, events)
	case w.batch: // each message has its own outcome
		w.begin(http.StatusOK, array)
	default:
		w.begin(status, asIs)
	}
}

func (w *replyWriter) begin(status int, f framing) {
	if w.begun {
		return
	}
	w.begun, w.framing = true, f
	if f == events {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the events back
	}
	w.ResponseWriter.WriteHeader(status)
}

// notify sends progress ahead of the reply, which turns the response into an event stream.
// Progress is optional, so a batch goes without, and a failure shows only when the reply is written.
func (w *replyWriter) notify(_ context.Context, n mcp.JSONRPCNotification) {
	if line, err := json.Marshal(n); err == nil && !w.batch {
		w.begin(http.StatusOK, events)
		_, _ = fmt.Fprintf(w.ResponseWriter, "event: message\ndata: %s\n\n", line)
		w.Flush()
	}
}

// Write relies on mcp-go to write a JSON reply as one line in one call.
func (w *replyWriter) Write(reply []byte) (int, error) {
	before, after := "", ""
	switch {
	case w.framing == events:
		before, after = "event: message\ndata: ", "\n"
	case w.framing == array && w.replies == 0:
		before = "["
	case w.framing == array:
		before = ","
	}
	if w.onReply != nil {
		w.onReply()
	}
	w.replies++
	// If these fail, so does the write between them or the next one.
	_, _ = io.WriteString(w.ResponseWriter, before)
	err := w.bulk.Expand(w.ResponseWriter, reply)
	_, _ = io.WriteString(w.ResponseWriter, after)
	w.bulk, w.replied = tools.Bulk{}, err == nil
	return len(reply), err
}

func (w *replyWriter) endBatch() {
	switch {
	case w.replies == 0:
		w.ResponseWriter.WriteHeader(http.StatusAccepted)
	case w.framing == array:
		_, _ = io.WriteString(w.ResponseWriter, "]\n") // the client has gone
	}
}
