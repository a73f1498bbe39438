//go:build unix

package cli

import (
	"errors"
	"fmt"
	"strings"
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
	if _, err := parse(args, 0, nil); err != nil {
		return err
	}
	d, err := a.locate()
	if err != nil {
		return err
	}
	daemons := d.state.Daemons()
	for _, daemon := range daemons {
		a.printDaemon(daemon)
	}
	if len(daemons) == 0 {
		return errors.New("the daemon is not running\nStart it with `termux-mcp serve`, or `termux-mcp service start`")
	}
	return nil
}

// row prints one line of a table of two columns.
func (a *app) row(label, format string, values ...any) {
	fmt.Fprintf(a.stdout, "  %-8s %s\n", label, quote.Terminal(fmt.Sprintf(format, values...)))
}

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }

func (a *app) printDaemon(daemon state.Daemon) {
	if daemon.Port == 0 {
		fmt.Fprintln(a.stdout, "termux-mcp is running, but has not recorded where; the disk may be full")
	} else {
		fmt.Fprintf(a.stdout, "termux-mcp is running as process %d\n", daemon.Pid)
		a.printAddresses(daemon)
		a.row("version", "%s", daemon.Version)
		a.row("uptime", "%s", since(daemon.Started))
	}
	if resident, err := residentBytes(daemon.Pid); err == nil {
		a.row("memory", "%.1f MiB", float64(resident)/(1<<20))
	}
	if daemon.NoAuth {
		a.row("token", "OFF: anyone who reaches the port gets in")
	}
	if launch, known := daemon.Launch(); known {
		if changed, _ := launch.Settings.Changed(); len(changed) > 0 {
			a.row("restart", "is due, for %s", strings.Join(changed, ", "))
		}
	}
	var running []session.Record
	// The daemon has warned of any damage, and may be evicting a record right now.
	for _, record := range session.Records(daemon.Ring, func(error) {}) {
		if record.Running {
			running = append(running, record)
		}
	}
	a.row("commands", "%d running", len(running))
	for _, record := range running {
		fmt.Fprintf(a.stdout, "    %s %7s  %.200s\n", record.ID, since(record.Started), quote.Terminal(record.Command))
	}
}

// residentBytes fails for a process that has ended, even if nobody has waited for it yet.
func residentBytes(pid int) (int64, error) {
	return proc.Kilobytes(fmt.Sprintf("/proc/%d/status", pid), "VmRSS")
}
