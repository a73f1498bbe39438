//go:build unix

package cli

import (
	"fmt"

	"termux-mcp/internal/base/quote"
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
	o, err := a.locate(args)
	if err != nil {
		return err
	}
	s := a.serviceOf(o)
	status, _ := s.Settled() // without a service, it has no state
	between := status.State == service.Failing || status.State == service.Starting
	// runit would start the daemon again: at once, or with the next login if Android has killed it.
	stopsService := between || s.Ready(status.Pid) || status.State != "" && len(o.ServiceDaemons()) > 0
	if stopsService {
		if err := a.done(stopService(o, s.Stop), serviceStopped); err != nil {
			return err
		}
	}
	daemons := o.State.Daemons()
	if len(daemons) == 0 && !stopsService {
		a.say("The daemon is not running.")
	}
	for _, daemon := range daemons {
		if err := a.done(o.Terminate(daemon), fmt.Sprintf("Stopped process %d.", daemon.Pid)); err != nil {
			return err
		}
	}
	a.printEnded(o.EndLeftCommands())
	for _, p := range o.Detached() {
		a.say("Left running: %s\n  `termux-mcp kill %d` ends it.", quote.Terminal(p.Command), p.Pid)
	}
	return nil
}
