//go:build unix

package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/base/units"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/owner"
)

func statusCommand() command {
	return command{
		name: "status", summary: "show what the daemon is running now",
		details: "Exit 1 means that no daemon is running.",
		run:     (*app).status,
	}
}

func (a *app) status(args []string) error {
	o, err := a.locate(args)
	if err != nil {
		return err
	}
	status := o.Status(context.Background())
	a.printStatus(status)
	if len(status.Daemons) == 0 {
		return a.notRunning()
	}
	return nil
}

func (a *app) printStatus(status owner.Status) {
	for _, daemon := range status.Daemons {
		a.printDaemon(daemon)
	}
	if status.Locked {
		a.row("LOCKED", "every call is refused until `termux-mcp unlock`")
	}
	switch {
	case status.Trash.Partial:
		a.row("trash", "over %s; see `termux-mcp trash`", units.Size(status.Trash.Bytes))
	case status.Trash.Bytes > 0:
		a.row("trash", "%s; see `termux-mcp trash`", units.Size(status.Trash.Bytes))
	}
	running := slices.DeleteFunc(slices.Clone(status.Commands), func(c owner.Command) bool { return c.ID == "" })
	if len(status.Daemons)+len(running) > 0 {
		a.row("commands", "%d running", len(running))
	}
	for _, c := range running {
		start, line := fmt.Sprintf("    %s %7s  ", quote.Terminal(c.ID), since(c.Started)), instance.CommandLine(c.Client, c.Line)
		if a.columns() > 0 && len(start+line) > a.columns() { // The command gets a row of its own.
			fmt.Fprintln(a.stdout, start+quote.Terminal(c.Client))
			start, line = "      ", instance.CommandLine("", c.Line)
		}
		fmt.Fprintln(a.stdout, cutEnd(start, line, a.columns()))
	}
	for _, c := range status.Commands {
		switch {
		case c.ID == "":
			a.row("service", "%s starts with the daemon: %s", c.Service, instance.CommandLine(c.Client, c.Line))
		case c.Service != "":
			a.row("service", "%s is %s, restarts: %d", c.Service, c.ID, c.Restarts)
		}
	}
	if len(status.Detached) > 0 {
		a.row("detached", "%d running; `termux-mcp kill PID` ends one", len(status.Detached))
	}
	for _, p := range status.Detached {
		fmt.Fprintln(a.stdout, cutEnd(fmt.Sprintf("    %8d  ", p.Pid), quote.Terminal(p.Command), a.columns()))
	}
}

func (a *app) notRunning() error {
	return fmt.Errorf("the daemon is not running\nStart it with `%s`", a.newService().StartCommand())
}

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }

func (a *app) printDaemon(daemon owner.Daemon) {
	if daemon.Port == 0 {
		a.say("termux-mcp is running, but has not recorded where; the disk may be full")
	} else {
		a.say("termux-mcp is running as process %d", daemon.Pid)
		a.printAddresses(daemon.Daemon)
		a.row("version", "%s", daemon.Version)
		a.row("uptime", "%s", since(daemon.Started))
	}
	if daemon.Memory > 0 {
		a.row("memory", "%s", units.Size(daemon.Memory))
	}
	if daemon.Records {
		a.row("undo", "covers commands too")
	} else if daemon.Unrecorded != "" {
		a.row("undo", "not for commands: %s", daemon.Unrecorded)
	}
	if daemon.NoAuth {
		a.row("token", "OFF: anyone who reaches the port gets in")
	}
	if len(daemon.RestartFor) > 0 {
		a.row("restart", "is due, for %s", strings.Join(daemon.RestartFor, ", "))
	}
}
