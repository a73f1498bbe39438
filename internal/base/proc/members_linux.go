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
	dir, err := os.Open("/proc")
	if err != nil {
		return leaderOnly(sid)
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	var found []member
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		got, _, errno := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(pid), 0, 0)
		if errno != 0 || int(got) != sid {
			continue
		}
		if fields := stat(pid); len(fields) > 0 && fields[0] == "Z" {
			continue
		}
		if group, err := syscall.Getpgid(pid); err == nil {
			found = append(found, member{pid, group})
		}
	}
	return found
}

func leaderOnly(sid int) []member {
	if syscall.Kill(-sid, 0) != nil {
		return nil
	}
	return []member{{sid, sid}}
}

// stat returns the fields of /proc/PID/stat that follow the name, which may hold any character.
func stat(pid int) []string {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// birth is the boot and the clock tick in which a process started, or empty if there is no such process.
func birth(pid int) string {
	const startTime = 19
	fields := stat(pid)
	if len(fields) <= startTime {
		return ""
	}
	return bootID() + "/" + fields[startTime]
}

// ignoredSignals reads the kernel's mask, since Go does not track the job-control signals.
func ignoredSignals() uint64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "SigIgn:\t")
	hex, _, _ := strings.Cut(rest, "\n")
	mask, _ := strconv.ParseUint(hex, 16, 64)
	return mask
}
