//go:build unix

package owner

import (
	"errors"

	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/state"
	"termux-mcp/session"
)

// Locked is what Lock did.
type Locked struct {
	Locked   bool      `json:"locked"` // false if the lock could not be stored
	Ended    []Command `json:"ended"`
	Detached []Process `json:"detached"` // those were ended too
	Daemons  int       `json:"daemons"`  // how many were running
	Stopped  []int     `json:"stopped"`  // the pids of those that would not have seen the lock
}

// Lock refuses every call from now on, and ends every process that an agent started. It does each step that it can, whichever
// fails, since the owner reaches for it in a hurry. So the result counts even beside an error.
func (o *Owner) Lock() (Locked, error) {
	if _, err := state.Open(string(o.State)); err != nil {
		o.Warn(err)
	}
	// The lock comes first, so that no new command follows those that end.
	err := o.State.Lock()
	o.log(audit.Entry{Tool: "lock"}, err)
	result := Locked{Locked: err == nil}
	services := o.keeper().Services()
	for _, service := range services {
		err = errors.Join(err, o.keeper().ForgetService(service.Name, service.Session))
	}
	result.Ended = o.end("", "", session.Locked, func() {
		ended, endErr := o.keeper().EndEverything(o.daemonPids())
		result.Detached, err = ended, errors.Join(err, endErr)
	})
	result.Ended = withWaiting(result.Ended, services)
	for _, daemon := range o.State.Daemons() {
		result.Daemons++
		if _, knowsLocks := daemon.Launch(); knowsLocks && result.Locked {
			continue
		}
		stopErr := o.Terminate(daemon)
		if stopErr == nil {
			result.Stopped = append(result.Stopped, daemon.Pid)
		}
		err = errors.Join(err, stopErr)
	}
	o.RemoveNotifications(o.State.SessionDirs("")...)
	return result, err
}

// Unlock lets calls in again, and reports whether they were locked out.
func (o *Owner) Unlock() (wasLocked bool, err error) {
	if !o.State.Locked() {
		return false, nil
	}
	err = o.State.Unlock()
	o.log(audit.Entry{Tool: "unlock"}, err)
	return true, err
}
