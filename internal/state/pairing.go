package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"termux-mcp/internal/base/atomicfile"
)

const (
	pairingFile  = "pairing.json"
	pairingTries = 5

	// PairingTime is how long a pairing's code is good.
	PairingTime = 5 * time.Minute
)

var (
	// ErrNoPairing means that no code is good now.
	ErrNoPairing = errors.New("no pairing is open")
	// ErrWrongSecret is a wrong try at an open pairing.
	ErrWrongSecret = errors.New("the code is wrong")
)

// pairing is the offer of a token. `pair` writes it, and the daemon honours it.
type pairing struct {
	Name      string    `json:"name"`   // that the token will have
	Hash      string    `json:"sha256"` // of the secret
	Opened    time.Time `json:"opened"`
	TriesLeft int       `json:"tries_left"`
}

// OpenPairing offers a named token for the secret, in place of any earlier offer. Without a name
// it picks a free one, which it returns.
func (d Dir) OpenPairing(name, secret string) (string, error) {
	clients, err := d.Clients()
	if err != nil {
		return "", err
	}
	if indexOfName(clients, name) >= 0 {
		return "", nameTaken(name)
	}
	if name == "" {
		name = d.FreeName("laptop")
	}
	offer := pairing{Name: name, Hash: hashOf(secret), Opened: time.Now().UTC(), TriesLeft: pairingTries}
	return name, d.exclusively(func() error { return d.writePairing(offer) })
}

// PairingIsOpen reports whether a code is good now.
func (d Dir) PairingIsOpen() bool {
	_, open := d.readPairing()
	return open
}

// RedeemPairing trades the secret for the offered token, once.
func (d Dir) RedeemPairing(secret string) (name, token string, err error) {
	err = d.exclusively(func() error {
		offer, open := d.readPairing()
		if !open {
			return ErrNoPairing
		}
		// The try is counted before it is judged, so that a full disk gives no free guesses.
		offer.TriesLeft--
		if err := d.writePairing(offer); err != nil {
			return err
		}
		if hashOf(secret) != offer.Hash {
			return fmt.Errorf("%w, or a newer one has replaced it; tries left: %d", ErrWrongSecret, offer.TriesLeft)
		}
		name = offer.Name
		return os.Remove(d.join(pairingFile))
	})
	if err != nil {
		return "", "", err
	}
	token, err = d.AddClient(Client{Name: name})
	return name, token, err
}

func (d Dir) readPairing() (offer pairing, open bool) {
	data, err := os.ReadFile(d.join(pairingFile))
	if err != nil || json.Unmarshal(data, &offer) != nil {
		return offer, false
	}
	// A clock that was set back must not keep the offer open.
	return offer, offer.TriesLeft > 0 && time.Since(offer.Opened).Abs() < PairingTime
}

func (d Dir) writePairing(offer pairing) error {
	data, err := json.Marshal(offer)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(d.join(pairingFile), append(data, '\n'), 0o600)
}
