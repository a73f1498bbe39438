//go:build unix

package cli

import (
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/state"
	"termux-mcp/server/tools"
	"termux-mcp/session"
)

// findShell returns the shell that runs commands.
func findShell(d device, spawner proc.Spawner) (string, error) {
	shell, err := spawner.LookPath(d.Shell)
	if err != nil {
		return "", d.Bad("MCP_SHELL", err.Error())
	}
	return shell, nil
}

func (a *app) openSessions(d device, box *tools.Box, shell string, ring *state.Ring) *session.Manager {
	return session.Open(session.Options{
		Spawner: box.Spawner, Shell: shell, Dir: ring.Path, Warn: a.warn,
		MaxRunning: int(d.MaxRunning), MaxSessions: int(d.MaxSessions),
		MaxOutput: int64(d.MaxOutputBytes), MaxSpool: int64(d.MaxSpoolBytes),
	})
}
