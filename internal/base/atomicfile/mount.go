package atomicfile

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// SameMount reports whether a rename can lead from one of these folders to the other.
func SameMount(a, b string) bool {
	var statA, statB unix.Stat_t
	if unix.Stat(a, &statA) != nil || unix.Stat(b, &statB) != nil || statA.Dev != statB.Dev {
		return false
	}
	// Two mounts of one device refuse too, and Linux says so before it finds that there is no such file.
	probe := "/" + TempName("")
	return a == b || !errors.Is(Rename(a+probe, b+probe), syscall.EXDEV)
}

// HasOwners is false on FUSE, sdcardfs, FAT and exFAT, which is what Android's shared storage and cards are.
// They have no modes either, and ignore letter case.
func HasOwners(path string) bool {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return true
	}
	switch int64(stat.Type) { //nolint:unconvert // Its type differs between systems.
	case 0x65735546, 0x5dca2df5, 0x4d44, 0x2011bab0:
		return false
	}
	return true
}
