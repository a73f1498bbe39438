// Package connect writes the configuration that each MCP client needs to reach the daemon.
package connect

import (
	"crypto/x509"
	"net"
	"net/url"
	"strconv"
	"strings"

	"termux-mcp/internal/config"
	"termux-mcp/internal/laptop/bridge"
)

// Endpoint is the daemon as a client sees it.
type Endpoint struct {
	Host    string
	Port    int
	Token   string            // empty where none is needed
	Cert    *x509.Certificate // needed for HTTPS
	HTTPS   bool
	Trusted bool // clients can verify Cert by themselves, and need no pin
}

// URL is the MCP endpoint, without the token.
func (e Endpoint) URL() string {
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(e.Host, strconv.Itoa(e.Port)), Path: "/mcp"}
	if e.HTTPS {
		u.Scheme = "https"
	}
	return u.String()
}

// TokenURL is the endpoint for a client that sends no header.
func (e Endpoint) TokenURL() string {
	if e.Token == "" {
		return e.URL()
	}
	return e.URL() + "/" + url.PathEscape(e.Token)
}

func (e Endpoint) pinned() bool { return e.HTTPS && !e.Trusted }

// credentials returns the URL and the token that goes beside it. Several clients expand ${NAME}
// in their configuration and have no escape for it, so such a token goes in the URL, encoded.
func (e Endpoint) credentials() (address, token string) {
	if strings.Contains(e.Token, "${") {
		return e.TokenURL(), ""
	}
	return e.URL(), e.Token
}

// server is one entry of a client's configuration. Each client reads some of the fields.
type server struct {
	Name    string            `json:"name,omitempty"`
	Type    string            `json:"type,omitempty"`
	URL     string            `json:"url,omitempty"`
	BaseURL string            `json:"baseUrl,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

// direct is a client's own HTTP connection.
func (e Endpoint) direct() server {
	address, token := e.credentials()
	s := server{Type: "http", URL: address}
	if token != "" {
		s.Headers = map[string]string{"Authorization": "Bearer " + token}
	}
	return s
}

// desktop goes through the bridge where the certificate is pinned, as no client takes a pin.
func (e Endpoint) desktop() server {
	if !e.pinned() {
		return e.direct()
	}
	address, token := e.credentials()
	s := server{Type: "stdio", Command: "termux-mcp", Args: []string{"bridge", address, "--pin", bridge.Pin(e.Cert.Raw)}}
	if token != "" {
		s.Env = map[string]string{config.TokenVar: token}
	}
	return s
}
