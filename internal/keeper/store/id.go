package store

import (
	"crypto/rand"
	"hash/crc32"
)

const idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"

// newID makes six random characters and two that check them. The check tells an evicted id
// from a mistyped one, with no list of old ids to keep.
func newID() string {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // never fails
	for i := range id {
		id[i] = idAlphabet[id[i]%32]
	}
	id[0] = 'a' + id[0]%8 // a letter, so that no client takes the id for a number
	return withCheck(string(id))
}

func withCheck(random string) string {
	sum := crc32.ChecksumIEEE([]byte(random))
	return random + string([]byte{idAlphabet[sum%32], idAlphabet[sum/32%32]})
}

// WasIssued reports whether id is well formed, and so was once a session's.
func WasIssued(id string) bool { return len(id) == 8 && withCheck(id[:6]) == id }
