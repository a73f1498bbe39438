package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"

	"termux-mcp/internal/base/quote"
)

const maxRefusalBytes = 64 << 10

// Conn is one connection to the daemon, which carries one request at a time.
type Conn struct {
	Address string
	link    *Link
	scheme  string
	client  *http.ClientConn
	tcp     *net.TCPConn
}

// Request is what to ask of the daemon. The token is added to it.
type Request struct {
	Method string
	Target url.URL // the path and the query
	Header http.Header
	Body   io.Reader
	Length int64 // of Body
	// Received, if set, is called when the daemon begins to read Body, which may be long before it responds.
	Received func()
}

// Do sends a request once, whatever happens to it.
func (c *Conn) Do(ctx context.Context, r Request) (*http.Response, error) {
	r.Target.Scheme, r.Target.Host = c.scheme, c.Address
	request := &http.Request{Method: r.Method, URL: &r.Target, Header: r.Header.Clone(), ContentLength: r.Length}
	if r.Length > 0 {
		request.Body = io.NopCloser(r.Body)
	}
	if request.Header == nil {
		request.Header = http.Header{}
	}
	// Proxies expect a Host without the port that the scheme implies.
	request.Host = strings.TrimSuffix(c.Address, map[string]string{"http": ":80", "https": ":443"}[c.scheme])
	if c.link.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.link.Token)
	}
	if r.Received != nil {
		// In lower case net/http overlooks this header, and sends the body without waiting for the 100.
		request.Header["expect"] = []string{"100-continue"}
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got1xxResponse: func(int, textproto.MIMEHeader) error {
			r.Received()
			return nil
		}})
	}
	return c.client.RoundTrip(request.WithContext(ctx))
}

// Usable reports whether the connection, which may be nil, can take another request.
func (c *Conn) Usable() bool { return c != nil && c.client.Err() == nil }

// Close ends the connection, which may be nil.
func (c *Conn) Close() {
	if c != nil {
		c.client.Close()
	}
}

// Abort ends the connection and drops what is unsent, which after Close could still arrive minutes later.
func (c *Conn) Abort() {
	_ = c.tcp.SetLinger(0) // it fails only if the connection has ended
	c.tcp.Close()
	c.client.Close()
}

// Token is the one that the connection's requests carry.
func (c *Conn) Token() string { return c.link.Token }

// Refusal is an HTTP response with an error status.
type Refusal struct {
	Status int
	Reason string
}

func (r Refusal) Error() string { return fmt.Sprintf("%s (HTTP %d)", r.Reason, r.Status) }

// Refusal finds the message in an error's body: the daemon's own, a JSON-RPC error's, or a proxy's.
func (c *Conn) Refusal(status int, body io.Reader) Refusal {
	if status == http.StatusUnauthorized {
		advice := "Set MCP_AUTH_TOKEN for the bridge to what `termux-mcp token` prints on the device"
		if c.link.reached != nil {
			advice = "It may have been revoked; `termux-mcp pair` on the phone pairs this computer again"
		}
		return Refusal{status, c.Address + " refused the token. " + advice}
	}
	text, _ := io.ReadAll(io.LimitReader(body, maxRefusalBytes)) // the status says enough
	var plain struct{ Error string }
	var rpc struct{ Error struct{ Message string } }
	_ = json.Unmarshal(text, &plain) // at most one of the two forms fits
	_ = json.Unmarshal(text, &rpc)
	return Refusal{status, quote.Terminal(cmp.Or(plain.Error, rpc.Error.Message, fmt.Sprintf("%s answered %.200q", c.Address, text)))}
}

// ErrUnreachable is the cause of a Dial that failed for no reason but the network.
var ErrUnreachable = errors.New("cannot reach the device")

// explainDial gives the most telling of the failures, of which there is one for each address.
func (l *Link) explainDial(failures []error) error {
	where := strings.Join(l.Addresses, " or ")
	all := errors.Join(failures...)
	wrong, mismatch := errors.AsType[WrongCertificate](all)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](all)
	advice := "Check that it is awake and on this network, and that termux-mcp runs there"
	if l.reached != nil {
		advice += ". If its address has changed, run `termux-mcp pair NEW-ADDRESS` on this computer"
	}
	switch {
	case mismatch && l.reached != nil:
		return fmt.Errorf("%s: %w. Another device may have the phone's address: `termux-mcp pair NEW-ADDRESS` gives the new one. "+
			"If the phone's certificate was replaced, pair again", where, wrong)
	case mismatch:
		return fmt.Errorf("%s: %w. Either this is not your device or its certificate was replaced; "+
			"`termux-mcp connect claude-desktop` on the device prints the right pin", where, wrong)
	case untrusted:
		return fmt.Errorf("%s: %w. Give the bridge the --pin that `termux-mcp connect claude-desktop` prints on the device", where, all)
	}
	return fmt.Errorf("%w at %s, so nothing ran (%w). %s", ErrUnreachable, where, failures[0], advice)
}
