package bridge

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const dialTimeout = 5 * time.Second // for the connection, and again for the handshake

// Pin is the fingerprint by which a bridge knows a certificate, given in DER.
func Pin(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return hex.EncodeToString(sum[:])
}

type wrongPin struct{ got string }

func (e wrongPin) Error() string {
	return "the certificate's pin is " + e.got + ", not the one given, so the token was not sent. " +
		"Either this is not your device or its certificate was replaced; `termux-mcp connect claude-desktop` on the device prints the right pin"
}

// pinned trusts one certificate and nothing else. The check is part of the handshake,
// so it comes before any request.
func pinned(pin string) (*tls.Config, error) {
	pin = strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(pin)), "sha256:"), ":", "")
	if sum, err := hex.DecodeString(pin); err != nil || len(sum) != sha256.Size {
		return nil, errors.New("--pin must be the certificate's SHA-256, 64 hex digits")
	}
	return &tls.Config{
		InsecureSkipVerify: true, // replaced by the pin: a phone has no fixed name
		ClientSessionCache: tls.NewLRUClientSessionCache(1),
		VerifyConnection: func(state tls.ConnectionState) error {
			if got := Pin(state.PeerCertificates[0].Raw); got != pin {
				return wrongPin{got}
			}
			return nil
		},
	}, nil
}

func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the URL must look like https://PHONE:8088/mcp")
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/mcp"
	}
	return u, nil
}

// newTransport serves one message. A kept connection may have died unnoticed, and a call
// written into it would be in doubt; a fresh one that fails proves that nothing was sent.
// A Transport by itself follows no redirect, and this one uses no proxy.
func newTransport(config *tls.Config) *http.Transport {
	dialer := &net.Dialer{
		Timeout: dialTimeout,
		// A call rides out a gap in the link of up to 45 s, which is within most clients' patience.
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 5 * time.Second, Count: 9},
	}
	return &http.Transport{DialContext: dialer.DialContext, TLSClientConfig: config, TLSHandshakeTimeout: dialTimeout, DisableCompression: true}
}
