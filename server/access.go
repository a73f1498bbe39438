package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/server/tools"
)

// handler serves a request whose caller is known.
type handler func(w http.ResponseWriter, r *http.Request, caller tools.Caller)

// authorized identifies the caller before the body is read, and lets serve run for as long as the token is valid.
// inPath is the token from the URL, if any.
func (h *HTTP) authorized(w http.ResponseWriter, r *http.Request, inPath string, serve handler) {
	caller := tools.Caller{Peer: peerOf(r)}
	ok := h.checkOrigin(w, r)
	var tokenWorks func() bool
	if ok && h.Token == nil {
		ok = h.checkHost(w, r)
	} else if ok {
		caller.Client, tokenWorks = h.checkToken(w, r, inPath)
		ok = tokenWorks != nil
	}
	if !ok {
		return
	}
	connOf(r).markAuthenticated()
	w.Header().Del("Connection")
	if tokenWorks == nil {
		serve(w, r, caller)
		return
	}
	h.untilRevoked(w, r, caller, tokenWorks, serve)
}

// checkHost is for a daemon without a token, where only the Host header gives away DNS rebinding.
func (h *HTTP) checkHost(w http.ResponseWriter, r *http.Request) bool {
	name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" || slices.Contains(h.settings.AllowedHosts, name) {
		return true
	}
	h.refuse(w, r, http.StatusForbidden,
		fmt.Sprintf("without a token the Host must be an IP address or localhost; add %.100q to MCP_ALLOWED_HOSTS", name))
	return false
}

func (h *HTTP) checkOrigin(w http.ResponseWriter, r *http.Request) bool {
	given := r.Header.Get("Origin")
	if given == "" {
		return true
	}
	origin, host := config.ParseOrigin(given)
	if !slices.Contains(h.settings.AllowedOrigins, origin) {
		scheme, _, _ := strings.Cut(origin, "://")
		if _, own := config.ParseOrigin(scheme + "://" + r.Host); host != "" && host == own {
			return true
		}
		h.refuse(w, r, http.StatusForbidden, fmt.Sprintf("the Origin %.100q is not allowed; add it to MCP_ALLOWED_ORIGINS", given))
		return false
	}
	header := w.Header()
	header.Set("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", given)
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Content-Range")
	if r.Method != http.MethodOptions {
		return true
	}
	// A browser's preflight never carries the token.
	header.Set("Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Allow-Private-Network", "true")
	header.Set("Access-Control-Max-Age", "600")
	ignoreBody(w, r)
	w.WriteHeader(http.StatusNoContent)
	return false
}

// checkToken finds the client, and returns a function that checks its token again. That is nil if it has refused the request.
func (h *HTTP) checkToken(w http.ResponseWriter, r *http.Request, inPath string) (_ policy.Client, tokenWorks func() bool) {
	var bearer string
	if scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		bearer = strings.TrimSpace(value)
	}
	key := r.Header.Get("X-API-Key")
	isOwnerToken := func(token string) bool {
		return equalSecrets(bearer, token) || equalSecrets(key, token) || pathIsToken(inPath, token)
	}
	token, err := h.Token()
	if err != nil {
		h.refuse(w, r, http.StatusServiceUnavailable, "the daemon cannot read its token; run `termux-mcp token` on the device to see why")
		return policy.Client{}, nil
	}
	if isOwnerToken(token) {
		return policy.Client{}, func() bool {
			token, err := h.Token()
			return err != nil || isOwnerToken(token) // A failed read, as for lack of descriptors, does not mean that it was rotated.
		}
	}
	for _, given := range []string{bearer, key, strings.TrimSuffix(inPath, "/")} {
		if given == "" || h.Identify == nil {
			continue
		}
		if client, known := h.Identify(given); known {
			return client, func() bool {
				_, known := h.Identify(given)
				return known
			}
		}
	}
	problem := "the token is wrong, or no longer valid"
	if bearer+key+inPath == "" {
		problem = "a token is needed"
	}
	h.refuse(w, r, http.StatusUnauthorized, problem+". Run `termux-mcp token` on the device to get it (or see MCP_AUTH_TOKEN), "+
		"and send it as `Authorization: Bearer TOKEN` or `X-API-Key: TOKEN`, or use the URL /mcp/TOKEN")
	return policy.Client{}, nil
}

// equalSecrets compares hashes, so that the time taken tells nothing, not even the length.
func equalSecrets(given, token string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// pathIsToken reports whether the rest of a path after /mcp/ is the token, with or without a final slash.
func pathIsToken(rest, token string) bool {
	return equalSecrets(rest, token) || equalSecrets(rest, token+"/")
}

// mayBeToken tells /mcp/TOKEN from deeper paths, such as a client's probes for OAuth.
// A token of the user's own may hold a slash.
func (h *HTTP) mayBeToken(rest string) bool {
	own := string(h.settings.AuthToken)
	return !strings.Contains(strings.TrimSuffix(rest, "/"), "/") || own != "" && pathIsToken(rest, own)
}

// refuse answers and logs. The log gets no URL, since one may hold a token or a near miss.
func (h *HTTP) refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	why, _, _ := strings.Cut(message, ". ")
	why, _, _ = strings.Cut(why, "; ")
	outcome := fmt.Sprint("refused ", status)
	h.Tools.Audit.Refused(audit.Entry{Time: time.Now(), Peer: peerOf(r), Tool: "request", Detail: why, Outcome: outcome})
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer") // with parameters, it would send clients off to look for OAuth
	}
	ignoreBody(w, r)
	writeError(w, status, message)
}

func peerAddr(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	return peer.Addr().Unmap()
}

func peerOf(r *http.Request) string { return peerAddr(r).String() }

func fromLoopback(r *http.Request) bool { return peerAddr(r).IsLoopback() }
