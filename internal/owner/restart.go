//go:build unix

package owner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/state"
)

const (
	// RestartSignal makes a daemon replace itself with the program as it now is on disk. It keeps its
	// process id, and so its terminal or supervisor, and its environment.
	RestartSignal = syscall.SIGUSR1
	// RestartWait is how long each step of a restart may take.
	RestartWait = 30 * time.Second
	// WouldStart is what `restart --check` prints if all is well. One release reads it from another, so it must not change.
	WouldStart = "The daemon would start again."
)

// ErrGone is a daemon that has ended or been replaced before it could be asked to restart.
var ErrGone = errors.New("the daemon has gone")

// Restart has a daemon replace itself, unless it would not start again, and returns it as it then is.
func (o *Owner) Restart(pid int, launch state.Launch) (now state.Daemon, err error) {
	err = o.CheckProgram(launch)
	// The check takes a while, and a process id is safe to signal only while it is listed.
	old, listed := o.DaemonWithPid(pid)
	if !listed {
		return now, ErrGone
	}
	if err != nil {
		return now, err
	}
	if err := Signal(old, RestartSignal); err != nil {
		return now, err
	}
	settled := Await(RestartWait, func() bool {
		now, listed = o.DaemonWithPid(pid)
		return listed && !now.Started.Equal(old.Started) || !listed && Exited(pid)
	})
	switch {
	case !settled:
		err = fmt.Errorf("process %d has not come back within %v; its terminal or log says why", pid, RestartWait)
	case !listed:
		err = fmt.Errorf("process %d has ended instead of restarting: it was stopped or replaced, or its terminal or log says why", pid)
	}
	return now, err
}

// CheckProgram has the program that a daemon would become check the settings, since it may
// be newer than this one. That also shows that it runs at all.
func (o *Owner) CheckProgram(launch state.Launch) error {
	ctx, cancel := context.WithTimeout(context.Background(), RestartWait)
	defer cancel()
	spawner := o.Spawner()
	spawner.Env = proc.Setenv(spawner.Env, "MCP_STATE_DIR="+o.StateDir)
	out, err := spawner.Run(ctx, "", launch.Program, "restart", "--check")
	if err == nil && out.Exit.Code == 0 && strings.TrimSpace(string(out.Stdout)) == WouldStart {
		return nil
	}
	why, ours := strings.CutPrefix(string(out.Stderr), "termux-mcp: ")
	if !ours {
		why = fmt.Sprintf("%s does not work: %v\n%.500s", launch.Program, cmp.Or(err, fmt.Errorf("exit code %d", out.Exit.Code)), out.Stderr)
	}
	return errors.New("the daemon is left as it is, because it would not start again:\n" + strings.TrimSpace(why))
}
