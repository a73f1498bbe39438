package proc

import (
	"slices"

	"golang.org/x/sys/unix"
)

// sessionGroups lists the process groups that have a living member in session sid.
func sessionGroups(sid int) []int {
	const zombie = 5
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return []int{sid}
	}
	var groups []int
	for i := range all {
		got, err := unix.Getsid(int(all[i].Proc.P_pid))
		group := int(all[i].Eproc.Pgid)
		if err == nil && got == sid && all[i].Proc.P_stat != zombie && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return groups
}

func ignoredSignals() uint64 { return 0 }
