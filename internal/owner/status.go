//go:build unix

package owner

import (
	"context"
	"time"

	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
)

// trashWait is how long Status measures the trash.
const trashWait = 3 * time.Second

// Status is what goes on now.
type Status struct {
	Daemons  []Daemon
	Locked   bool
	Commands []Command
	Detached []Process
	Trash    Trash
}

// Daemon is a running daemon. Its Port is 0 if a full disk kept it from recording anything.
type Daemon struct {
	state.Daemon
	Addresses  []termux.Address `json:"addresses"`
	Memory     int64            `json:"memory"`      // resident bytes, or 0 if unknown
	RestartFor []string         `json:"restart_for"` // the settings that have changed since it started
}

// Trash is the space that deleted files still take.
type Trash struct {
	Bytes   int64 `json:"bytes"`
	Partial bool  `json:"partial"` // there is more, which took too long to measure
}

// Status looks at the daemons, the lock, the commands and the trash.
func (o *Owner) Status(ctx context.Context) Status {
	return Status{Daemons: o.Daemons(), Locked: o.State.Locked(), Commands: o.Commands(), Detached: o.Detached(), Trash: o.Trash(ctx)}
}

// Daemons lists those that serve from the state folder.
func (o *Owner) Daemons() []Daemon {
	var daemons []Daemon
	for _, running := range o.State.Daemons() {
		daemon := Daemon{Daemon: running, Addresses: termux.Reachable(running.Host)}
		daemon.Memory, _ = residentBytes(running.Pid)
		if launch, known := running.Launch(); known {
			daemon.RestartFor, _ = launch.Settings.Changed()
		}
		daemons = append(daemons, daemon)
	}
	return daemons
}

// Trash measures the trash.
func (o *Owner) Trash(ctx context.Context) Trash {
	ctx, cancel := context.WithTimeout(ctx, trashWait)
	defer cancel()
	size, err := o.Files().TrashSize(ctx)
	return Trash{size, size > 0 && err != nil}
}
