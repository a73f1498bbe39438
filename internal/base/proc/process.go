package proc

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
)

// Process is a started program, the leader of its own process session.
type Process struct {
	Pid    int
	born   string // set only by Known
	reaped atomic.Bool
}

// Exit is how a program ended. Death by a signal has the Code 128+n, as in a shell.
type Exit struct {
	Code   int
	Signal syscall.Signal
}

// member is a process in a session.
type member struct{ pid, group int }

// Birth tells this process from any other that has had or will have its id.
func (p *Process) Birth() string { return birth(p.Pid) }

// Known returns the process that had this id and Birth. It may have gone, and left others in its session.
func Known(pid int, born string) *Process { return &Process{Pid: pid, born: cmp.Or(born, "unknown")} }

// Alive reports whether a Known process still runs. One that only waits to be reaped does not.
func (p *Process) Alive() bool { return p.Pid > 1 && birth(p.Pid) == p.born && !zombie(p.Pid) }

// Wait blocks until the program itself has ended; its children may live on. Call it once.
// For a process that is not our child it returns the Code -1 at once.
func (p *Process) Wait() Exit {
	var status syscall.WaitStatus
	_, err := syscall.Wait4(p.Pid, &status, 0, nil)
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(p.Pid, &status, 0, nil)
	}
	if err != nil {
		return Exit{Code: -1}
	}
	p.reaped.Store(true)
	return ExitOf(status)
}

// ExitOf reads the status that wait4 gives.
func ExitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: 128 + int(status.Signal()), Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

// reused reports whether the leader's id now belongs to another process. The kernel reuses an id
// only once its session is empty, so that process's session is not ours either.
func (p *Process) reused() bool {
	if p.born == "" {
		return p.reaped.Load() && syscall.Kill(p.Pid, 0) == nil
	}
	now := birth(p.Pid)
	return now != "" && now != p.born
}

// Kill sends SIGKILL to the program alone.
func (p *Process) Kill() {
	if p.Pid > 1 && !p.reaped.Load() && !p.reused() {
		_ = syscall.Kill(p.Pid, syscall.SIGKILL) // it may have ended already
	}
}

// Signal sends sig to every process in the program's session, except the calling one, and reports
// whether there was any. Signal 0 only asks.
func (p *Process) Signal(sig syscall.Signal) bool { return p.signal(sig, false) }

// SignalBelow is Signal for a session whose leader must outlive the others. The leader does not count in the result
// and gets no SIGKILL; it must catch the other signals itself.
func (p *Process) SignalBelow(sig syscall.Signal) bool { return p.signal(sig, true) }

func (p *Process) signal(sig syscall.Signal, spareLeader bool) (found bool) {
	if p.Pid <= 1 || p.reused() {
		return false
	}
	all := members(p.Pid)
	self := os.Getpid()
	spared := func(m member) bool { return m.pid == self || spareLeader && m.pid == p.Pid && sig == syscall.SIGKILL }
	// A signal to a whole group also reaches a child that is being forked, so only a group
	// with someone to spare is taken one process at a time.
	targets := map[int]bool{}
	for _, m := range all {
		switch {
		case spared(m):
			continue
		case slices.ContainsFunc(all, func(other member) bool { return other.group == m.group && spared(other) }):
			targets[m.pid] = true
		default:
			targets[-m.group] = true
		}
		found = found || !spareLeader || m.pid != p.Pid
	}
	for target := range targets {
		_ = syscall.Kill(target, sig) // it may have ended since the listing
	}
	return found
}
