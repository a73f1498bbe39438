package server

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"termux-mcp/server/tools"
)

// replyWriter is what mcp-go writes a reply to. It adds the two framings that the library lacks:
// an event stream for a client that accepts nothing else, and the array that answers a batch.
type replyWriter struct {
	http.ResponseWriter
	eventsOnly bool
	batch      bool
	bulk       tools.Bulk
	onReply    func() // called before a reply, as against progress, is written

	status  int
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
	if w.batch {
		if w.status != 0 || status == http.StatusAccepted {
			return
		}
		status = http.StatusOK // each message has its own outcome
	}
	w.status = status
	w.eventsOnly = w.eventsOnly && status == http.StatusOK && w.Header().Get("Content-Type") == "application/json"
	if w.eventsOnly {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	w.ResponseWriter.WriteHeader(status)
}

// Write relies on mcp-go to write a JSON reply as one line in one call, and an event likewise.
func (w *replyWriter) Write(reply []byte) (int, error) {
	before, after := "", ""
	switch {
	case w.eventsOnly:
		before, after = "event: message\ndata: ", "\n"
	case w.batch && w.replies == 0:
		before = "["
	case w.batch:
		before = ","
	}
	isReply := !bytes.Contains(reply[:min(len(reply), 48)], []byte(`"method":`))
	if isReply && w.onReply != nil {
		w.onReply()
	}
	w.replies++
	// If these fail, so does the write between them or the next one.
	_, _ = io.WriteString(w.ResponseWriter, before)
	var err error
	if isReply {
		err = w.bulk.Expand(w.ResponseWriter, reply)
		w.bulk = tools.Bulk{}
	} else {
		_, err = w.ResponseWriter.Write(reply)
	}
	_, _ = io.WriteString(w.ResponseWriter, after)
	w.replied = isReply && err == nil
	return len(reply), err
}

func (w *replyWriter) endBatch() {
	switch {
	case w.replies == 0:
		w.ResponseWriter.WriteHeader(http.StatusAccepted)
	case !w.eventsOnly:
		_, _ = io.WriteString(w.ResponseWriter, "]\n") // the client has gone
	}
}
