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

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/policy/audit"
)

func logCommand() command {
	return command{
		name: "log", usage: "[-f] [-n COUNT]", summary: "show what agents have done",
		details: `  -f        keep showing new entries, until Ctrl-C
  -n COUNT  only the last so many; 0 is all. On a
            terminal the default is 100`,
		run: (*app).log,
	}
}

func (a *app) log(args []string) error {
	var follow bool
	var last uint
	if a.onTerminal() {
		last = 100
	}
	_, err := parse(args, 0, func(flags *flag.FlagSet) {
		flags.BoolVar(&follow, "f", false, "")
		flags.UintVar(&last, "n", last, "")
	})
	if err != nil {
		return err
	}
	d, err := a.locate(nil)
	if err != nil {
		return err
	}
	var count, seen uint
	if err := audit.Read(context.Background(), d.state.AuditLog(), false, func(audit.Entry) { count++ }); err != nil {
		return err
	}
	if count == 0 {
		fmt.Fprintln(a.stderr, "Nothing is logged yet.")
	}
	zone := a.host.Zone(a.spawner())
	out := bufio.NewWriter(a.stdout)
	defer out.Flush()
	return audit.Read(context.Background(), d.state.AuditLog(), follow, func(e audit.Entry) {
		seen++
		if last == 0 || seen+last > count {
			fmt.Fprintln(out, quote.Terminal(logLine(e, zone)))
		}
		if follow && seen >= count {
			out.Flush()
		}
	})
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
	if e.MorePaths > 0 {
		e.Path += fmt.Sprintf(" (and %d more)", e.MorePaths)
	}
	if e.ChangeID != "" {
		e.ChangeID = "change " + e.ChangeID
	}
	if e.Client != "" {
		e.Peer = e.Client + "@" + e.Peer
	}
	if e.Outcome != "started" {
		e.Outcome += ", " + (time.Duration(e.DurationMS) * time.Millisecond).String()
	}
	columns := []string{
		e.Time.In(zone).Format(time.DateTime), e.Peer, e.Tool, "[" + e.Outcome + "]",
		e.Session, e.ChangeID, e.Detail, e.Path, e.To, e.Command,
	}
	return strings.Join(slices.DeleteFunc(columns, func(column string) bool { return column == "" }), " ")
}
