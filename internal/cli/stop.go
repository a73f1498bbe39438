//go:build unix

package cli

import (
	"fmt"
	"slices"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux/service"
)

func stopCommand() command {
	return command{
		name: "stop", summary: "stop the daemon, and end its commands",
		details: "It works however the daemon was started, and also ends the\ncommands that a killed daemon has left running.",
		run:     (*app).stop,
	}
}

func (a *app) stop(args []string) error {
	d, err := a.locate(args)
	if err != nil {
		return err
	}
	s := a.serviceOn(d.state)
	status, _ := s.Settled() // without a service, it has no state
	between := status.State == service.Failing || status.State == service.Starting
	// runit would start the daemon again: at once, or with the next login if Android has killed it.
	stopsService := between || s.Ready(status.Pid) || status.State != "" && len(serviceDaemons(d.state)) > 0
	if stopsService {
		if err := a.done(a.stopService(d, s.Stop), serviceStopped); err != nil {
			return err
		}
	}
	daemons := d.state.Daemons()
	if len(daemons) == 0 && !stopsService {
		fmt.Fprintln(a.stdout, "The daemon is not running.")
	}
	for _, daemon := range daemons {
		if err := a.done(a.owner(d).Terminate(daemon), fmt.Sprintf("Stopped process %d.", daemon.Pid)); err != nil {
			return err
		}
	}
	a.endLeftCommands(d)
	for _, p := range a.owner(d).Detached() {
		fmt.Fprintf(a.stdout, "Left running: %s\n  `termux-mcp kill %d` ends it.\n", quote.Terminal(p.Command), p.Pid)
	}
	return nil
}

func daemonWithPid(daemons []state.Daemon, pid int) (state.Daemon, bool) {
	i := slices.IndexFunc(daemons, func(daemon state.Daemon) bool { return daemon.Pid == pid })
	if i < 0 || pid == 0 {
		return state.Daemon{}, false
	}
	return daemons[i], true
}

// endLeftCommands ends what a killed daemon has left running, unless another daemon is there to take it up.
func (a *app) endLeftCommands(d device) {
	if len(d.state.Daemons()) > 0 {
		return
	}
	a.printEnded(a.owner(d).EndLeftCommands())
	a.removeNotifications(d, "daemon")
}
