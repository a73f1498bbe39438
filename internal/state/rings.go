package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/atomicfile"
)

const (
	maxRings     = 64 // processes of one kind that share a state folder
	announcement = "daemon"
)

// Ring is a folder of sessions that this process holds until it ends.
type Ring struct {
	Path string
	lock *os.File
}

// ClaimRing takes the first ring of a kind ("daemon" or "stdio") that no living process holds,
// so a restart finds its sessions again and a second process gets its own.
func (d Dir) ClaimRing(kind string) (*Ring, error) {
	for n := 1; n <= maxRings; n++ {
		path := d.ringPath(kind, n)
		if err := os.MkdirAll(path, 0o700); err != nil {
			return nil, err
		}
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		if err = own(f); err == nil {
			os.Remove(filepath.Join(path, announcement)) // its writer is gone
			return &Ring{Path: path, lock: f}, nil
		}
		if f.Close(); !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
	}
	return nil, fmt.Errorf("%d %s processes already use the state folder %s", maxRings, kind, d)
}

// own locks a ring's folder. It is flock because a record lock would be lost as soon as a
// tool in this process opened and closed the same file.
func own(ring *os.File) (err error) {
	// Someone who only looks holds it shared for a moment, and must not cost us the ring.
	for range 100 {
		if err = unix.Flock(int(ring.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) || owned(ring) {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	return err
}

func owned(ring *os.File) bool {
	err := unix.Flock(int(ring.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	_ = unix.Flock(int(ring.Fd()), unix.LOCK_UN) // closing it unlocks too
	return errors.Is(err, unix.EWOULDBLOCK)
}

func (d Dir) ringPath(kind string, n int) string {
	return filepath.Join(d.join("sessions"), fmt.Sprintf("%s-%d", kind, n))
}

// Release lets another process claim the ring.
func (r *Ring) Release() { r.lock.Close() }

// Daemon is what a running daemon tells the other commands about itself.
type Daemon struct {
	Pid     int       `json:"pid"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	Host    string    `json:"host"`
	Port    int       `json:"port"`
	TLSOnly bool      `json:"tls_only"`
	NoAuth  bool      `json:"no_auth"`
	Ring    string    `json:"-"`
}

// Announce publishes the daemon that holds this ring.
func (r *Ring) Announce(daemon Daemon) error {
	data, err := json.Marshal(daemon)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(r.Path, announcement), data, 0o600)
}

// Daemons lists the processes that are serving from this state folder now. It waits up to a
// second for one that is starting. One that could not announce itself, on a full disk, has only its Ring.
func (d Dir) Daemons() []Daemon {
	var found []Daemon
	for n := 1; n <= maxRings; n++ {
		daemon := Daemon{Ring: d.ringPath("daemon", n)}
		f, err := os.Open(daemon.Ring)
		if err != nil {
			break
		}
		for try := 0; owned(f); try++ {
			data, _ := os.ReadFile(filepath.Join(daemon.Ring, announcement))
			if json.Unmarshal(data, &daemon) == nil || try == 50 {
				found = append(found, daemon)
				break
			}
			time.Sleep(20 * time.Millisecond)
		}
		f.Close()
	}
	return found
}
