// Package link is how a laptop reaches a daemon: at which addresses, whom it trusts there,
// and what to tell the user when that fails.
package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"termux-mcp/internal/base/loopback"
)

const (
	dialTimeout = 5 * time.Second        // for the connection, and again for the handshake
	headStart   = 300 * time.Millisecond // that an address gets before the next one is tried as well
	probeEvery  = 5 * time.Second

	// defaultSilenceLimit is how long a connection may get no answer from the other side's TCP. It lets a
	// call ride out a gap in the Wi-Fi, and ends it before most clients' own minute is up.
	defaultSilenceLimit = 50 * time.Second
)

// Link is the way to one daemon.
type Link struct {
	Token     string
	Addresses []string    // each HOST:PORT, the likeliest first
	TLS       *tls.Config // nil for plain HTTP
	Endpoint  url.URL     // the path and query of the MCP endpoint

	silenceLimit time.Duration // 0 for the default

	// reached is told of the address that answered. Only the link to a paired phone has it.
	reached func(address string)
}

// ToURL makes the link to the MCP endpoint at a URL. A pin implies HTTPS.
func ToURL(address, pin, token string) (*Link, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the URL must look like https://PHONE:8088/mcp")
	}
	l := &Link{Token: token, Endpoint: url.URL{Path: u.Path, RawPath: u.RawPath, RawQuery: u.RawQuery}}
	if u.Path == "" || u.Path == "/" {
		l.Endpoint.Path = "/mcp"
	}
	port := "80"
	if u.Scheme == "https" || pin != "" {
		port, l.TLS = "443", &tls.Config{}
	}
	if pin != "" {
		l.TLS, err = pinned(pin)
	}
	l.Addresses = []string{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))}
	return l, err
}

// Exposed reports whether others on the network could read what is sent.
func (l *Link) Exposed() bool {
	host, _, _ := net.SplitHostPort(l.Addresses[0])
	return l.TLS == nil && !loopback.Is(host)
}

// Dial connects to the first address at which the daemon answers and, over TLS, proves who
// it is. Nothing has been sent when it fails.
func (l *Link) Dial(ctx context.Context) (*Conn, error) {
	type attempt struct {
		conn *Conn
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attempts := make(chan attempt)
	var failures []error
	for started := 0; len(failures) < len(l.Addresses); {
		var next <-chan time.Time
		if started < len(l.Addresses) {
			address := l.Addresses[started]
			started++
			next = time.After(headStart)
			go func() {
				conn, err := l.dial(ctx, address)
				select {
				case attempts <- attempt{conn, err}:
				case <-ctx.Done():
					conn.Close()
				}
			}()
		}
		select {
		case <-next:
		case <-ctx.Done():
			return nil, ctx.Err()
		case a := <-attempts:
			if a.err != nil {
				failures = append(failures, a.err)
				continue
			}
			if l.reached != nil {
				l.reached(a.conn.Address)
			}
			return a.conn, nil
		}
	}
	return nil, l.explainDial(failures)
}

// dial makes a connection that follows no redirect, uses no proxy and never repeats a request.
func (l *Link) dial(ctx context.Context, address string) (*Conn, error) {
	// Keep-alive notices a dead link while a reply is awaited. It is silent while sent data is
	// unacknowledged, which TCP would go on repeating for a quarter of an hour.
	silenceLimit := cmp.Or(l.silenceLimit, defaultSilenceLimit)
	dialer := &net.Dialer{
		Timeout:         dialTimeout,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: probeEvery, Interval: probeEvery, Count: int(defaultSilenceLimit/probeEvery) - 1},
		Control:         limitRetransmission(silenceLimit),
	}
	var tcp *net.TCPConn
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			tcp, _ = conn.(*net.TCPConn)
			return conn, err
		},
		TLSClientConfig: l.TLS, TLSHandshakeTimeout: dialTimeout,
		DisableCompression: true, ExpectContinueTimeout: dialTimeout,
	}
	scheme := "http"
	if l.TLS != nil {
		scheme = "https"
	}
	client, err := transport.NewClientConn(ctx, scheme, address)
	if err != nil {
		return nil, err
	}
	return &Conn{Address: address, link: l, scheme: scheme, client: client, tcp: tcp}, nil
}
