package state

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/config"
)

// The files in a daemon's session folder that describe it. They count only while the session folder is locked.
const (
	daemonFile = "daemon"
	launchFile = "launch"
)

// Daemon is what a running daemon tells the other commands about itself.
type Daemon struct {
	Pid        int       `json:"pid"`
	Version    string    `json:"version"`
	Started    time.Time `json:"started"`
	Host       string    `json:"host"`
	Port       int       `json:"port"`
	TLSOnly    bool      `json:"tls_only"`
	NoAuth     bool      `json:"no_auth"`
	SessionDir string    `json:"-"`

	// Whether commands can be undone, or why not. An older daemon has neither.
	Records    bool   `json:"records,omitempty"`
	Unrecorded string `json:"unrecorded,omitempty"`
}

// Announce publishes the daemon that holds this session folder.
func (s *SessionDir) Announce(daemon Daemon) error {
	data, err := json.Marshal(daemon)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.announced = data
	return s.publish()
}

func (s *SessionDir) publish() error {
	if s.announced == nil {
		return nil
	}
	return atomicfile.WriteFile(filepath.Join(s.Path, daemonFile), s.announced, 0o600)
}

// Daemons lists the processes that are serving from this state folder now. It waits up to a
// second for one that is starting. One that could not announce itself, on a full disk, has only its SessionDir.
func (d Dir) Daemons() []Daemon {
	var found []Daemon
	for n := 1; n <= maxSessionDirs; n++ {
		daemon := Daemon{SessionDir: d.sessionDirPath("daemon", n)}
		f, err := os.Open(daemon.SessionDir)
		if err != nil {
			break
		}
		for try := 0; isLocked(f); try++ {
			data, _ := os.ReadFile(filepath.Join(daemon.SessionDir, daemonFile))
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

// Launch is how a running daemon was started, which may differ in every way from the shell
// that asks about it. It holds no secret.
type Launch struct {
	Pid      int             `json:"pid"`
	Program  string          `json:"program"`
	Path     string          `json:"path"` // the PATH that its commands get
	Settings config.Snapshot `json:"settings"`
	Service  bool            `json:"service,omitempty"` // runit started it, and may since have been killed
}

// RecordLaunch stores how this process was started. It comes before Announce, so that whoever
// finds the daemon finds this too.
func (s *SessionDir) RecordLaunch(launch Launch) error {
	data, err := json.Marshal(launch)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(s.Path, launchFile), data, 0o600)
}

// Launch returns how the daemon was started. One of state format 1 does not say.
func (d Daemon) Launch() (launch Launch, known bool) {
	data, _ := os.ReadFile(filepath.Join(d.SessionDir, launchFile))
	if json.Unmarshal(data, &launch) != nil || launch.Pid != d.Pid {
		return Launch{}, false
	}
	return launch, true
}
