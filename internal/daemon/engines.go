//go:build unix

package cli

import (
	"context"
	"sync"
	"time"

	"termux-mcp/internal/policy"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux/screen"
	"termux-mcp/server/tools"
)

// engines is what a daemon or a stdio process works with, and the session folder that it holds.
type engines struct {
	*tools.Box
	sessionDir    *state.SessionDir
	unrecorded    string // why commands cannot be undone, unless they can
	stopNotifying func()
}

// close answers the calls that wait for a command, and gives up the session folder. Unless the commands are left
// for the next process, it ends them.
func (w engines) close(leaveCommands bool) {
	defer w.sessionDir.Release()
	w.stopNotifying()
	if leaveCommands {
		w.Sessions.Detach()
		return
	}
	w.Sessions.Close()
	ctx, cancel := context.WithTimeout(context.Background(), replyGrace)
	defer cancel()
	_ = notification{w.Device, w.sessionDir.Path}.remove(ctx) // the next process tries again
}

// toolbox builds the engines, with a session folder of the given kind.
func (a *app) toolbox(d device, kind string) (engines, error) {
	spawner := a.spawner()
	shell, err := d.checkShell(spawner)
	if err != nil {
		return engines{}, err
	}
	unrecorded, err := a.checkRecording(d, spawner)
	if err != nil {
		return engines{}, err
	}
	sessionDir, err := d.state.ResumeSessionDir(kind, d.heldSessionDir)
	if err != nil {
		return engines{}, err
	}
	box := &tools.Box{
		Settings: d.Settings, Host: a.host, Spawner: spawner, Warn: a.warn,
		Locked: d.state.Locked, Private: d.privatePaths(), Budget: policy.NewBudget(time.Duration(d.Wait)),
		Zone:   sync.OnceValue(func() *time.Location { return a.host.Zone(spawner) }),
		Files:  a.openFiles(d),
		Device: a.newAPI(d, spawner),
		Audit:  a.auditLog(d),

		RecordsCommands: unrecorded == "",
	}
	box.Sessions = a.openSessions(d, box, shell, sessionDir)
	box.Screen = screen.New(screen.Options{Spawner: spawner, Wait: time.Duration(d.Wait), Serial: d.Serial, Reserve: box.Budget.Work.Take})
	if !d.AllowDangerous {
		box.Guard = a.newGuard(spawner)
	}
	box.Files.Sweep()
	return engines{box, sessionDir, unrecorded, a.notify(d, box.Sessions, notification{box.Device, sessionDir.Path})}, nil
}
