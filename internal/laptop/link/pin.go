package link

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"strings"
)

// Pin is the fingerprint by which a laptop knows a certificate, given in DER.
func Pin(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return hex.EncodeToString(sum[:])
}

// WrongCertificate is a peer that showed another certificate than the one trusted.
type WrongCertificate struct{ Pin string }

func (e WrongCertificate) Error() string {
	return "the certificate's pin is " + e.Pin + ", not the trusted one, so the token was not sent"
}

// Trusting accepts the certificates, in DER, that known accepts, and no other. The check is
// part of the handshake, so it comes before any request.
func Trusting(known func(certificate []byte) bool) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true, // replaced by the check below: a phone has no fixed name
		VerifyConnection: func(state tls.ConnectionState) error {
			certificate := state.PeerCertificates[0].Raw
			if !known(certificate) {
				return WrongCertificate{Pin(certificate)}
			}
			return nil
		},
	}
}

// pinned trusts one certificate. It takes the pin as we print it, and as openssl does.
func pinned(pin string) (*tls.Config, error) {
	pin = strings.ToLower(strings.TrimSpace(pin))
	pin = strings.ReplaceAll(strings.TrimPrefix(pin, "sha256:"), ":", "")
	sum, err := hex.DecodeString(pin)
	if err != nil || len(sum) != sha256.Size {
		return nil, errors.New("the pin must be the certificate's SHA-256, 64 hex digits")
	}
	config := Trusting(func(certificate []byte) bool { return Pin(certificate) == pin })
	config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	return config, nil
}
