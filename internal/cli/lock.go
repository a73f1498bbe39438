//go:build unix

package cli

import (
	"errors"
	"fmt"
	"time"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/state"
	"termux-mcp/session"
)

func lockCommand() command {
	return command{
		name: "lock", summary: "end every command, and refuse every call",
		details: "It holds for all clients, over stdio too, and across\nrestarts, until `termux-mcp unlock`.",
		run:     (*app).lock,
	}
}

func unlockCommand() command {
	return command{name: "unlock", summary: "let clients in again", run: (*app).unlock}
}

// lock does every step that it can, whichever fails: it is what the owner reaches for in a hurry.
func (a *app) lock(args []string) error {
	d, err := a.locate(args)
	if err != nil {
		return err
	}
	if _, err := state.Open(d.StateDir); err != nil {
		a.warn(err)
	}
	// The lock comes first, so that no new command takes the place of those that end.
	lockErr := a.done(d.state.Lock(), "Locked. Every call is refused until `termux-mcp unlock`.")
	a.logAction(d, "lock", lockErr)
	a.printEnded(a.endCommands(d, selection{}, session.Locked))
	daemons := d.state.Daemons()
	if len(daemons) == 0 {
		fmt.Fprintf(a.stdout, "No daemon is running with the state folder %s. One with another is not locked.\n", quote.Terminal(d.StateDir))
	}
	var stopErr error
	for _, daemon := range daemons {
		if _, knowsLocks := daemon.Launch(); !knowsLocks || lockErr != nil {
			stopped := fmt.Sprintf("Stopped process %d, which would not have seen the lock.", daemon.Pid)
			stopErr = errors.Join(stopErr, a.done(terminate(d, daemon), stopped))
		}
	}
	a.removeNotifications(d, "")
	return errors.Join(lockErr, stopErr)
}

func (a *app) unlock(args []string) error {
	d, err := a.locate(args)
	if err != nil {
		return err
	}
	if !d.state.Locked() {
		return a.done(nil, "It was not locked.")
	}
	err = d.state.Unlock()
	a.logAction(d, "unlock", err)
	return a.done(err, "Unlocked.")
}

// logAction puts what the owner did into the log, where it explains the refusals around it.
func (a *app) logAction(d device, action string, err error) {
	if err == nil {
		a.auditLog(d).Add(audit.Entry{Time: time.Now(), Peer: "phone", Tool: action, Outcome: "ok"})
	}
}
