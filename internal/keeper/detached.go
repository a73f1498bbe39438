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

func processesOf(found []proc.Relative) (processes []Process) {
	for _, p := range found {
		processes = append(processes, Process{p.Pid, fmt.Sprintf("%.200s", p.Command())})
	}
	return processes
}

// isKeeper tells the keeper from a process below it that has cleared its environment, and so has the keeper's mark.
func isKeeper(p proc.Relative) bool { return p.Mark == keeperMark && !p.Inherited }

// splitTrees splits off the processes that top picks, and their descendants.
func splitTrees(all []proc.Relative, top func(proc.Relative) bool) (picked, rest []proc.Relative) {
	found := map[int]bool{}
	for grew := true; grew; {
		grew = false
		for _, p := range all {
			if !found[p.Pid] && (top(p) || found[p.Parent]) {
				found[p.Pid], picked, grew = true, append(picked, p), true
			}
		}
	}
	return picked, slices.DeleteFunc(all, func(p proc.Relative) bool { return found[p.Pid] })
}

// spawned lists the processes that commands have started, lowest id first, but for this one and the daemons.
// all is false if one of those had to be left out.
func spawned(family *proc.Family, daemons []int) (found []proc.Relative, all bool) {
	all = true
	for p := range family.All {
		if p.Pid == os.Getpid() || slices.Contains(daemons, p.Pid) {
			all = false
		} else if !isKeeper(p) {
			found = append(found, p)
		}
	}
	slices.Reverse(found)
	return found, all
}

// signalAll goes newest first, since a process that keeps forking is soon gone. It reports whether there was any.
func signalAll(processes []proc.Relative, sig syscall.Signal) bool {
	for _, p := range slices.Backward(processes) {
		p.Signal(sig)
	}
	return len(processes) > 0
}

func (h Folder) detached(daemons []int) []proc.Relative {
	all, _ := spawned(h.family(), daemons)
	if len(all) == 0 {
		return nil
	}
	sessions := map[int]bool{}
	for _, dir := range h.Dirs() {
		for _, state := range Running(dir) {
			sessions[state.Pid] = true
		}
	}
	_, detached := splitTrees(all, func(p proc.Relative) bool { return sessions[p.Session] })
	return detached
}

// Detached lists the processes that commands have started, and that belong to none that runs.
// A command may have started one of the daemons, which does not count.
func (h Folder) Detached(daemons []int) []Process { return processesOf(h.detached(daemons)) }

// EndDetached ends one of the Detached, and the processes below it. It signals no other pid.
func (h Folder) EndDetached(daemons []int, pid int) []Process {
	doomed, _ := splitTrees(h.detached(daemons), func(p proc.Relative) bool { return p.Pid == pid })
	ended, family := processesOf(doomed), h.family()
	terminate(func(sig syscall.Signal) bool {
		all, _ := spawned(family, daemons)
		doomed, _ = splitTrees(all, func(p proc.Relative) bool { return slices.ContainsFunc(doomed, p.Is) })
		return signalAll(doomed, sig)
	})
	return ended
}

// EndEverything ends every process that commands have started, but for the daemons and our own session.
// The error names those that survive.
func (h Folder) EndEverything(daemons []int) ([]Process, error) {
	family := h.family()
	ownSession, _ := unix.Getsid(0)
	find := func() ([]proc.Relative, bool) {
		found, all := spawned(family, daemons)
		return slices.DeleteFunc(found, func(p proc.Relative) bool { return p.Session == ownSession }), all
	}
	left, all := find()
	ended := processesOf(left)
	signal := func(sig syscall.Signal) bool {
		left, _ = find()
		return signalAll(left, sig)
	}
	terminate(signal)
	// A process that forks and exits without pause can slip through any one look. But the keeper knows for sure
	// whether it has a descendant, and where that does not help, many looks in a row must find nothing.
	const enoughLooks = 20
	for deadline, clean := time.Now().Add(sweepLimit), 0; time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if clean++; signal(syscall.SIGKILL) {
			clean = 0
		}
		if clean < enoughLooks {
			continue
		}
		if reply, answered := h.ask(message{Op: opQuery}); !answered || reply.Exited || !all {
			return ended, nil
		}
	}
	return ended, fmt.Errorf("not every process that an agent started could be ended; one may be another user's. Still seen: %v", processesOf(left))
}
