package proc

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Relative is a living process of a Family.
type Relative struct {
	Pid, Parent, Session int

	Mark      string // its own, or that of its nearest ancestor that has one
	Inherited bool   // it is the ancestor's
	started   string
}

// Family finds the processes that have a mark in their environment, and all their descendants.
// The mark survives a change of parent or session, and descent survives a cleared environment.
// It remembers what it has seen, so a second scan is quick; make a new one for each job.
type Family struct {
	variable, suffix string

	known map[int]*Relative // nil for a process that is no member
}

// NewFamily finds those in whose environment the variable is a mark followed by the suffix.
func NewFamily(variable, suffix string) *Family {
	return &Family{variable: variable, suffix: suffix, known: map[int]*Relative{}}
}

// All yields the members, highest id first: a process that keeps forking is soon gone.
func (f *Family) All(yield func(Relative) bool) {
	for _, pid := range slices.Backward(pids()) {
		if r := f.look(pid); r != nil && !yield(*r) {
			return
		}
	}
}

func (f *Family) look(pid int) *Relative {
	before, seen := f.known[pid]
	if pid <= 1 || seen && before == nil {
		return nil
	}
	r, alive := inspect(pid)
	if !alive {
		return nil
	}
	f.known[pid] = nil // which also ends a cycle of parents, as ids that are reused meanwhile could make
	if seen && before.started == r.started {
		r.Mark, r.Inherited = before.Mark, before.Inherited
	} else if r.Mark = f.mark(pid); r.Mark == "" {
		parent := f.look(r.Parent)
		if _, sure := f.known[r.Parent]; parent == nil && !sure && r.Parent > 1 {
			delete(f.known, pid) // its parent has just died, and the next one may be a member
		}
		if parent == nil {
			return nil
		}
		r.Mark, r.Inherited = parent.Mark, true
	}
	f.known[pid] = &r
	return &r
}

func (f *Family) mark(pid int) string {
	env, _ := os.ReadFile(procFile(pid, "environ"))
	for pair := range bytes.SplitSeq(env, []byte{0}) {
		if value, ok := bytes.CutPrefix(pair, []byte(f.variable+"=")); ok && bytes.HasSuffix(value, []byte(f.suffix)) {
			return string(value[:len(value)-len(f.suffix)])
		}
	}
	return ""
}

// Is reports whether both are the same process.
func (r Relative) Is(other Relative) bool { return r.Pid == other.Pid && r.started == other.started }

// Signal signals the process, unless its id has passed to another since it was found.
func (r Relative) Signal(sig syscall.Signal) {
	if now, alive := inspect(r.Pid); alive && now.Is(r) {
		_ = syscall.Kill(r.Pid, sig) // it may have ended just now
	}
}

// Command is the process's arguments, joined by spaces.
func (r Relative) Command() string {
	args, _ := os.ReadFile(procFile(r.Pid, "cmdline"))
	return strings.TrimSpace(strings.ReplaceAll(string(args), "\x00", " "))
}

// CountOwn counts this user's living processes, or returns 0 where /proc does not show them.
func CountOwn() (n int) {
	for _, pid := range pids() {
		var info syscall.Stat_t
		if syscall.Stat(procFile(pid, ""), &info) == nil && int(info.Uid) == os.Getuid() && !zombie(pid) {
			n++
		}
	}
	return n
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }
