// Package rawfd reaches the descriptor of a file or socket that Go goes on using. File.Fd would make it block.
package rawfd

import "syscall"

// Control runs do on the descriptor, which stays open meanwhile. It does nothing if c is closed.
func Control(c syscall.Conn, do func(fd int)) {
	if raw, err := c.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { do(int(fd)) })
	}
}
