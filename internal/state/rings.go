package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/atomicfile"
)

// maxRings bounds the processes of one kind that share a state folder.
const maxRings = 64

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
		f, err := os.OpenFile(filepath.Join(path, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		// Unlike flock, a record lock can be asked about without being taken.
		err = unix.FcntlFlock(f.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
		if err == nil {
			return &Ring{Path: path, lock: f}, nil
		}
		f.Close()
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
			return nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
	}
	return nil, fmt.Errorf("%d %s processes already use the state folder %s", maxRings, kind, d)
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
	return atomicfile.WriteFile(filepath.Join(r.Path, "daemon"), data, 0o600)
}

// Daemons lists the other processes that are serving from this state folder now. One that
// could not announce itself, on a full disk, has only its Pid and Ring.
func (d Dir) Daemons() []Daemon {
	var found []Daemon
	for n := 1; n <= maxRings; n++ {
		ring := d.ringPath("daemon", n)
		f, err := os.Open(filepath.Join(ring, "lock"))
		if err != nil {
			break
		}
		holder := unix.Flock_t{Type: unix.F_WRLCK}
		err = unix.FcntlFlock(f.Fd(), unix.F_GETLK, &holder)
		f.Close()
		if err != nil || holder.Type == unix.F_UNLCK {
			continue
		}
		var daemon Daemon
		data, _ := os.ReadFile(filepath.Join(ring, "daemon"))
		if json.Unmarshal(data, &daemon) != nil || daemon.Pid != int(holder.Pid) {
			daemon = Daemon{Pid: int(holder.Pid)}
		}
		daemon.Ring = ring
		found = append(found, daemon)
	}
	return found
}
