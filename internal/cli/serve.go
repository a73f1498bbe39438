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
	"termux-mcp/internal/owner"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/protocol"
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
	held, restarted := a.inherit()
	defer held.release()
	ignoredHangup := signal.Ignored(syscall.SIGHUP)
	ctx, stop := untilStopped()
	defer stop()
	handOver := make(chan os.Signal, 1)
	signal.Notify(handOver, restartSignal, leaveSignal)
	d, err := a.open(args, "host", "port", "no-auth", "toolsets")
	if err != nil {
		return err
	}
	token, err := d.checkSecrets()
	if err != nil {
		return err
	}
	if !restarted && a.serviceLayout().IsParent() {
		held.service = true
		a.relieveOrphans(ctx, d)
	}
	if ctx.Err() != nil {
		return nil
	}
	// The port comes before the session folder, so that a second start by mistake touches nothing.
	listener, err := held.listen(d)
	if err != nil {
		return err
	}
	defer listener.Close()
	d.heldSessionDir, held.sessionDir = held.sessionDir, nil
	engines, err := a.toolbox(d, "daemon")
	if err != nil {
		return err
	}
	daemon := a.announce(d, engines, listener.Addr().(*net.TCPAddr).Port, held.service)
	h := server.NewHTTP(a.serverOptions(d, engines))
	go func() { _ = h.Serve(listener) }() // it ends only when the listener is closed
	a.greet(daemon, token)

	asked, grace := a.awaitEnd(ctx, handOver, engines.Budget.UnderWay)
	err = held.keep(listener, engines.sessionDir)
	engines.close(asked != nil)
	// A stop that comes now cuts the grace short.
	last, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(replyGrace, cancel) })
	h.Shutdown(last)
	if asked != restartSignal || ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot restart: %w", err)
	}
	if ignoredHangup {
		signal.Ignore(syscall.SIGHUP) // we catch it, and only an ignored signal stays harmless across exec
	}
	return a.replaceSelf(args, held)
}

// awaitEnd returns when the daemon should stop answering. asked is the signal that it hands over for, or nil
// for a stop, which overrides it. grace is how long the calls that are then under way may take.
func (a *app) awaitEnd(stopped context.Context, handOver <-chan os.Signal, underWay *policy.Tally) (asked os.Signal, grace time.Duration) {
	select {
	case <-stopped.Done():
	case asked = <-handOver:
	}
	deadline := time.Now().Add(handOverGrace)
	if asked != nil && !underWay.Idle() {
		fmt.Fprintf(a.stderr, "Restarting once the calls under way have ended, or in %v.\n", handOverGrace)
	}
	owner.Await(handOverGrace, func() bool { return stopped.Err() != nil || underWay.Idle() })
	if stopped.Err() != nil {
		return nil, replyGrace
	}
	return asked, max(replyGrace, time.Until(deadline))
}

// announce tells the other commands where the daemon listens and how it was started.
func (a *app) announce(d device, e engines, port int, service bool) state.Daemon {
	daemon := state.Daemon{
		Pid: os.Getpid(), Version: version, Started: time.Now(),
		Host: string(d.Host), Port: port, TLSOnly: bool(d.TLSOnly), NoAuth: bool(d.NoAuth),
		Records: e.RecordsCommands, Unrecorded: e.unrecorded,
	}
	launch := state.Launch{
		Pid: daemon.Pid, Program: a.host.Self, Path: proc.Getenv(e.Spawner.Env, "PATH"), Settings: d.Snapshot(), Service: service,
	}
	if err := errors.Join(e.sessionDir.RecordLaunch(launch), e.sessionDir.Announce(daemon)); err != nil {
		a.warn(fmt.Errorf("`termux-mcp status` will know little of this daemon: %w", err))
	}
	if d.state.Locked() {
		a.warn(errors.New("every call is refused until `termux-mcp unlock`"))
	}
	return daemon
}

// serverOptions puts a restorer before all that reads the state folder, so that deleting the folder shuts no client out.
func (a *app) serverOptions(d device, e engines) server.Options {
	restorer := d.state.NewRestorer(e.sessionDir, func(err error) {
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

// explainListen adds the next step to an error from Listen, and passes nil on.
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
