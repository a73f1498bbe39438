package keeper

import (
	"errors"
	"net"
)

// macOS has no subreaper, splice or /proc, so each daemon is its own keeper.
const canKeep = false

func adoptOrphans() {}

func sameUser(*net.UnixConn) bool { return false }

func growPipe(_, _ int) {}

func splice(_, _, _ int) (int, error) { return 0, errors.ErrUnsupported }
