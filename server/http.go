// Package server is the ways in: HTTP and HTTPS on one port, with their checks, and stdio.
package server

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	mcpserver "github.com/mark3labs/mcp-go/server"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/server/tools"
)

const (
	headerTimeout  = 10 * time.Second // also for the first byte and the TLS handshake
	stallTimeout   = time.Minute      // for a body or a reply that makes no progress
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10
)

// Options configure the HTTP server. The settings are those of Tools.
type Options struct {
	Tools       *tools.Box
	Version     string
	Token       func() (string, error)                   // asked at each request, so a rotation counts at once; nil for none
	Identify    func(token string) (policy.Client, bool) // finds the client of a named token; nil where there are none
	Certificate func() (tls.Certificate, error)
}

// HTTP is the daemon's HTTP side.
type HTTP struct {
	Options
	settings config.Settings
	mcp      *mcpserver.StreamableHTTPServer
	server   *http.Server
	memory   trimmer

	cancellations cancellations
}

// NewHTTP makes a server that is not yet serving.
func NewHTTP(opts Options) *HTTP {
	h := &HTTP{Options: opts, settings: opts.Tools.Settings}
	h.mcp = newStreamable(opts.Tools.Server(opts.Version))
	// There is no overall timeout: a call may wait, and a transfer may take an hour.
	h.server = &http.Server{
		Handler:                      http.HandlerFunc(h.route),
		ReadHeaderTimeout:            headerTimeout,
		IdleTimeout:                  idleTimeout,
		MaxHeaderBytes:               maxHeaderBytes,
		ConnContext:                  withConn,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     log.New(serverLog(opts.Tools.Warn), "", 0),
	}
	return h
}

// serverLog passes on net/http's complaints, except those that any stranger can cause at will.
type serverLog func(error)

func (warn serverLog) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); !strings.Contains(text, "TLS handshake error") {
		warn(errors.New(text))
	}
	return len(line), nil
}

// Serve answers on l until Shutdown.
func (h *HTTP) Serve(l net.Listener) error {
	err := h.server.Serve(newListener(l, h.Certificate))
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Shutdown lets the replies under way go out until ctx ends, then closes all connections.
func (h *HTTP) Shutdown(ctx context.Context) {
	if h.server.Shutdown(ctx) != nil {
		h.server.Close()
	}
	_ = h.mcp.Shutdown(ctx) // it has no server of its own, only a sweeper to stop
}

// route matches paths exactly and never redirects: clients drop the body or the token when they follow one.
func (h *HTTP) route(w http.ResponseWriter, r *http.Request) {
	defer h.memory.later()
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	path := r.URL.Path
	switch rest, underMCP := strings.CutPrefix(path, "/mcp/"); {
	case bool(h.settings.TLSOnly) && r.TLS == nil && !fromLoopback(r):
		h.refuse(w, r, http.StatusForbidden, "plain HTTP is off (MCP_TLS_ONLY); use https:// on the same port")
	case path == "/healthz" && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		ignoreBody(w, r)
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, "ok")
	case path == "/mcp" || underMCP && h.mayBeToken(rest):
		if h.admit(w, r, rest) {
			h.serveMCP(w, r)
		}
	case strings.HasPrefix(path, filesRoute+"/") && h.settings.Toolsets.Has(config.Files):
		if h.admit(w, r, "") {
			h.serveFile(w, r)
		}
	default:
		ignoreBody(w, r)
		writeError(w, http.StatusNotFound, "no such route; the MCP endpoint is /mcp")
	}
}

// ignoreBody keeps net/http from waiting for a body that a stranger may dribble.
func ignoreBody(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		w.Header().Set("Connection", "close")
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second)) // HTTP/1 supports it
	}
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, struct {
		Error string `json:"error"`
	}{message})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // the client has gone
}

// patientBody reads a request body for as long as it keeps coming.
type patientBody struct {
	body    io.Reader
	control *http.ResponseController
}

func bodyOf(w http.ResponseWriter, r *http.Request) io.Reader {
	return patientBody{r.Body, http.NewResponseController(w)}
}

func (b patientBody) Read(p []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(stallTimeout)) // HTTP/1 supports it
	n, err := b.body.Read(p)
	if errors.Is(err, io.EOF) {
		// Left in place, the deadline would look like a dropped connection to a long call.
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}
