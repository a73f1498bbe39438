package server

import (
	"bufio"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"sync"

	"termux-mcp/internal/policy"
	"termux-mcp/server/tools"
)

// untilRevoked serves a request, and ends it when its token stops working. Whatever the route, nothing is done
// with a body that ends after that, and no answer begins after it: the client gets 401 instead.
// Anything in between, such as a wait or a transfer, is cut off at the grant's next check.
func (h *HTTP) untilRevoked(w http.ResponseWriter, r *http.Request, caller tools.Caller, tokenWorks func() bool, serve handler) {
	grant, release := policy.NewGrant(tokenWorks)
	defer release()
	caller.Client.Grant = grant
	ctx, cancel := context.WithCancel(policy.WithClient(r.Context(), caller.Client))
	defer cancel()
	answer := &grantedWriter{ResponseWriter: w, grant: grant}
	defer grant.OnRevoke(func() {
		connOf(r).stopReading()
		cancel()
		if answer.begin() == nil {
			connOf(r).tcp.Close()
		}
	})()

	header := w.Header().Clone()
	granted := r.WithContext(ctx)
	granted.Body = grantedBody{r.Body, grant}
	serve(answer, granted, caller)
	if err := answer.begin(); err != nil {
		clear(w.Header())
		maps.Copy(w.Header(), header)
		w.Header().Set("Connection", "close")
		h.refuse(w, r, http.StatusUnauthorized, err.Error()+". Ask the owner for a new one")
	}
}

// grantedBody checks the grant at the body's end.
type grantedBody struct {
	io.ReadCloser
	grant *policy.Grant
}

func (b grantedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) && b.grant.Check() != nil {
		return 0, policy.ErrRevoked
	}
	return n, err
}

// grantedWriter checks the grant before the answer's first byte.
type grantedWriter struct {
	http.ResponseWriter
	grant   *policy.Grant
	once    sync.Once
	refusal error
}

// begin decides, once, whether the route may answer.
func (w *grantedWriter) begin() error {
	w.once.Do(func() { w.refusal = w.grant.Err() })
	return w.refusal
}

func (w *grantedWriter) WriteHeader(status int) {
	if w.begin() == nil {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *grantedWriter) Write(p []byte) (int, error) {
	if err := w.begin(); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(p)
}

func (w *grantedWriter) FlushError() error {
	if err := w.begin(); err != nil {
		return err
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *grantedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if err := w.begin(); err != nil {
		return nil, nil, err
	}
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

func (w *grantedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
