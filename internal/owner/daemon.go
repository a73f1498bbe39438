//go:build unix

package owner

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/state"
)

// stopWait is how long a daemon gets to end its commands and exit, before it is killed.
const stopWait = 10 * time.Second

// DaemonWithPid finds a daemon that serves from the state folder. One that could not record its process id has 0.
func (o *Owner) DaemonWithPid(pid int) (_ state.Daemon, listed bool) {
	for _, daemon := range o.State.Daemons() {
		if daemon.Pid == pid {
			return daemon, true
		}
	}
	return state.Daemon{}, false
}

// ServiceDaemons lists those that runit has started. Android kills the oldest processes first, so one may have outlived runit.
func (o *Owner) ServiceDaemons() []state.Daemon {
	return slices.DeleteFunc(o.State.Daemons(), func(daemon state.Daemon) bool {
		launch, _ := daemon.Launch()
		return !launch.Service
	})
}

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
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		var err error
		// The signal is repeated, since one can get lost at the instant that a daemon restarts.
		ended := Await(stopWait, func() bool {
			if _, listed := o.DaemonWithPid(daemon.Pid); !listed {
				return Exited(daemon.Pid)
			}
			err = Signal(daemon, signal)
			return err != nil
		})
		if ended {
			return err
		}
	}
	return fmt.Errorf("process %d does not end", daemon.Pid)
}

// Exited reports whether a process has ended, even if nobody has waited for it yet.
func Exited(pid int) bool {
	// A process looks dead once its first thread is, which is also so in the middle of an exec.
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	return len(threads) <= 1 && !proc.Known(pid, (&proc.Process{Pid: pid}).Birth()).Alive()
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
