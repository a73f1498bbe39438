//go:build unix

package cli

import (
	"path/filepath"
	"slices"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/recorder"
	"termux-mcp/internal/state"
	"termux-mcp/server/tools"
	"termux-mcp/session"
)

// findShell returns the shell that runs commands.
func findShell(d device, spawner proc.Spawner) (proc.Shell, error) {
	shell, err := spawner.FindShell(d.Shell, d.Entry("MCP_SHELL").Source != config.FromDefault)
	if err != nil {
		return shell, d.Bad("MCP_SHELL", err.Error())
	}
	return shell, nil
}

func (a *app) openSessions(d device, box *tools.Box, shell proc.Shell, ring *state.Ring) *session.Manager {
	box.Settings.Shell = shell.Path
	box.EchoExpands = shell.Flags != nil || filepath.Base(shell.Path) != "bash" // only a bash that the owner chose does not
	options := a.keeperOptions(d.state)
	if box.RecordsCommands {
		options.Record = a.recordSpec(d)
	}
	return session.Open(session.Options{
		Spawner: box.Spawner, Shell: shell.Path, ShellFlags: shell.Flags, Dir: ring.Path, Warn: a.warn,
		MaxRunning: int(d.MaxRunning), MaxSessions: int(d.MaxSessions),
		MaxOutput: int64(d.MaxOutputBytes), MaxSpool: int64(d.MaxSpoolBytes),
		Ended: func(record session.Record) {
			tools.LogEnd(box.Audit, record)
			box.Files.History().Announce(recorder.ParseResult(record.Recorded).SharedPaths())
		},
		Admit: func() error {
			if box.Locked() {
				return policy.ErrLocked
			}
			return nil
		},
		Keeper: keeper.Setup{
			Options: options, Daemon: slices.Contains(d.state.Rings("daemon"), ring.Path),
			Rings: func() []string { return d.state.Rings("") }, Borrow: d.state.Borrow,
		},
		Remake: func() {
			if err := ring.Restore(); err != nil {
				a.warn(err)
			}
		},
	})
}
