package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"termux-mcp/internal/base/atomicfile"
)

const (
	maxClients = 200
	// useInterval is how exact a client's last use is. It spares the flash a write for each request.
	useInterval = time.Minute
	// revokedMark replaces the first character of a revoked token's hash.
	revokedMark = "-"
)

// ErrNameTaken means that another client has the name.
var ErrNameTaken = errors.New("the name is taken")

func nameTaken(name string) error {
	return fmt.Errorf("%w: %s has a token\nPick another, or run `termux-mcp token revoke %[2]s` first", ErrNameTaken, name)
}

// Client is the holder of a named token. It is stored, so a field may be added but never renamed.
type Client struct {
	Name     string    `json:"name"`
	Hash     string    `json:"sha256"` // of the token, which is random, so a slow hash would add nothing
	Folders  []string  `json:"folders,omitempty"`
	ReadOnly bool      `json:"read_only,omitempty"`
	Created  time.Time `json:"created"`
	LastUsed time.Time `json:"last_used,omitzero"`
	Expires  time.Time `json:"expires,omitzero"` // zero for never
}

// Expired reports whether the token has stopped working.
func (c Client) Expired() bool { return !c.Expires.IsZero() && !time.Now().Before(c.Expires) }

func hashOf(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// hashFor is the Hash that c has with token. That of an expiring token is marked, so that a daemon of format 2, which
// may still run after an upgrade and knows no expiry, neither accepts it nor makes it last by dropping the field.
func (c Client) hashFor(token string) string {
	if c.Expires.IsZero() {
		return hashOf(token)
	}
	return "expiring:" + hashOf(token)
}

// CheckClientName accepts a name that is safe in a log's column and on a command line.
func CheckClientName(name string) error {
	if !regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]{0,39}$`).MatchString(name) {
		return fmt.Errorf("%.60q cannot be a client's name\n"+
			"Use up to 40 letters, digits, dots, dashes and underscores, the first a letter or digit", name)
	}
	return nil
}

// Clients lists the named tokens, oldest first. One that has expired stays until it is revoked or its name is reused.
func (d Dir) Clients() ([]Client, error) {
	data, err := os.ReadFile(d.join(clientsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var clients []Client
	if err := json.Unmarshal(data, &clients); err != nil {
		return nil, fmt.Errorf("%s is damaged, so no named token works: %w\nDelete it and add the tokens again", d.join(clientsFile), err)
	}
	return slices.DeleteFunc(clients, func(c Client) bool { return strings.HasPrefix(c.Hash, revokedMark) }), nil
}

// HasClient reports whether the name has a token that works now.
func (d Dir) HasClient(name string) bool {
	clients, _ := d.Clients() // a damaged file lets nobody in
	i := indexOfName(clients, name)
	return i >= 0 && !clients[i].Expired()
}

// AddClient stores a client with c's name, scope and expiry, and returns its token, which cannot be had again.
func (d Dir) AddClient(c Client) (token string, err error) {
	if err := CheckClientName(c.Name); err != nil {
		return "", err
	}
	token = newToken()
	c.Hash, c.Created = c.hashFor(token), time.Now().UTC()
	err = d.changeClients(func(clients []Client) ([]Client, error) {
		clients = slices.DeleteFunc(clients, func(old Client) bool { return old.Expired() && strings.EqualFold(old.Name, c.Name) })
		if i := indexOfName(clients, c.Name); i >= 0 {
			return nil, nameTaken(clients[i].Name)
		}
		if len(clients) >= maxClients {
			return nil, fmt.Errorf("there are %d named tokens, which is the limit\n"+
				"Revoke one that `termux-mcp token list` shows", maxClients)
		}
		return append(clients, c), nil
	})
	if err != nil {
		return "", err
	}
	return token, nil
}

// RevokeClient takes a named token back. It overwrites one byte of the hash in place, which needs no free
// space and cannot be torn by a power cut. The next change of the list drops the entry.
func (d Dir) RevokeClient(name string) error {
	return d.exclusively(func() error {
		clients, err := d.Clients()
		if err != nil {
			return err
		}
		i := indexOfName(clients, name)
		if i < 0 {
			return fmt.Errorf("no token is named %.60q\n`termux-mcp token list` shows the names", name)
		}
		f, err := os.OpenFile(d.join(clientsFile), os.O_RDWR, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		data, err := io.ReadAll(f)
		if err != nil {
			return err
		}
		offset := bytes.Index(data, []byte(`"`+clients[i].Hash+`"`))
		if offset < 0 || clients[i].Hash == "" {
			return fmt.Errorf("%s is damaged\nDelete it and add the tokens again", f.Name())
		}
		if _, err := f.WriteAt([]byte(revokedMark), int64(offset+1)); err != nil {
			return err
		}
		return atomicfile.Sync(f)
	})
}

// FreeName is base, or base with the lowest number that no token has.
func (d Dir) FreeName(base string) string {
	clients, _ := d.Clients() // adding the token reports a damaged file
	name := base
	for n := 2; indexOfName(clients, name) >= 0; n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return name
}

// indexOfName ignores case, as a phone's keyboard capitalises unasked.
func indexOfName(clients []Client, name string) int {
	return slices.IndexFunc(clients, func(c Client) bool { return strings.EqualFold(c.Name, name) })
}

// Identify finds the client that a token belongs to, and notes its use. It reads the file
// each time, so a revocation counts at once.
func (d Dir) Identify(token string) (Client, bool) {
	holdsToken := func(c Client) bool { return c.Hash == c.hashFor(token) && !c.Expired() }
	clients, _ := d.Clients() // a damaged file lets nobody in, and `token list` says why
	found := slices.IndexFunc(clients, holdsToken)
	if found < 0 {
		return Client{}, false
	}
	if time.Since(clients[found].LastUsed).Abs() >= useInterval {
		// A full disk must not shut a client out.
		_ = d.changeClients(func(latest []Client) ([]Client, error) {
			if i := slices.IndexFunc(latest, holdsToken); i >= 0 {
				latest[i].LastUsed = time.Now().UTC()
			}
			return latest, nil
		})
	}
	return clients[found], true
}

// changeClients rewrites the list under the folder's lock, so that no process undoes another's change.
func (d Dir) changeClients(change func([]Client) ([]Client, error)) error {
	return d.exclusively(func() error {
		clients, err := d.Clients()
		if err != nil {
			return err
		}
		clients, err = change(clients)
		if err != nil {
			return err
		}
		data, err := json.MarshalIndent(clients, "", "\t")
		if err != nil {
			return err
		}
		return replace(d.join(clientsFile), append(data, '\n'))
	})
}
