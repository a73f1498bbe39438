//go:build unix

// Package daemon is the life of a process that serves the tools, over HTTP or stdio: its start, its restart and its end.
package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/protocol"
	"termux-mcp/internal/state"
	"termux-mcp/server"
)

// replyGrace is how long the last replies get at shutdown. With the time that ending the
// commands takes, it stays within the 7 s that runit's sv waits.
const replyGrace = 2 * time.Second

// Options configure Serve.
type Options struct {
	Env, Args []string // this process's, for its restart; Args follow the word serve
	Version   string
	Stderr    io.Writer
	// Open loads the settings. Serve calls it only once it has claimed its signals and inherited files.
	Open func() (*instance.Instance, error)
	// UnderRunit reports whether runit has started this process.
	UnderRunit func() bool
	// Listening is called once clients can connect.
	Listening func(daemon state.Daemon, token string)
	// Remote runs a paired laptop's status, log or lock.
	Remote func(context.Context, state.Dir, protocol.OwnerCommand)
}

// UntilStopped ends when the process is asked to stop, and prepares the signals of children.
func UntilStopped() (context.Context, context.CancelFunc) {
	stops := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores it
		stops = append(stops, syscall.SIGHUP)
	}
	proc.ResetChildSignals()
	// Otherwise a closed stdout or log pipe would kill us and leave the commands running.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(context.Background(), stops...)
}

// Serve runs the HTTP daemon until it is stopped. At a restart it replaces the process, and does not return.
func Serve(o Options) error {
	held, restarted := inherit(o.Env)
	defer held.release()
	ignoredHangup := signal.Ignored(syscall.SIGHUP)
	ctx, stop := UntilStopped()
	defer stop()
	handOver := make(chan os.Signal, 1)
	// When replaceSelf ignores these, one that comes at that instant is treated as it was before Notify, which must not be fatal.
	signal.Ignore(owner.RestartSignal, leaveSignal)
	signal.Notify(handOver, owner.RestartSignal, leaveSignal)
	inst, err := o.Open()
	if err != nil {
		return err
	}
	token, err := checkSecrets(inst)
	if err != nil {
		return err
	}
	if !restarted && o.UnderRunit() {
		held.service = true
		replaceOrphans(ctx, inst)
	}
	if ctx.Err() != nil {
		return nil
	}
	// The port comes before the session folder, so that a second start by mistake touches nothing.
	listener, err := held.listen(inst)
	if err != nil {
		return err
	}
	defer listener.Close()
	heldDir := held.sessionDir
	held.sessionDir = nil
	e, err := openEngines(inst, "daemon", heldDir)
	if err != nil {
		return err
	}
	defer inst.AwaitScans()
	daemon := e.announce(o.Version, listener.Addr().(*net.TCPAddr).Port, held.service)
	h := server.NewHTTP(e.serverOptions(o))
	go func() { _ = h.Serve(listener) }() // It ends only when the listener is closed.
	o.Listening(daemon, token)

	asked, grace := awaitEnd(ctx, handOver, e.Budget.UnderWay, o.Stderr)
	err = held.keep(listener, e.sessionDir)
	e.close(asked != nil)
	// A stop that comes now cuts the grace short.
	last, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(replyGrace, cancel) })
	h.Shutdown(last)
	if asked != owner.RestartSignal || ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot restart: %w", err)
	}
	if ignoredHangup {
		signal.Ignore(syscall.SIGHUP) // We catch it, and only an ignored signal stays harmless across exec.
	}
	return held.replaceSelf(inst.Machine, o.Args, o.Env)
}

// ServeStdio serves one client until its input ends or the process is stopped, and then ends its commands.
func ServeStdio(inst *instance.Instance, version string, in io.Reader, out io.Writer) error {
	ctx, stop := UntilStopped()
	defer stop()
	e, err := openEngines(inst, "stdio", nil)
	if err != nil {
		return err
	}
	defer inst.AwaitScans()
	s := &server.Stdio{Tools: e.Box, Version: version}
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(in, out) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	e.close(false)
	s.Shutdown(replyGrace)
	return err
}

// awaitEnd returns when the daemon should stop answering. asked is the signal that it hands over for, or nil
// for a stop, which overrides it. grace is how long the calls that are then under way may take.
func awaitEnd(stopped context.Context, handOver <-chan os.Signal, underWay *policy.Tally, log io.Writer) (asked os.Signal, grace time.Duration) {
	select {
	case <-stopped.Done():
	case asked = <-handOver:
	}
	deadline := time.Now().Add(handOverGrace)
	if asked != nil && !underWay.Idle() {
		fmt.Fprintf(log, "Restarting once the calls under way have ended, or in %v.\n", handOverGrace)
	}
	owner.Await(handOverGrace, func() bool { return stopped.Err() != nil || underWay.Idle() })
	if stopped.Err() != nil {
		return nil, replyGrace
	}
	return asked, max(replyGrace, time.Until(deadline))
}

// announce tells the owner's commands where the daemon listens and how it was started.
func (e engines) announce(version string, port int, service bool) state.Daemon {
	inst := e.inst
	daemon := state.Daemon{
		Pid: os.Getpid(), Version: version, Started: time.Now(),
		Host: string(inst.Host), Port: port, TLSOnly: bool(inst.TLSOnly), NoAuth: bool(inst.NoAuth),
		Records: e.RecordsCommands, Unrecorded: e.unrecorded,
	}
	launch := state.Launch{
		Pid: daemon.Pid, Program: inst.Machine.Self, Path: proc.Getenv(e.Spawner.Env, "PATH"), Settings: inst.Snapshot(), Service: service,
	}
	if err := errors.Join(e.sessionDir.RecordLaunch(launch), e.sessionDir.Announce(daemon)); err != nil {
		e.Warn(fmt.Errorf("`termux-mcp status` will know little of this daemon: %w", err))
	}
	if inst.State.Locked() {
		e.Warn(errors.New("every call is refused until `termux-mcp unlock`"))
	}
	return daemon
}

// serverOptions has each read of the state folder wait until a deleted one is restored, so that no client is shut out.
func (e engines) serverOptions(o Options) server.Options {
	inst := e.inst
	restorer := inst.State.NewRestorer(e.sessionDir, func(err error) {
		e.Sessions.Repair()
		e.Warn(cmp.Or(err, errors.New("the state folder was deleted; it is made again, with the same tokens")))
	})
	e.Locked = func() bool {
		restorer.Await()
		return inst.State.Locked()
	}
	opts := server.Options{Tools: e.Box, Version: o.Version}
	opts.Owner = func(ctx context.Context, request protocol.OwnerCommand) { o.Remote(ctx, inst.State, request) }
	opts.Identify = func(token string) (policy.Client, bool) {
		restorer.Await()
		c, found := inst.State.Identify(token)
		return policy.Client{Name: c.Name, Folders: c.Folders, ReadOnly: c.ReadOnly}, found
	}
	opts.Certificate = func() (tls.Certificate, error) {
		restorer.Await()
		return inst.Certificate()
	}
	if !inst.NoAuth {
		opts.Token = func() (string, error) {
			restorer.Await()
			return inst.Token()
		}
	}
	return opts
}
