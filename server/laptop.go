package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/protocol"
	"termux-mcp/server/tools"
)

const (
	maxStreams     = 256
	forwardTimeout = 5 * time.Second // to connect on loopback
	lockCheckEvery = 250 * time.Millisecond
)

// serveStream serves forward and the owner's commands. They give as much power as the shell,
// so they need a token that has it. Browsers cannot send the Upgrade header, so no page reaches them.
func (h *HTTP) serveStream(w http.ResponseWriter, r *http.Request, caller tools.Caller) {
	defer h.streams.Add(-1)
	switch port, forward := strings.CutPrefix(r.URL.Path, protocol.ForwardRoute); {
	case h.streams.Add(1) > maxStreams:
		h.refuse(w, r, http.StatusServiceUnavailable, fmt.Sprintf("%d connections from laptops are open, which is the limit", maxStreams))
	case r.Method != http.MethodPost || r.Header.Get("Upgrade") != protocol.Upgrade || r.ContentLength != 0:
		writeError(w, http.StatusBadRequest, "this route is for termux-mcp on a paired laptop")
	case !caller.Client.MayUse(config.Shell, false):
		h.refuse(w, r, http.StatusForbidden, "this needs a token with the shell")
	case forward:
		h.serveForward(w, r, caller, port)
	default:
		h.serveOwner(w, r, caller)
	}
}

// upgrade turns the request's connection into a stream. Its client sends nothing before the 101, so no buffer holds any of it.
func upgrade(w http.ResponseWriter) (protocol.Stream, error) {
	c, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(c, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", protocol.Upgrade)
	return c.(protocol.Stream), nil
}

// serveForward joins the client to a port on loopback, until either hangs up, the owner locks or the token is revoked.
func (h *HTTP) serveForward(w http.ResponseWriter, r *http.Request, caller tools.Caller, port string) {
	switch number, err := strconv.ParseUint(port, 10, 16); {
	case err != nil || number == 0:
		writeError(w, http.StatusBadRequest, "the port must be a number from 1 to 65535")
		return
	case !h.settings.Toolsets.Has(config.Shell):
		h.refuse(w, r, http.StatusForbidden, "the phone needs the toolset `shell` in MCP_TOOLSETS")
		return
	}
	logAs := func(outcome string) {
		h.Tools.Audit.Add(audit.Entry{
			Time: time.Now(), Client: caller.Client.Name, Peer: caller.Peer, Tool: "forward", Detail: "port " + port, Outcome: outcome,
		})
	}
	if h.Tools.Locked() {
		logAs("refused: locked")
		writeError(w, http.StatusLocked, policy.ErrLocked.Error()+"; `termux-mcp unlock` on the phone lets you in again")
		return
	}
	target, err := dialLoopback(r.Context(), port)
	if err != nil {
		logAs("error")
		writeError(w, http.StatusBadGateway, "nothing listens on port "+port+" of the phone's loopback")
		return
	}
	defer target.Close()
	logAs("ok")
	client, err := upgrade(w)
	if err != nil {
		return
	}
	open, ended := context.WithCancel(r.Context())
	defer ended()
	go func() {
		for open.Err() == nil && !h.Tools.Locked() {
			time.Sleep(lockCheckEvery)
		}
		connOf(r).tcp.Close()
		target.Close()
	}()
	protocol.Join(client, target)
}

// dialLoopback tries both of its addresses, since a server that is told "localhost" takes only one.
func dialLoopback(ctx context.Context, port string) (*net.TCPConn, error) {
	var failures error
	for _, host := range []string{"127.0.0.1", "::1"} {
		c, err := (&net.Dialer{Timeout: forwardTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(host, port))
		if err == nil {
			return c.(*net.TCPConn), nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

// serveOwner works while locked too, since whoever has locked wants to see what happened.
func (h *HTTP) serveOwner(w http.ResponseWriter, r *http.Request, caller tools.Caller) {
	client, err := upgrade(w)
	if err != nil {
		return
	}
	defer client.Close()
	connected, hungUp := context.WithCancel(r.Context())
	defer hungUp()
	go func() {
		_, _ = io.Copy(io.Discard, client)
		hungUp()
	}()
	columns, _ := strconv.ParseUint(r.URL.Query().Get("columns"), 10, 16) // absent off a terminal
	out := json.NewEncoder(client)
	h.Owner(connected, protocol.OwnerCommand{
		Args: r.URL.Query()["arg"], Columns: int(columns), Client: caller.Client.Name, Peer: caller.Peer,
		Print: func(o protocol.OwnerOutput) error { return out.Encode(o) },
	})
}
