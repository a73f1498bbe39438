//go:build unix

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/state"
	"termux-mcp/server"
)

const (
	// restartSignal makes a daemon replace itself with the program as it now is on disk. It keeps its
	// process id, and so its terminal or supervisor, and its environment.
	restartSignal = syscall.SIGUSR1
	// leaveSignal makes it exit with its commands running, for runit to start the next one.
	leaveSignal = syscall.SIGUSR2

	// handOverGrace is how long either waits for a transfer or a change that is under way.
	// It stays within the time that `service restart` waits for the next daemon.
	handOverGrace = 15 * time.Second

	// handOverVar carries a handOver across the exec. Commands do not inherit it.
	handOverVar = "TERMUX_MCP_HANDOVER"
)

// holdings are what make a process the daemon: its port and its session folder's lock. A daemon keeps them to its very end,
// and across a restart, so at no moment is a client refused or the owner told that nothing runs.
type holdings struct {
	port, sessionDir *os.File
	address          string // that the port was bound for, as the settings gave it
	service          bool   // runit started this process
}

// handOver is holdings as they cross an exec. The next program may be a later release, so a field is never renamed.
type handOver struct {
	Pid        int    `json:"pid"`
	Port       int    `json:"port_fd"`
	SessionDir int    `json:"sessions_fd"`
	Address    string `json:"address"`
	Service    bool   `json:"service"`
}

// inherit takes up what this process held before it restarted. It must come before any program is started.
func (a *app) inherit() (held holdings, restarted bool) {
	var h handOver
	if json.Unmarshal([]byte(proc.Getenv(a.env, handOverVar)), &h) != nil || h.Pid != os.Getpid() {
		return holdings{}, false
	}
	syscall.CloseOnExec(h.Port)
	syscall.CloseOnExec(h.SessionDir)
	return holdings{os.NewFile(uintptr(h.Port), "port"), os.NewFile(uintptr(h.SessionDir), "sessionDir"), h.Address, h.Service}, true
}

// listen binds the port, unless it is held already and the settings still ask for it.
func (h *holdings) listen(d device) (net.Listener, error) {
	defer h.port.Close()
	address := net.JoinHostPort(string(d.Host), fmt.Sprint(int(d.Port)))
	if address == h.address {
		return net.FileListener(h.port)
	}
	h.port.Close()
	h.address = address
	listener, err := server.Listen(string(d.Host), int(d.Port))
	return listener, explainListen(d, err)
}

// keep holds the port and the session folder beyond the closing of the server and the engines.
func (h *holdings) keep(listener net.Listener, sessionDir *state.SessionDir) error {
	var portErr, dirErr error
	h.port, portErr = listener.(*net.TCPListener).File()
	h.sessionDir, dirErr = sessionDir.ShareLock()
	return errors.Join(portErr, dirErr)
}

// release frees the session folder before the port, so that the next daemon gets the same one.
func (h *holdings) release() {
	h.sessionDir.Close()
	h.port.Close()
}

// replaceSelf returns only if it fails.
func (a *app) replaceSelf(args []string, held holdings) error {
	path, argv := a.host.Self, slices.Concat([]string{os.Args[0], "serve"}, args)
	if a.host.Linker != "" { // the Google Play build may not execute its own files, but the linker may load them
		path, argv = a.host.Linker, slices.Insert(argv, 1, a.host.Self)
	}
	// Only an ignored signal stays harmless until the next program has its handlers. A request
	// that is dropped meanwhile is met all the same, as that program reads the settings afterwards.
	signal.Ignore(restartSignal, leaveSignal)

	syscall.ForkLock.RLock() // no child may get the descriptors
	defer syscall.ForkLock.RUnlock()
	h := handOver{os.Getpid(), int(held.port.Fd()), int(held.sessionDir.Fd()), held.address, held.service}
	_, portErr := unix.FcntlInt(uintptr(h.Port), unix.F_SETFD, 0)
	_, dirErr := unix.FcntlInt(uintptr(h.SessionDir), unix.F_SETFD, 0)
	text, err := json.Marshal(h)
	if err = errors.Join(err, portErr, dirErr); err == nil {
		err = syscall.Exec(path, argv, proc.Setenv(a.env, handOverVar+"="+string(text)))
	}
	return fmt.Errorf("cannot restart as %s: %w", a.host.Self, err)
}

// relieveOrphans asks each daemon that has outlived its runit to make way for this one. Their commands run on.
func (a *app) relieveOrphans(ctx context.Context, d device) {
	for _, orphan := range serviceDaemons(d.state) {
		a.warn(fmt.Errorf("termux-services was killed, so this daemon takes over from process %d", orphan.Pid))
		owner.Await(restartWait, func() bool {
			if _, listed := daemonWithPid(d.state.Daemons(), orphan.Pid); listed {
				return ctx.Err() != nil || owner.Signal(orphan, leaveSignal) != nil
			}
			return owner.Exited(orphan.Pid)
		})
	}
}
