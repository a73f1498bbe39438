package spool

import (
	"os"

	"golang.org/x/sys/unix"
)

// unread is the number of bytes that wait in a pipe.
func unread(pipe int) int64 {
	n, _ := unix.IoctlGetUint32(pipe, unix.TIOCINQ) // Linux's other name for FIONREAD
	return int64(n)
}

// splice moves up to n bytes from a pipe to a file, and returns how many.
func splice(pipe int, file *os.File, n int64) int64 {
	moved, _ := unix.Splice(pipe, nil, int(file.Fd()), nil, int(n), unix.SPLICE_F_NONBLOCK) // on failure the caller reads instead
	return max(0, int64(moved))                                                             //nolint:unconvert // an int on 32-bit systems
}
