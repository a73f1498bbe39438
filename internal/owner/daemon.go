//go:build unix

package owner

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/state"
)

// stopWait is how long a daemon gets to end its commands and exit, before it is killed.
const stopWait = 10 * time.Second

// Signal is safe from reused process ids, since a daemon is listed only while it holds its lock in the state folder.
func Signal(daemon state.Daemon, signal syscall.Signal) error {
	if daemon.Pid <= 0 {
		return errors.New("the daemon has not recorded its process id; the disk may be full\nFind it with `ps`, and end it with `kill`")
	}
	if err := syscall.Kill(daemon.Pid, signal); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

// Terminate ends a daemon, by force if it must, and returns once its port is free.
func (o *Owner) Terminate(daemon state.Daemon) error {
	if err := Signal(daemon, syscall.SIGTERM); err != nil {
		return err
	}
	listed := func() bool {
		return slices.ContainsFunc(o.State.Daemons(), func(other state.Daemon) bool { return other.Pid == daemon.Pid })
	}
	exited := func() bool {
		_, err := residentBytes(daemon.Pid)
		return err != nil && !listed()
	}
	if !Await(stopWait, exited) && listed() {
		if err := Signal(daemon, syscall.SIGKILL); err != nil {
			return err
		}
	}
	if !Await(stopWait, exited) {
		return fmt.Errorf("process %d does not end", daemon.Pid)
	}
	return nil
}

// Await reports whether done came true within the limit.
func Await(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// residentBytes fails for a process that has ended, even if nobody has waited for it yet.
func residentBytes(pid int) (int64, error) {
	return proc.Kilobytes(fmt.Sprintf("/proc/%d/status", pid), "VmRSS")
}
