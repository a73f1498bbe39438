//go:build unix

package cli

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"termux-mcp/internal/audit"
	"termux-mcp/internal/quote"
)

func logCommand() command {
	return command{
		name: "log", usage: "[-f]", summary: "show what agents have done",
		details: "  -f  keep showing new entries, until Ctrl-C",
		run:     (*app).log,
	}
}

func (a *app) log(args []string) error {
	var follow bool
	if _, err := parse(args, 0, func(flags *flag.FlagSet) { flags.BoolVar(&follow, "f", false, "") }); err != nil {
		return err
	}
	d, err := a.open(nil)
	if err != nil {
		return err
	}
	zone, empty := a.host.Zone(a.spawner()), true
	out := bufio.NewWriter(a.stdout)
	defer out.Flush()
	err = audit.Read(context.Background(), d.state.AuditLog(), follow, func(e audit.Entry) {
		fmt.Fprintln(out, quote.Terminal(logLine(e, zone)))
		if empty = false; follow {
			out.Flush()
		}
	})
	if empty && err == nil {
		fmt.Fprintln(a.stderr, "Nothing is logged yet.")
	}
	return err
}

// logLine puts the agent's own text last, where it cannot pass for another column.
func logLine(e audit.Entry, zone *time.Location) string {
	if e.To != "" {
		e.To = "-> " + e.To
	}
	if e.Command != "" {
		e.Command = "$ " + e.Command
	}
	if e.Unlogged > 0 {
		e.Detail += fmt.Sprintf(" (after %d more refusals that were not logged)", e.Unlogged)
	}
	columns := []string{
		e.Time.In(zone).Format(time.DateTime), e.Peer, e.Tool,
		fmt.Sprintf("[%s, %s]", e.Outcome, time.Duration(e.DurationMS)*time.Millisecond),
		e.Session, e.Detail, e.Path, e.To, e.Command,
	}
	return strings.Join(slices.DeleteFunc(columns, func(column string) bool { return column == "" }), " ")
}
