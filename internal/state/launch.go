package state

import (
	"encoding/json"
	"os"
	"path/filepath"

	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/config"
)

const launchFile = "launch"

// Launch is how a running daemon was started, which may differ in every way from the shell
// that asks about it. It holds no secret.
type Launch struct {
	Pid      int             `json:"pid"`
	Program  string          `json:"program"`
	Path     string          `json:"path"` // the PATH that its commands get
	Settings config.Snapshot `json:"settings"`
}

// RecordLaunch stores how this process was started. It comes before Announce, so that whoever
// finds the daemon finds this too.
func (r *Ring) RecordLaunch(launch Launch) error {
	data, err := json.Marshal(launch)
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(r.Path, launchFile), data, 0o600)
}

// Launch returns how the daemon was started. One of state format 1 does not say.
func (d Daemon) Launch() (launch Launch, known bool) {
	data, _ := os.ReadFile(filepath.Join(d.Ring, launchFile))
	if json.Unmarshal(data, &launch) != nil || launch.Pid != d.Pid {
		return Launch{}, false
	}
	return launch, true
}
