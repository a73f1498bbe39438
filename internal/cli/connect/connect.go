// Package connect writes the configuration that each MCP client needs to reach the daemon.
package connect

import (
	"crypto/x509"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"termux-mcp/internal/config"
	"termux-mcp/internal/laptop/link"
)

// httpsPort is the port that an https:// URL leaves out.
const httpsPort = 443

// Endpoint is the daemon as a client sees it.
type Endpoint struct {
	Host    string
	Port    int
	Token   string            // empty where none is needed
	Cert    *x509.Certificate // needed for HTTPS
	HTTPS   bool
	Trusted bool // clients can verify Cert by themselves, and need no pin

	// Bridge is the path of termux-mcp on a paired laptop, whose bridge needs none of the above.
	Bridge string

	client Client // whose needs go into the URL
}

// URL is the MCP endpoint, without the token.
func (e Endpoint) URL() string { return e.urlOf("/mcp", e.client.parameters()) }

func (e Endpoint) urlOf(escapedPath string, parameters []string) string {
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(e.Host, strconv.Itoa(e.Port))}
	if e.HTTPS {
		u.Scheme, u.Host = "https", strings.TrimSuffix(u.Host, ":"+strconv.Itoa(httpsPort))
	}
	return strings.TrimSuffix(u.String()+escapedPath+"?"+strings.Join(parameters, "&"), "?")
}

// TokenURL is the endpoint for a client that sends no header. Such a client is often behind a proxy, which may cut a call.
func (e Endpoint) TokenURL() string {
	parameters := e.client.parameters()
	if !slices.Contains(parameters, survivesCuts) {
		parameters = append(parameters, survivesCuts)
	}
	escaped := strings.ReplaceAll(url.PathEscape(e.Token), "$", "%24")
	return e.urlOf(strings.TrimSuffix("/mcp/"+escaped, "/"), parameters)
}

func (e Endpoint) pinned() bool { return e.HTTPS && !e.Trusted }

// credentials returns the URL and the token that goes beside it. Clients expand $NAME, ${NAME},
// {env:NAME} or {file:PATH} in their configuration and have no escape for that, so a token that
// looks so goes in the URL, encoded.
func (e Endpoint) credentials() (address, token string) {
	if regexp.MustCompile(`\$[\w{]|\{(env|file):`).MatchString(e.Token) {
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
	if e.Bridge != "" {
		s := server{Type: "stdio", Command: e.Bridge, Args: []string{"bridge"}}
		if e.client.wait > 0 {
			s.Args = append(s.Args, "--wait", strconv.Itoa(e.client.wait))
		}
		return s
	}
	if !e.pinned() && !e.client.Bridged {
		return e.direct()
	}
	e.client.needs = []string{wholePages} // the bridge itself sees to the rest
	address, token := e.credentials()
	s := server{Type: "stdio", Command: "termux-mcp", Args: []string{"bridge", address}}
	if e.pinned() {
		s.Args = append(s.Args, "--pin", link.Pin(e.Cert.Raw))
	}
	if token != "" {
		s.Env = map[string]string{config.TokenVar: token}
	}
	return s
}
