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
	"termux-mcp/internal/policy"
	"termux-mcp/internal/protocol"
	"termux-mcp/internal/state"
	"termux-mcp/server"
)

// replyGrace is how long the last replies get at shutdown. With the time that ending the
// commands takes, it stays within the 7 s that runit's sv waits.
const replyGrace = 2 * time.Second

// handOverGrace is the same for a restart, which should not cost a copy or an upload that is under way.
// It stays within the time that `service restart` waits for the next daemon.
const handOverGrace = 15 * time.Second

func serveCommand() command {
	return command{
		name: "serve", usage: "[FLAGS]", summary: "run the HTTP daemon (the default)",
		details: `  --host ADDRESS   where to listen (0.0.0.0)
  --port NUMBER    the port (8088)
  --toolsets LIST  shell, files, device, messages, screen,
                   terminal or all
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
	ignoredHangup := signal.Ignored(syscall.SIGHUP)
	ctx, stop := untilStopped()
	defer stop()
	handOver := make(chan os.Signal, 1)
	signal.Notify(handOver, restartSignal, leaveSignal)
	token, err := d.checkSecrets()
	if err != nil {
		return err
	}
	// The port comes before the ring, so that a second start by mistake touches nothing.
	listener, err := server.Listen(string(d.Host), int(d.Port))
	if err != nil {
		return explainListen(d, err)
	}
	defer listener.Close()
	engines, err := a.toolbox(d, "daemon")
	if err != nil {
		return err
	}
	daemon := a.announce(d, engines, listener.Addr().(*net.TCPAddr).Port)
	h := server.NewHTTP(a.serverOptions(d, engines))
	failed := make(chan error, 1)
	go func() { failed <- h.Serve(listener) }()
	a.greet(daemon, token)

	var asked os.Signal
	select {
	case err = <-failed:
	case <-ctx.Done():
	case asked = <-handOver:
	}
	// The ring is free before the port is, so that the next daemon gets the same one.
	engines.close(asked != nil)
	limit := replyGrace
	if asked != nil {
		limit = handOverGrace
	}
	grace, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	h.Shutdown(grace)
	if asked != restartSignal || ctx.Err() != nil {
		return err
	}
	if ignoredHangup {
		signal.Ignore(syscall.SIGHUP) // we catch it, and only an ignored signal stays harmless across exec
	}
	return a.replaceSelf(args)
}

// announce tells the other commands where the daemon listens and how it was started.
func (a *app) announce(d device, e engines, port int) state.Daemon {
	daemon := state.Daemon{
		Pid: os.Getpid(), Version: version, Started: time.Now(),
		Host: string(d.Host), Port: port, TLSOnly: bool(d.TLSOnly), NoAuth: bool(d.NoAuth),
	}
	launch := state.Launch{Pid: daemon.Pid, Program: a.host.Self, Path: proc.Getenv(e.Spawner.Env, "PATH"), Settings: d.Snapshot()}
	if err := errors.Join(e.ring.RecordLaunch(launch), e.ring.Announce(daemon)); err != nil {
		a.warn(fmt.Errorf("`termux-mcp status` will know little of this daemon: %w", err))
	}
	if d.state.Locked() {
		a.warn(errors.New("every call is refused until `termux-mcp unlock`"))
	}
	return daemon
}

// serverOptions puts a restorer before all that reads the state folder, so that deleting the folder shuts no client out.
func (a *app) serverOptions(d device, e engines) server.Options {
	restorer := d.state.NewRestorer(e.ring, func(err error) {
		e.Sessions.Repair()
		a.warn(cmp.Or(err, errors.New("the state folder was deleted; it is made again, with the same tokens")))
	})
	e.Locked = func() bool {
		restorer.Await()
		return d.state.Locked()
	}
	opts := server.Options{Tools: e.Box, Version: version}
	opts.Owner = func(ctx context.Context, request protocol.OwnerCommand) { a.serveRemote(ctx, d, request) }
	opts.Identify = func(token string) (policy.Client, bool) {
		restorer.Await()
		return d.identify(token)
	}
	opts.Certificate = func() (tls.Certificate, error) {
		restorer.Await()
		return d.certificate()
	}
	if !d.NoAuth {
		opts.Token = func() (string, error) {
			restorer.Await()
			return d.token()
		}
	}
	return opts
}

func explainListen(d device, err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		for _, daemon := range d.state.Daemons() {
			if daemon.Port == int(d.Port) {
				return fmt.Errorf("port %d is in use by termux-mcp, process %d\n"+
					"Use that daemon (see `termux-mcp status`), stop it, or pick another port with --port or MCP_PORT", d.Port, daemon.Pid)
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
