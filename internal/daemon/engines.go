//go:build unix

package daemon

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/recorder"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux/screen"
	"termux-mcp/server/tools"
	"termux-mcp/session"
)

// engines is what a daemon or a stdio process works with, and the session folder that it holds.
type engines struct {
	*tools.Box
	inst          *instance.Instance
	sessionDir    *state.SessionDir
	unrecorded    string // why commands cannot be undone, unless they can
	stopNotifying func()
}

// openEngines takes a session folder of the given kind. heldDir is the lock on one that was kept across a restart, or nil.
func openEngines(inst *instance.Instance, kind string, heldDir *os.File) (e engines, err error) {
	e.inst = inst
	spawner, wait := inst.Spawner(), time.Duration(inst.Wait)
	shell, err := inst.CheckShell(spawner)
	if err != nil {
		return e, err
	}
	if why := WhyUnrecorded(inst); why != nil {
		if e.unrecorded = why.Error(); inst.UndoCommands == config.On {
			return e, inst.Bad("MCP_UNDO_COMMANDS", "commands cannot be recorded: "+e.unrecorded)
		}
	}
	if e.sessionDir, err = inst.State.ResumeSessionDir(kind, heldDir); err != nil {
		return e, err
	}
	e.Box = &tools.Box{
		Settings: inst.Settings, Host: inst.Machine, Spawner: spawner, Warn: inst.Warn,
		Locked: inst.State.Locked, Private: inst.PrivatePaths(), Budget: policy.NewBudget(wait),
		Files: inst.Files(), Device: inst.API(), Audit: inst.Audit,
		Zone: sync.OnceValue(func() *time.Location { return inst.Machine.Zone(spawner) }),

		RecordsCommands: e.unrecorded == "",
		EchoExpands:     shell.Flags != nil || filepath.Base(shell.Path) != "bash", // Only a bash that the owner chose does not.
	}
	e.Settings.Shell = shell.Path
	e.Sessions = e.openSessions(shell)
	e.Screen = screen.New(screen.Options{Spawner: spawner, Wait: wait, Serial: inst.Serial, Reserve: e.Budget.Work.Take})
	if !inst.AllowDangerous {
		e.Guard = inst.Guard()
	}
	e.Files.Sweep()
	e.stopNotifying = inst.KeepNotifying(e.sessionDir.Path, e.Sessions.LongRunning)
	return e, nil
}

func (e engines) openSessions(shell proc.Shell) *session.Manager {
	inst := e.inst
	options := KeeperOptions(inst.Machine, inst.State)
	if e.RecordsCommands {
		options.Record = recordSpec(inst)
	}
	options.Borrow = inst.State.Borrow
	return session.Open(session.Options{
		Spawner: e.Spawner, Shell: shell.Path, ShellFlags: shell.Flags, Dir: e.sessionDir.Path, Warn: e.Warn,
		MaxRunning: int(inst.MaxRunning), MaxSessions: int(inst.MaxSessions),
		MaxOutput: int64(inst.MaxOutputBytes), MaxSpool: int64(inst.MaxSpoolBytes),
		Ended: func(record session.Record) {
			tools.LogEnd(e.Audit, record)
			e.Files.History().Announce(recorder.ParseResult(record.FileChanges).SharedPaths())
		},
		Admit: func() error {
			if e.Locked() {
				return policy.ErrLocked
			}
			return nil
		},
		Keeper: options,
		Remake: func() {
			if err := e.sessionDir.Restore(); err != nil {
				e.Warn(err)
			}
		},
	})
}

// close answers the calls that wait for a command, and gives up the session folder. Unless the commands are left
// for the next process, it ends them.
func (e engines) close(leaveCommands bool) {
	defer e.sessionDir.Release()
	e.stopNotifying()
	if leaveCommands {
		e.Sessions.Detach()
		return
	}
	e.Sessions.Close()
	e.inst.RemoveNotifications(e.sessionDir.Path)
}
