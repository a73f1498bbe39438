//go:build unix

package cli

import (
	"errors"
	"fmt"
	"strings"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/history"
	"termux-mcp/internal/owner"
)

func diffCommand() command {
	return command{
		name: "diff", usage: "CHANGE", summary: "show what a change did to files",
		details: "CHANGE is an id from log or undo. A text file of up to\n4 MiB gets a unified diff, and anything else a line.",
		run:     (*app).diff,
	}
}

func (a *app) diff(args []string) error {
	o, id, err := a.locateFor(args, "diff needs a change's id, as `termux-mcp log` or `termux-mcp undo` shows it", nil)
	if err != nil {
		return err
	}
	record, err := o.Files().History().Read(id)
	if err != nil && !errors.Is(err, history.ErrUndone) {
		return fmt.Errorf("%w\n`termux-mcp undo` lists the changes", err)
	}
	if record.Undone {
		fmt.Fprintln(a.stderr, "This change has been undone.")
	}
	short := func(path history.Path) string { return quote.Terminal(owner.ShortPath(a.host.Home, string(path))) }
	for step, diff := range o.Diffs(record, 0) {
		switch text := diff.Text; {
		case text != "" && a.columns() > 0:
			a.say("%s %s", step.Kind(), short(step.Path))
			a.printHunks(diff.Hunks())
		case text != "":
			fmt.Fprint(a.stdout, text)
		case step.From != "":
			a.say("%s %s -> %s", step.Kind(), short(step.From), short(step.Path))
		default:
			a.say("%s %s", step.Kind(), short(step.Path))
		}
	}
	return nil
}

// printHunks marks each row that continues a long line, so that it cannot pass for a line of its own.
func (a *app) printHunks(hunks string) {
	columns := a.columns()
	for line := range strings.Lines(strings.ReplaceAll(hunks, "\t", "    ")) {
		line = quote.Terminal(strings.TrimSuffix(line, "\n"))
		text := strings.TrimLeft(line, "+- ")
		fmt.Fprintln(a.stdout, wrapWith(line[:len(line)-len(text)], "… ", text, columns))
	}
}
