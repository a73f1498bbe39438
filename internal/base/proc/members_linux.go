package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// members lists the living processes in session sid.
func members(sid int) []member {
	all := pids()
	if len(all) == 0 {
		return leaderOnly(sid)
	}
	var found []member
	for _, pid := range all {
		got, _, errno := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(pid), 0, 0)
		if errno != 0 || int(got) != sid {
			continue
		}
		if zombie(pid) {
			continue
		}
		if group, err := syscall.Getpgid(pid); err == nil {
			found = append(found, member{pid, group})
		}
	}
	return found
}

// pids lists the processes that /proc shows.
func pids() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	var all []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			all = append(all, pid)
		}
	}
	return all
}

func zombie(pid int) bool { return isZombie(stat(pid)) }

// isZombie counts the threads, since a process whose first thread has exited is shown as a zombie too.
func isZombie(fields []string) bool {
	return len(fields) > statThreads && fields[0] == "Z" && fields[statThreads] == "1"
}

// The indexes of fields in what stat returns.
const statParent, statSession, statThreads, statStart = 1, 3, 17, 19

func leaderOnly(sid int) []member {
	if syscall.Kill(-sid, 0) != nil {
		return nil
	}
	return []member{{sid, sid}}
}

// stat returns the fields of /proc/PID/stat that follow the name, which may hold any character.
func stat(pid int) []string {
	// It is read for every process in turn, and os.ReadFile would make four times as many system calls.
	fd, err := syscall.Open(procFile(pid, "stat"), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var buffer [1024]byte // more than the fields that we use can take
	n, _ := syscall.Read(fd, buffer[:])
	text := buffer[:max(n, 0)]
	return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// birth is the boot and the clock tick in which a process started, or empty if there is no such process.
func birth(pid int) string {
	fields := stat(pid)
	if len(fields) <= statStart {
		return ""
	}
	return bootID() + "/" + fields[statStart]
}

// ignoredSignals reads the kernel's mask, since Go does not track the job-control signals.
func ignoredSignals() uint64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "SigIgn:\t")
	hex, _, _ := strings.Cut(rest, "\n")
	mask, _ := strconv.ParseUint(hex, 16, 64)
	return mask
}

// inspect describes a living process, without its Mark.
func inspect(pid int) (Relative, bool) {
	fields := stat(pid)
	if len(fields) <= statStart || isZombie(fields) {
		return Relative{}, false
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(fields[field])
		return n
	}
	return Relative{Pid: pid, Parent: number(statParent), Session: number(statSession), started: fields[statStart]}, true
}
