// Package pairing gives a laptop the phone's pin and a token of its own, for one short code that
// the owner reads off the phone.
//
// The code is the start of the certificate's hash, followed by a one-time secret. The laptop
// finishes its TLS handshake only with a certificate that has that hash, and then trades the
// secret for a token. So the laptop knows the phone, and the phone knows that its screen was seen.
package pairing

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Each character holds five bits. The alphabet lacks the letters that look like digits.
const (
	alphabet     = "0123456789abcdefghjkmnpqrstvwxyz"
	hashLength   = 16 // 80 bits
	secretLength = 8  // 40 bits, against five guesses
)

// Code is what the owner types.
type Code struct{ hash, Secret string }

// NewCode makes a code with a fresh secret, for a certificate in DER.
func NewCode(certificate []byte) Code {
	secret := make([]byte, secretLength)
	_, _ = rand.Read(secret) // never fails
	return Code{hashOf(certificate), encode(secret)[:secretLength]}
}

func encode(data []byte) string { return base32.NewEncoding(alphabet).EncodeToString(data) }

func hashOf(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return encode(sum[:])[:hashLength]
}

// String has groups of four.
func (c Code) String() string {
	var groups []string
	for group := range slices.Chunk([]byte(c.hash+c.Secret), 4) {
		groups = append(groups, string(group))
	}
	return strings.Join(groups, "-")
}

// ParseCode reads a code as people type it: in either case, with any dashes and spaces, and with
// O for 0 and I or L for 1. Its errors do not repeat the code.
func ParseCode(typed string) (Code, error) {
	text := strings.NewReplacer("o", "0", "i", "1", "l", "1").Replace(strings.ToLower(typed))
	var code []byte
	for _, r := range text {
		switch {
		case strings.ContainsRune(alphabet, r):
			code = append(code, byte(r))
		case !unicode.IsSpace(r) && !unicode.Is(unicode.Dash, r):
			return Code{}, fmt.Errorf("a code never holds %q; compare it with the phone's screen", r)
		}
	}
	if len(code) != hashLength+secretLength {
		return Code{}, fmt.Errorf("a code has %d letters and digits, and this one has %d", hashLength+secretLength, len(code))
	}
	return Code{string(code[:hashLength]), string(code[hashLength:])}, nil
}
