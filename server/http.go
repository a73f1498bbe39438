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
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/protocol"
	"termux-mcp/server/tools"
)

const (
	headerTimeout = 10 * time.Second // also for the first byte and the TLS handshake
	stallTimeout  = time.Minute      // for a body or a reply that makes no progress
	idleTimeout   = 2 * time.Minute
)

// Options configure the HTTP server. The settings are those of Tools.
type Options struct {
	Tools       *tools.Box
	Version     string
	Token       func() (string, error)                   // asked at each request, so a rotation counts at once; nil for none
	Identify    func(token string) (policy.Client, bool) // finds the client of a named token; nil where there are none
	Certificate func() (tls.Certificate, error)
	Owner       func(context.Context, protocol.OwnerCommand) // runs a laptop's status, log or lock; nil where there is no such route
}

// HTTP is the daemon's HTTP side.
type HTTP struct {
	Options
	settings  config.Settings
	mcp       *mcpserver.StreamableHTTPServer
	legacyMCP *mcpserver.StreamableHTTPServer // offers only the revisions before 2026-07-28
	server    *http.Server
	memory    trimmer
	requests  requests
	tickets   tickets
	syncs     syncs
	streams   atomic.Int32 // open on the laptop's routes
}

// NewHTTP makes a server that is not yet serving.
func NewHTTP(opts Options) *HTTP {
	h := &HTTP{Options: opts, settings: opts.Tools.Settings}
	tools := opts.Tools.Server(opts.Version)
	h.mcp, h.legacyMCP = newStreamable(tools), newStreamable(tools, mcp.LegacyProtocolVersions()...)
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

// serverLog passes on net/http's complaints.
type serverLog func(error)

func (warn serverLog) Write(line []byte) (int, error) {
	warn(errors.New(strings.TrimSpace(string(line))))
	return len(line), nil
}

// Serve answers on l until Shutdown.
func (h *HTTP) Serve(l net.Listener) error {
	h.memory.schedule() // the libraries' start-up leaves megabytes of garbage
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
	h.syncs.stop(ctx)
}

// route matches paths exactly and never redirects: clients drop the body or the token when they follow one.
func (h *HTTP) route(w http.ResponseWriter, r *http.Request) {
	defer h.memory.schedule()
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Connection", "close") // until the request has shown the token
	r.TLS = connOf(r).tls
	path := r.URL.Path
	switch rest, underMCP := strings.CutPrefix(path, "/mcp/"); {
	case bool(h.settings.TLSOnly) && r.TLS == nil && !fromLoopback(r):
		h.refuse(w, r, http.StatusForbidden, "plain HTTP is off (MCP_TLS_ONLY); use https:// on the same port")
	case path == "/healthz" && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		ignoreBody(w, r)
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, "ok")
	case path == "/mcp":
		h.authorized(w, r, "", h.serveMCP)
	case underMCP && h.mayBeToken(rest):
		h.authorized(w, r, rest, h.serveMCP)
	case strings.HasPrefix(path, filesRoute+"/") && h.settings.Toolsets.Has(config.Files):
		h.authorized(w, r, "", h.serveFile)
	case strings.HasPrefix(path, protocol.ForwardRoute) || path == protocol.OwnerRoute && h.Owner != nil:
		h.authorized(w, r, "", h.serveStream)
	case h.isPairing(r):
		h.servePairing(w, r)
	default:
		ignoreBody(w, r)
		writeError(w, http.StatusNotFound, "no such route; the MCP endpoint is /mcp")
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
