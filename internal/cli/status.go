//go:build unix

package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/base/units"
	"termux-mcp/internal/state"
	"termux-mcp/session"
)

func statusCommand() command {
	return command{
		name: "status", summary: "show what the daemon is running now",
		details: "Exit 1 means that no daemon is running.",
		run:     (*app).status,
	}
}

func (a *app) status(args []string) error {
	d, err := a.locate(args)
	if err != nil {
		return err
	}
	daemons := d.state.Daemons()
	for _, daemon := range daemons {
		a.printDaemon(daemon)
	}
	if d.state.Locked() {
		a.row("LOCKED", "every call is refused until `termux-mcp unlock`")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	switch size, err := a.openFiles(d).TrashSize(ctx); {
	case size > 0 && err != nil:
		a.row("trash", "over %s; see `termux-mcp trash`", units.Size(size))
	case size > 0:
		a.row("trash", "%s; see `termux-mcp trash`", units.Size(size))
	}
	// Those of stdio processes, and those that a killed daemon has left, are the owner's business too.
	var running []session.Record
	for _, ring := range d.state.Rings("") {
		running = append(running, session.Running(ring)...)
	}
	if len(daemons)+len(running) > 0 {
		a.row("commands", "%d running", len(running))
	}
	for _, record := range running {
		fmt.Fprintf(a.stdout, "    %s %7s  %s\n", record.ID, since(record.Started), commandLine(record))
	}
	if len(daemons) == 0 {
		return a.notRunning()
	}
	return nil
}

func (a *app) notRunning() error {
	return fmt.Errorf("the daemon is not running\nStart it with `%s`", a.newService().StartCommand())
}

// commandLine shows a command on one line, after the name of the client that started it.
func commandLine(record session.Record) string {
	return quote.Terminal(strings.TrimSpace(fmt.Sprintf("%s $ %.200s", record.Client, record.Command)))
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
		a.row("memory", "%s", units.Size(resident))
	}
	if daemon.NoAuth {
		a.row("token", "OFF: anyone who reaches the port gets in")
	}
	if launch, known := daemon.Launch(); known {
		if changed, _ := launch.Settings.Changed(); len(changed) > 0 {
			a.row("restart", "is due, for %s", strings.Join(changed, ", "))
		}
	}
}

// residentBytes fails for a process that has ended, even if nobody has waited for it yet.
func residentBytes(pid int) (int64, error) {
	return proc.Kilobytes(fmt.Sprintf("/proc/%d/status", pid), "VmRSS")
}
