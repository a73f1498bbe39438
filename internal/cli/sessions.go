//go:build unix

package cli

import (
	"path/filepath"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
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

func (a *app) openSessions(d device, box *tools.Box, shell proc.Shell, sessionDir *state.SessionDir) *session.Manager {
	box.Settings.Shell = shell.Path
	box.EchoExpands = shell.Flags != nil || filepath.Base(shell.Path) != "bash" // only a bash that the owner chose does not
	options := a.keeperOptions(d.state)
	if box.RecordsCommands {
		options.Record = a.recordSpec(d)
	}
	options.Borrow = d.state.Borrow
	return session.Open(session.Options{
		Spawner: box.Spawner, Shell: shell.Path, ShellFlags: shell.Flags, Dir: sessionDir.Path, Warn: a.warn,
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
		Keeper: options,
		Remake: func() {
			if err := sessionDir.Restore(); err != nil {
				a.warn(err)
			}
		},
	})
}
