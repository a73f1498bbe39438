package proc

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// sessionGroups lists the process groups that have a living member in session sid.
func sessionGroups(sid int) []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return leaderGroup(sid)
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	var groups []int
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		if got, _, errno := syscall.RawSyscall(syscall.SYS_GETSID, uintptr(pid), 0, 0); errno != 0 || int(got) != sid {
			continue
		}
		// After the name, which may hold any character: state, parent, group.
		stat, _ := os.ReadFile("/proc/" + name + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 0 && fields[0] == "Z" {
			continue
		}
		if group, err := syscall.Getpgid(pid); err == nil && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return groups
}

func leaderGroup(sid int) []int {
	if syscall.Kill(-sid, 0) != nil {
		return nil
	}
	return []int{sid}
}

// ignoredSignals reads the kernel's mask, since Go does not track the job-control signals.
func ignoredSignals() uint64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "SigIgn:\t")
	hex, _, _ := strings.Cut(rest, "\n")
	mask, _ := strconv.ParseUint(hex, 16, 64)
	return mask
}
