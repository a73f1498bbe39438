package server

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/protocol"
	"termux-mcp/internal/state"
)

// isPairing picks the requests that servePairing gets. At any other time, and without TLS, which
// would show the token to the network, the route does not exist.
func (h *HTTP) isPairing(r *http.Request) bool {
	return r.URL.Path == protocol.PairRoute && r.Method == http.MethodPost && r.TLS != nil && state.Dir(h.settings.StateDir).PairingIsOpen()
}

// servePairing gives a laptop its token for the secret in the owner's code.
func (h *HTTP) servePairing(w http.ResponseWriter, r *http.Request) {
	// The sender is not authenticated yet, so it gets no more time for the body than for the header.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(headerTimeout)) // HTTP/1 supports it
	var request protocol.PairRequest
	if json.NewDecoder(io.LimitReader(r.Body, protocol.MaxPairBytes)).Decode(&request) != nil {
		h.refuse(w, r, http.StatusBadRequest, "this is no request to pair; run `termux-mcp pair ADDRESS CODE`")
		return
	}
	name, token, err := state.Dir(h.settings.StateDir).RedeemPairing(request.Secret)
	switch {
	case err == nil:
		h.Tools.Audit.Add(audit.Entry{Time: time.Now(), Peer: peerOf(r), Tool: "pair", Detail: name, Outcome: "ok"})
		writeJSON(w, http.StatusOK, protocol.PairReply{Name: name, Token: token})
	case errors.Is(err, state.ErrNoPairing):
		h.refuse(w, r, http.StatusNotFound, err.Error())
	case errors.Is(err, state.ErrWrongSecret):
		h.refuse(w, r, http.StatusForbidden, err.Error())
	case errors.Is(err, state.ErrNameTaken):
		h.refuse(w, r, http.StatusConflict, "the name was taken meanwhile; run `termux-mcp pair` on the phone again")
	default:
		h.Tools.Warn(err) // it may name paths, which an unauthenticated client should not see
		h.refuse(w, r, http.StatusServiceUnavailable, "the phone could not store the pairing; the daemon's output says why")
	}
}
