package proc

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const zombieState = 5

func zombie(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == zombieState
}

// Without /proc, a Family has no members.

func pids() []int { return nil }

func inspect(int) (Relative, bool) { return Relative{}, false }

// members lists the living processes in session sid.
func members(sid int) []member {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return []member{{sid, sid}}
	}
	var found []member
	for i := range all {
		pid := int(all[i].Proc.P_pid)
		got, err := unix.Getsid(pid)
		if err == nil && got == sid && all[i].Proc.P_stat != zombieState {
			found = append(found, member{pid, int(all[i].Eproc.Pgid)})
		}
	}
	return found
}

// birth is the time at which a process started, or empty if there is no such process.
func birth(pid int) string {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Proc.P_starttime.Nano())
}

func ignoredSignals() uint64 { return 0 }
