//go:build unix

package cli

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"termux-mcp/internal/state"
	"termux-mcp/internal/termux/service"
	"termux-mcp/session"
)

// stopWait is how long a daemon gets to end its commands and exit, before it is killed.
const stopWait = 10 * time.Second

func stopCommand() command {
	return command{
		name: "stop", summary: "stop the daemon, and end its commands",
		details: "It works however the daemon was started, and also ends the\ncommands that a killed daemon has left running.",
		run:     (*app).stop,
	}
}

func killCommand() command {
	return command{
		name: "kill", usage: "SESSION", summary: "end one command",
		details: "`termux-mcp status` shows the sessions. The output is kept.",
		run:     (*app).kill,
	}
}

func (a *app) stop(args []string) error {
	d, err := a.locate(args)
	if err != nil {
		return err
	}
	daemons := d.state.Daemons()
	s := a.newService()
	status, _ := s.Status() // without a service, it has no state
	// runit would start the daemon again at once.
	if _, supervised := daemonWithPid(daemons, status.Pid); supervised || status.State == service.Failing {
		if err := a.done(s.Stop(), serviceStopped); err != nil {
			return err
		}
	} else if len(daemons) == 0 {
		fmt.Fprintln(a.stdout, "The daemon is not running.")
	}
	for _, daemon := range d.state.Daemons() {
		if err := a.done(terminate(d, daemon), fmt.Sprintf("Stopped process %d.", daemon.Pid)); err != nil {
			return err
		}
	}
	a.endLeftCommands(d)
	return nil
}

func daemonWithPid(daemons []state.Daemon, pid int) (state.Daemon, bool) {
	i := slices.IndexFunc(daemons, func(daemon state.Daemon) bool { return daemon.Pid == pid })
	if i < 0 || pid == 0 {
		return state.Daemon{}, false
	}
	return daemons[i], true
}

// signalDaemon is safe from reused process ids, since a daemon is listed only while it holds its ring.
func signalDaemon(daemon state.Daemon, signal syscall.Signal) error {
	if daemon.Pid <= 0 {
		return errors.New("the daemon has not recorded its process id; the disk may be full\nFind it with `ps`, and end it with `kill`")
	}
	if err := syscall.Kill(daemon.Pid, signal); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

// terminate ends a daemon, by force if it must, and returns once its port is free.
func terminate(d device, daemon state.Daemon) error {
	if err := signalDaemon(daemon, syscall.SIGTERM); err != nil {
		return err
	}
	holdsRing := func() bool {
		_, found := daemonWithPid(d.state.Daemons(), daemon.Pid)
		return found
	}
	exited := func() bool {
		_, err := residentBytes(daemon.Pid)
		return err != nil && !holdsRing()
	}
	if !await(stopWait, exited) && holdsRing() {
		if err := signalDaemon(daemon, syscall.SIGKILL); err != nil {
			return err
		}
	}
	if !await(stopWait, exited) {
		return fmt.Errorf("process %d does not end", daemon.Pid)
	}
	return nil
}

// await reports whether done came true within the limit.
func await(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// endLeftCommands ends what a killed daemon has left running, unless another daemon is there to take it up.
func (a *app) endLeftCommands(d device) {
	if len(d.state.Daemons()) > 0 {
		return
	}
	a.printEnded(a.endCommands(d, selection{Kind: "daemon"}, session.Stopped))
	a.removeNotifications(d, "daemon")
}

func (a *app) printEnded(records []session.Record) {
	for _, record := range records {
		fmt.Fprintf(a.stdout, "Ended %s: %s\n", record.ID, commandLine(record))
	}
}

func (a *app) kill(args []string) error {
	ids, err := parse(args, 1, nil)
	if err != nil {
		return err
	}
	if len(ids) == 0 || ids[0] == "" {
		return usageError("kill needs a session's id, as `termux-mcp status` shows it")
	}
	d, err := a.locate(nil)
	if err != nil {
		return err
	}
	ended := a.endCommands(d, selection{ID: ids[0]}, session.KilledByOwner)
	if len(ended) == 0 {
		return fmt.Errorf("no running command has the id %.40q\n`termux-mcp status` shows those that run", ids[0])
	}
	a.printEnded(ended)
	return nil
}
