package keeper

import (
	"net"
	"os"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/rawfd"
)

// canKeep says that a keeper can be a process of its own here.
const canKeep = true

// adoptOrphans makes us the parent of each process below us whose own parent dies.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, their mark still finds them
}

func sameUser(c *net.UnixConn) (same bool) {
	rawfd.Control(c, func(fd int) {
		peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		same = err == nil && int(peer.Uid) == os.Geteuid()
	})
	return same
}

// growPipe asks for room for size bytes, up to what any user may have.
func growPipe(fd, size int) {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, min(size, 1<<20)) // a smaller one works too
}

func splice(from, to, size int) (int, error) {
	n, err := unix.Splice(from, nil, to, nil, size, unix.SPLICE_F_NONBLOCK)
	return int(n), err
}
