//go:build unix

package cli

import (
	"errors"
	"fmt"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/state"
	"termux-mcp/session"
)

func statusCommand() command {
	return command{
		name: "status", summary: "show what the daemon is running now",
		details: "A command shows once it has run for a second.\nExit 1 means that no daemon is running.",
		run:     (*app).status,
	}
}

func (a *app) status(args []string) error {
	d, err := a.open(args)
	if err != nil {
		return err
	}
	daemons := d.state.Daemons()
	if len(daemons) == 0 {
		return errors.New("the daemon is not running\nStart it with `termux-mcp serve`, or `termux-mcp service start`")
	}
	for _, daemon := range daemons {
		a.printDaemon(daemon)
	}
	return nil
}

func (a *app) printDaemon(daemon state.Daemon) {
	since := func(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }
	if daemon.Port == 0 {
		fmt.Fprintln(a.stdout, "termux-mcp is running, but has not recorded where; the disk may be full")
	} else {
		fmt.Fprintf(a.stdout, "termux-mcp is running as process %d\n", daemon.Pid)
		a.printAddresses(daemon)
		fmt.Fprintf(a.stdout, "  %-8s %s\n  %-8s %s\n", "version", daemon.Version, "uptime", since(daemon.Started))
	}
	if resident, err := proc.Kilobytes(fmt.Sprintf("/proc/%d/status", daemon.Pid), "VmRSS"); err == nil {
		fmt.Fprintf(a.stdout, "  %-8s %.1f MiB\n", "memory", float64(resident)/(1<<20))
	}
	if daemon.NoAuth {
		fmt.Fprintf(a.stdout, "  %-8s OFF: anyone who reaches the port gets in\n", "token")
	}
	var running []session.Record
	// The daemon has warned of any damage, and may be evicting a record right now.
	for _, record := range session.Records(daemon.Ring, func(error) {}) {
		if record.Running {
			running = append(running, record)
		}
	}
	fmt.Fprintf(a.stdout, "  %-8s %d running\n", "commands", len(running))
	for _, record := range running {
		fmt.Fprintf(a.stdout, "    %s %7s  %.200s\n", record.ID, since(record.Started), quote.Terminal(record.Command))
	}
}
