package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/atomicfile"
)

// getVersion is FS_IOC_GETVERSION, whose number holds the size of a C long.
const getVersion = 0x80007601 | strconv.IntSize/8<<16

// identity is the folder's inode number with its generation, as a new folder often gets the number of the last one
// that was removed. It is empty where there are no generations, as on shared storage.
func (p Path) identity(info fs.FileInfo) string {
	dir, err := p.Open(os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return ""
	}
	defer dir.Close()
	if !atomicfile.HasOwners(p.Abs) {
		return ""
	}
	generation, err := unix.IoctlGetInt(int(dir.Fd()), getVersion)
	if err != nil || generation == 0 {
		return ""
	}
	return fmt.Sprintf("%x.%x", Stat(info).Ino, uint32(generation))
}

// Lease makes each program that opens f for writing wait until EndLease. It reports busy, and takes no lease, if one has
// it open already. Only a file's owner gets a lease, so on shared storage both results are false.
func Lease(f *os.File) (held, busy bool) {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return err == nil, errors.Is(err, unix.EAGAIN)
}

// LeaseWanted reports whether a program is waiting to write to the leased file.
func LeaseWanted(f *os.File) bool {
	kind, err := unix.FcntlInt(f.Fd(), unix.F_GETLEASE, 0)
	return err == nil && kind != unix.F_RDLCK
}

// EndLease lets writers in. Closing f would not, while a child between fork and exec shares the descriptor.
func EndLease(f *os.File) { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK) }
