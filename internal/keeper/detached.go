package keeper

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/proc"
)

// sweepLimit is how long EndEverything goes on killing.
const sweepLimit = 10 * time.Second

// Process is one that a command started, and that no session follows any more.
type Process struct {
	Pid     int    `json:"pid"`
	Command string `json:"command"`
}

func processOf(p proc.Relative) Process { return Process{p.Pid, fmt.Sprintf("%.200s", p.Command())} }

// isKeeper tells the keeper from a process below it that has cleared its environment, and so has the keeper's mark.
func isKeeper(p proc.Relative) bool { return p.Mark == keeperMark && !p.Inherited }

// below returns the processes that top picks, and their descendants.
func below(all []proc.Relative, top func(proc.Relative) bool) map[int]bool {
	found := map[int]bool{}
	for grew := true; grew; {
		grew = false
		for _, p := range all {
			if !found[p.Pid] && (top(p) || found[p.Parent]) {
				found[p.Pid], grew = true, true
			}
		}
	}
	return found
}

// detached lists them, lowest id first. The spared ones are daemons, which a command may have started.
func (h Home) detached(rings []string, spared []int) []proc.Relative {
	all := slices.DeleteFunc(slices.Collect(h.family().All), func(p proc.Relative) bool {
		return isKeeper(p) || p.Pid == os.Getpid() || slices.Contains(spared, p.Pid)
	})
	if len(all) == 0 {
		return nil
	}
	sessions := map[int]bool{}
	for _, ring := range rings {
		for _, state := range Running(ring) {
			sessions[state.Pid] = true
		}
	}
	followed := below(all, func(p proc.Relative) bool { return sessions[p.Session] })
	slices.Reverse(all)
	return slices.DeleteFunc(all, func(p proc.Relative) bool { return followed[p.Pid] })
}

// Detached lists the processes that commands have started, and that belong to none that runs in the rings.
func (h Home) Detached(rings []string, daemons []int) (found []Process) {
	for _, p := range h.detached(rings, daemons) {
		found = append(found, processOf(p))
	}
	return found
}

// EndDetached ends one of the Detached, and the processes below it. It signals no other pid.
func (h Home) EndDetached(rings []string, daemons []int, pid int) (ended []Process) {
	all := h.detached(rings, daemons)
	doomed := below(all, func(p proc.Relative) bool { return p.Pid == pid })
	for _, p := range all {
		if doomed[p.Pid] {
			ended = append(ended, processOf(p))
		}
	}
	family := h.family()
	endAll(func() []proc.Relative {
		all := slices.DeleteFunc(slices.Collect(family.All), func(p proc.Relative) bool {
			return isKeeper(p) || p.Pid == os.Getpid() || slices.Contains(daemons, p.Pid)
		})
		doomed = below(all, func(p proc.Relative) bool { return doomed[p.Pid] })
		return slices.DeleteFunc(all, func(p proc.Relative) bool { return !doomed[p.Pid] })
	})
	return ended
}

// endAll sends TERM to the processes that find returns, and KILL to those that it returns after the grace.
func endAll(find func() []proc.Relative) {
	send := func(signals ...syscall.Signal) (none bool) {
		found := find()
		for _, p := range found {
			for _, sig := range signals {
				p.Signal(sig)
			}
		}
		return len(found) == 0
	}
	if !send(syscall.SIGTERM, syscall.SIGCONT) && !until(termGrace, func() bool { return send() }) {
		until(killGrace, func() bool { return send(syscall.SIGKILL) })
	}
}

// EndEverything ends every process that commands have started, but for the daemons and our own session.
// The error names those that survive.
func (h Home) EndEverything(daemons []int) (ended []Process, err error) {
	family := h.family()
	ownSession, _ := unix.Getsid(0)
	keeperCanEmpty := true
	targets := func(yield func(proc.Relative) bool) {
		for p := range family.All {
			switch {
			case isKeeper(p):
			case p.Session == ownSession, slices.Contains(daemons, p.Pid):
				keeperCanEmpty = false
			case !yield(p):
				return
			}
		}
	}
	for p := range targets {
		ended = append(ended, processOf(p))
	}
	slices.Reverse(ended)
	endAll(func() []proc.Relative { return slices.Collect(targets) })

	// A process that forks and exits without pause can slip through any one look. But the keeper knows for sure
	// whether it has a descendant, and where it cannot say, many looks in a row must find nothing.
	const enoughLooks = 20
	var left []int
	for deadline, clean := time.Now().Add(sweepLimit), 0; time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		left = nil
		for p := range targets {
			p.Signal(syscall.SIGKILL)
			left, clean = append(left, p.Pid), -1
		}
		if clean++; clean < enoughLooks {
			continue
		}
		if reply, answered := h.ask(message{Op: opQuery}); !answered || reply.Exited || !keeperCanEmpty {
			return ended, nil
		}
	}
	if left == nil {
		return ended, fmt.Errorf("a process that an agent started could not be found within %s; it may be another user's", sweepLimit)
	}
	return ended, fmt.Errorf("these processes that an agent started could not be ended: %v", left)
}
