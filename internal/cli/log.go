//go:build unix

package cli

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"time"

	"termux-mcp/internal/policy/audit"
)

func logCommand() command {
	return command{
		name: "log", usage: "[FLAGS]", summary: "show what agents have done",
		details: `  --since WHEN   a time ago (30m, 2d) or of day (14:05)
  --client NAME  only that token's calls, or stdio's
  -f             keep showing new calls, until Ctrl-C
  -n COUNT       only the last so many; 0 is all. On a
                 terminal the default is 100

On a terminal each call is cut to fit one row.
termux-mcp log | less shows it whole.`,
		run: (*app).log,
	}
}

func (a *app) log(args []string) error {
	var query audit.Query
	var follow, counted bool
	var since string
	_, err := parse(args, 0, func(flags *flag.FlagSet) {
		flags.BoolVar(&follow, "f", false, "")
		flags.StringVar(&since, "since", "", "")
		flags.StringVar(&query.Client, "client", "", "")
		flags.Func("n", "", func(text string) error {
			count, err := strconv.ParseUint(text, 10, 31)
			query.Last, counted = int(count), true
			return errors.Unwrap(err)
		})
	})
	if err != nil {
		return err
	}
	if !counted && since == "" && a.onTerminal() {
		query.Last = 100
	}
	o, err := a.locate(nil)
	if err != nil {
		return err
	}
	printer := callPrinter{out: a.stdout, zone: a.zone(), home: a.host.Home, columns: a.columns()}
	if since != "" {
		if query.Since, err = o.Since(since, time.Now().In(printer.zone)); err != nil {
			return usageError("--since: " + err.Error())
		}
	}
	if follow {
		return audit.Follow(a.context(), o.State.AuditLog(), query, printer.print)
	}
	calls, err := o.Calls(query)
	printer.print(calls)
	switch {
	case err != nil || len(calls) > 0:
	case since == "" && query.Client == "":
		fmt.Fprintln(a.stderr, "Nothing is logged yet.")
	default:
		fmt.Fprintln(a.stderr, "No call in the log matches.")
	}
	return err
}
