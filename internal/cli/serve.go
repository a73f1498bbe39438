//go:build unix

package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/state"
	"termux-mcp/server"
)

// replyGrace is how long the last replies get at shutdown. With the time that ending the
// commands takes, it stays within the 7 s that runit's sv waits.
const replyGrace = 2 * time.Second

func serveCommand() command {
	return command{
		name: "serve", usage: "[FLAGS]", summary: "run the HTTP daemon (the default)",
		details: `  --host ADDRESS   where to listen (0.0.0.0)
  --port NUMBER    the port (8088)
  --toolsets LIST  shell, files, device, terminal or all
  --no-auth        let in anyone who reaches the port

Example: termux-mcp serve --port 9000`,
		run: (*app).serve,
	}
}

// untilStopped ends when the process is asked to stop, and prepares the signals of children.
func untilStopped() (context.Context, context.CancelFunc) {
	stops := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	proc.ResetChildSignals()
	// Otherwise a closed stdout or log pipe would kill us and leave the commands running.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(context.Background(), stops...)
}

func (a *app) serve(args []string) error {
	d, err := a.open(args, "host", "port", "no-auth", "toolsets")
	if err != nil {
		return err
	}
	ctx, stop := untilStopped()
	defer stop()
	opts := server.Options{Version: version, Certificate: d.certificate, Identify: d.identify}
	var token string
	if !d.NoAuth {
		opts.Token = d.token
		token, err = d.token()
	}
	if d.TLSCert != "" && err == nil {
		_, err = d.certificate()
	}
	if err != nil {
		return err
	}
	// The port comes before the ring, so that a second start by mistake touches nothing.
	listener, err := server.Listen(string(d.Host), int(d.Port))
	if err != nil {
		return explainListen(d, err)
	}
	defer listener.Close()
	box, ring, err := a.toolbox(d, "daemon")
	if err != nil {
		return err
	}
	daemon := state.Daemon{
		Pid: os.Getpid(), Version: version, Started: time.Now(), Host: string(d.Host),
		Port: listener.Addr().(*net.TCPAddr).Port, TLSOnly: bool(d.TLSOnly), NoAuth: bool(d.NoAuth),
	}
	launch := state.Launch{Pid: daemon.Pid, Program: a.host.Self, Args: args, Path: proc.Getenv(box.Spawner.Env, "PATH"), Settings: d.Snapshot()}
	if err := errors.Join(ring.RecordLaunch(launch), ring.Announce(daemon)); err != nil {
		a.warn(fmt.Errorf("`termux-mcp status` will know little of this daemon: %w", err))
	}
	opts.Tools = box
	a.keepState(d, ring, &opts)
	h := server.NewHTTP(opts)
	failed := make(chan error, 1)
	go func() { failed <- h.Serve(listener) }()
	a.greet(daemon, token)

	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	// Ending the commands answers the calls that wait. The ring is free before the port is,
	// so that the next daemon gets the same one.
	box.Sessions.Close()
	ring.Release()
	grace, cancel := context.WithTimeout(context.Background(), replyGrace)
	defer cancel()
	h.Shutdown(grace)
	return err
}

// keepState makes the state folder again if it is deleted, and holds requests back until it is there.
func (a *app) keepState(d device, ring *state.Ring, opts *server.Options) {
	keeper := d.state.Keep(ring, func(err error) {
		a.warn(cmp.Or(err, errors.New("the state folder was deleted; it is made again, with the same tokens")))
	})
	opts.Tools.Locked = func() bool {
		keeper.Await()
		return d.state.Locked()
	}
	opts.Certificate = func() (tls.Certificate, error) {
		keeper.Await()
		return d.certificate()
	}
	if opts.Token != nil {
		opts.Token = func() (string, error) {
			keeper.Await()
			return d.token()
		}
	}
}

func explainListen(d device, err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		for _, daemon := range d.state.Daemons() {
			if daemon.Port == int(d.Port) {
				return fmt.Errorf("port %d is in use by termux-mcp, process %d\nUse that daemon (see `termux-mcp status`), stop it, or pick another port with --port or MCP_PORT", d.Port, daemon.Pid)
			}
		}
		return fmt.Errorf("port %d is in use\nStop the program that has it, or pick another port with --port or MCP_PORT", d.Port)
	case errors.Is(err, syscall.EACCES) && d.Port < 1024:
		return d.Bad("MCP_PORT", "only root may use a port below 1024")
	}
	if _, unknown := errors.AsType[*net.DNSError](err); unknown || errors.Is(err, syscall.EADDRNOTAVAIL) {
		return d.Bad("MCP_HOST", "this device has no such address; use 0.0.0.0 for all of them")
	}
	return err
}
