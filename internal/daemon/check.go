//go:build unix

package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
	"termux-mcp/server"
)

// CheckRestart makes the checks of a start, with a running daemon's own flags and environment.
func CheckRestart(daemon state.Daemon, machine termux.Host, warn func(error)) error {
	launch, known := daemon.Launch()
	if !known {
		return fmt.Errorf("process %d is of version %s, which does not record its settings", daemon.Pid, daemon.Version)
	}
	cfg, err := launch.Settings.Reload()
	if err != nil {
		return err
	}
	inst, err := instance.Open(cfg, machine, warn)
	if err != nil {
		return err
	}
	if _, err := checkSecrets(inst); err != nil {
		return err
	}
	spawner := inst.Spawner()
	spawner.Env = proc.Setenv(spawner.Env, "PATH="+launch.Path)
	shell, err := inst.CheckShell(spawner)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), owner.RestartWait)
	defer cancel()
	if out, _ := spawner.Run(ctx, "", shell.Args("echo works")...); !strings.Contains(string(out.Stdout), "works") {
		return inst.Bad("MCP_SHELL", "it does not run `echo works` when given that after -c")
	}
	port := int(inst.Port)
	if port == daemon.Port {
		port = 0 // The daemon will give it up, so only the address is in question.
	}
	listener, err := listen(inst, port)
	if err != nil {
		return err
	}
	return listener.Close()
}

// checkSecrets loads the token, if one is needed, and the owner's own certificate.
func checkSecrets(inst *instance.Instance) (token string, err error) {
	if !inst.NoAuth {
		token, err = inst.Token()
	}
	if inst.TLSCert != "" && err == nil {
		_, err = inst.Certificate()
	}
	return token, err
}

// listen binds a port on the address in the settings. Its error says what to do next.
func listen(inst *instance.Instance, port int) (net.Listener, error) {
	listener, err := server.Listen(string(inst.Host), port)
	_, unknownName := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		if daemon, running := inst.Daemon(); running && daemon.Port == port {
			return nil, fmt.Errorf("port %d is in use by termux-mcp, process %d\n"+
				"Use that daemon (see `termux-mcp status`), stop it, or pick another port with --port or MCP_PORT", port, daemon.Pid)
		}
		return nil, fmt.Errorf("port %d is in use\nStop the program that has it, or pick another port with --port or MCP_PORT", port)
	case errors.Is(err, syscall.EACCES) && port < 1024:
		return nil, inst.Bad("MCP_PORT", "only root may use a port below 1024")
	case unknownName || errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, inst.Bad("MCP_HOST", "this device has no such address; use 0.0.0.0 for all of them")
	}
	return listener, err
}
