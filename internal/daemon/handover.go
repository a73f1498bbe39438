//go:build unix

package daemon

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
	"termux-mcp/internal/instance"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
)

const (
	// leaveSignal makes a daemon exit with its commands running, for runit to start the next one.
	leaveSignal = syscall.SIGUSR2

	// handOverGrace is how long that or a restart waits for a transfer or a change that is under way.
	// It stays within the time that `service restart` waits for the next daemon.
	handOverGrace = 15 * time.Second
)

// heldFiles are what make a process the daemon: its port and its session folder's lock. A daemon keeps them to its very end,
// and across a restart, so at no moment is a client refused or the owner told that nothing runs.
type heldFiles struct {
	port, sessionDir *os.File
	address          string // that the port was bound for, as the settings gave it
	service          bool   // runit started this process
}

// handOver is heldFiles as they cross an exec. The next program may be a later release, so a field is never renamed.
type handOver struct {
	Pid        int    `json:"pid"`
	Port       int    `json:"port_fd"`
	SessionDir int    `json:"sessions_fd"`
	Address    string `json:"address"`
	Service    bool   `json:"service"`
}

// inherit takes up what this process held before it restarted. It must come before any program is started.
func inherit(env []string) (held heldFiles, restarted bool) {
	var h handOver
	if json.Unmarshal([]byte(proc.Getenv(env, instance.HandOverVar)), &h) != nil || h.Pid != os.Getpid() {
		return heldFiles{}, false
	}
	syscall.CloseOnExec(h.Port)
	syscall.CloseOnExec(h.SessionDir)
	return heldFiles{os.NewFile(uintptr(h.Port), "port"), os.NewFile(uintptr(h.SessionDir), "sessionDir"), h.Address, h.Service}, true
}

// listen binds the port, unless it is held already and the settings still ask for it.
func (h *heldFiles) listen(inst *instance.Instance) (net.Listener, error) {
	defer h.port.Close()
	address := net.JoinHostPort(string(inst.Host), fmt.Sprint(int(inst.Port)))
	if address == h.address {
		return net.FileListener(h.port)
	}
	h.port.Close()
	h.address = address
	return listen(inst, int(inst.Port))
}

// keep holds the port and the session folder beyond the closing of the server and the engines.
func (h *heldFiles) keep(listener net.Listener, sessionDir *state.SessionDir) error {
	var portErr, dirErr error
	h.port, portErr = listener.(*net.TCPListener).File()
	h.sessionDir, dirErr = sessionDir.ShareLock()
	return errors.Join(portErr, dirErr)
}

// release frees the session folder before the port, so that the next daemon gets the same one.
func (h *heldFiles) release() {
	h.sessionDir.Close()
	h.port.Close()
}

// replaceSelf returns only if it fails.
func (h *heldFiles) replaceSelf(machine termux.Host, args, env []string) error {
	path, argv := machine.Self, slices.Concat([]string{os.Args[0], "serve"}, args)
	if machine.Linker != "" { // the Google Play build may not execute its own files, but the linker may load them
		path, argv = machine.Linker, slices.Insert(argv, 1, machine.Self)
	}
	// Only an ignored signal stays harmless until the next program has its handlers. A request
	// that is dropped meanwhile is met all the same, as that program reads the settings afterwards.
	signal.Ignore(owner.RestartSignal, leaveSignal)

	syscall.ForkLock.RLock() // no child may get the descriptors
	defer syscall.ForkLock.RUnlock()
	next := handOver{os.Getpid(), int(h.port.Fd()), int(h.sessionDir.Fd()), h.address, h.service}
	_, portErr := unix.FcntlInt(uintptr(next.Port), unix.F_SETFD, 0)
	_, dirErr := unix.FcntlInt(uintptr(next.SessionDir), unix.F_SETFD, 0)
	text, err := json.Marshal(next)
	if err = errors.Join(err, portErr, dirErr); err == nil {
		err = syscall.Exec(path, argv, proc.Setenv(env, instance.HandOverVar+"="+string(text)))
	}
	return fmt.Errorf("cannot restart as %s: %w", machine.Self, err)
}

// replaceOrphans asks each daemon that has outlived its runit to make way for this one. Their commands run on.
func replaceOrphans(ctx context.Context, inst *instance.Instance) {
	o := owner.Owner{Instance: inst}
	for _, orphan := range o.ServiceDaemons() {
		inst.Warn(fmt.Errorf("termux-services was killed, so this daemon takes over from process %d", orphan.Pid))
		owner.Await(owner.RestartWait, func() bool {
			if _, listed := o.DaemonWithPid(orphan.Pid); listed {
				return ctx.Err() != nil || owner.Signal(orphan, leaveSignal) != nil
			}
			return owner.Exited(orphan.Pid)
		})
	}
}
