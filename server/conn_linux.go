package server

import "golang.org/x/sys/unix"

func unacknowledged(fd int) int {
	n, _ := unix.IoctlGetInt(fd, unix.TIOCOUTQ)
	return n
}
