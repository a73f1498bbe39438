package state

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"termux-mcp/internal/base/atomicfile"
)

// Token returns the stored token, generated on first use. It reads the file each time, so a rotation counts at once.
func (d Dir) Token() (string, error) {
	data, err := d.readOrCreate(tokenFile, func() ([]byte, error) { return []byte(newToken() + "\n"), nil })
	if err != nil {
		return "", fmt.Errorf("cannot read or store the token: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if len(token) < 16 {
		return "", fmt.Errorf("%s holds fewer than 16 characters\n`termux-mcp token rotate` makes a new token", d.join(tokenFile))
	}
	return token, nil
}

// RotateToken replaces the stored token. On a full disk it writes over the old one.
func (d Dir) RotateToken() (string, error) {
	token := newToken()
	line := []byte(token + "\n")
	err := replace(d.join(tokenFile), line)
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return token, err
	}
	f, err := os.OpenFile(d.join(tokenFile), os.O_WRONLY, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return token, atomicfile.Overwrite(f, io.NewSectionReader(bytes.NewReader(line), 0, int64(len(line))))
}

// newToken makes 120 random bits in groups of four, without the letters that look like digits.
func newToken() string {
	const alphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	token := make([]byte, 6*5-1)
	_, _ = rand.Read(token) // never fails
	for i := range token {
		token[i] = alphabet[token[i]%32]
		if i%5 == 4 {
			token[i] = '-'
		}
	}
	return string(token)
}

// Certificate returns the self-signed certificate, generated on first use.
func (d Dir) Certificate() (tls.Certificate, error) {
	data, err := d.readOrCreate(certificateFile, newCertificate)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot read or store the TLS certificate: %w", err)
	}
	cert, err := tls.X509KeyPair(data, data)
	if err != nil {
		return cert, fmt.Errorf("%s is damaged: %w\ndelete it to get a new certificate, which has a new pin", d.join(certificateFile), err)
	}
	return cert, nil
}

func newCertificate() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	// A phone's address changes, so clients trust the pin, not a name or a date.
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "termux-mcp"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore:   time.Now().AddDate(0, 0, -2),
		NotAfter:    time.Now().AddDate(30, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), nil
}
