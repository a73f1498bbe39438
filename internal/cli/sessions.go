//go:build unix

package cli

import (
	"math"
	"slices"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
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
	return session.Open(session.Options{
		Spawner: box.Spawner, Shell: shell.Path, ShellFlags: shell.Flags, Dir: ring.Path, Warn: a.warn,
		MaxRunning: int(d.MaxRunning), MaxSessions: int(d.MaxSessions),
		MaxOutput: int64(d.MaxOutputBytes), MaxSpool: int64(d.MaxSpoolBytes),
		Ended: func(record session.Record) { tools.LogEnd(box.Audit, record) },
		Admit: func() error {
			if box.Locked() {
				return policy.ErrLocked
			}
			return nil
		},
		Remake: func() {
			if err := ring.Restore(); err != nil {
				a.warn(err)
			}
		},
	})
}

// selection names running commands. An empty field matches all.
type selection struct {
	Kind string // of the ring: "daemon" or "stdio"
	ID   string
}

// endCommands ends running commands, whether or not the process that started them lives, and returns those that it ended.
func (a *app) endCommands(d device, which selection, cause session.Cause) []session.Record {
	rings := d.state.Rings(which.Kind)
	ended := session.End(rings, which.ID, cause)
	for _, ring := range rings {
		if slices.ContainsFunc(session.Records(ring, func(error) {}), func(r session.Record) bool { return r.Running }) {
			d.state.Borrow(ring, func() { a.collectResults(d, ring) })
		}
	}
	return ended
}

// collectResults stores the results of a ring's finished commands, which lets their holders go.
// It drops nothing: the ring's owner may have had higher limits than our settings.
func (a *app) collectResults(d device, ring string) {
	log := a.auditLog(d)
	session.Open(session.Options{
		Dir: ring, MaxSessions: math.MaxInt, MaxOutput: math.MaxInt64, MaxSpool: math.MaxInt64, Warn: a.warn,
		Ended: func(record session.Record) { tools.LogEnd(log, record) },
	}).Detach()
}
