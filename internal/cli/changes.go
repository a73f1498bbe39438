//go:build unix

package cli

import (
	"context"
	"fmt"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/base/units"
)

// fileCommands let the owner get files back without an agent.
func fileCommands() []command {
	return []command{{
		name: "undo", usage: "[--since WHEN] [--dry-run] [--yes] [--force] [-n COUNT] [PATH | CHANGE…]",
		summary: "list the changes to files, or take them back",
		details: `CHANGE is an id from the list. A PATH means the latest
change at or below it. Undoing an undo redoes.

  --since WHEN  all changes from then on, as one: 2h,
                14:30, a date or a CHANGE. With a PATH,
                only what happened there. It asks first
  --dry-run     only say what would happen
  --yes         do not ask
  --force       even if files have changed since, or
                some are gone; what is there goes to
                the trash
  -n COUNT      list so many; 0 is all (default 20)`,
		run: (*app).undo,
	}, {
		name: "trash", usage: "[empty]", summary: "list what was deleted, or free its space",
		details: `Deleted files stay for MCP_TRASH_DAYS.
termux-mcp undo CHANGE brings them back.

  empty  remove them all now, for good`,
		run: (*app).trash,
	}}
}

func (a *app) pathAndMore(path string, count int) string {
	if count > 1 {
		return fmt.Sprintf("%s (and %d more)", a.path(path), count-1)
	}
	return a.path(path)
}

// printChange puts the paths and the command last, as the log does, where an agent's text cannot pass for another column.
// On a terminal they get rows of their own.
func (a *app) printChange(files *fileops.Engine, c fileops.Change, detail string) {
	heading := wrap(c.ID+"  ", detail+labelled("  by ", quote.Terminal(c.Client)), a.columns())
	paths := a.pathAndMore(c.Path, c.Count)
	if c.From != "" {
		paths = a.path(c.From) + " -> " + paths
	}
	entry, _ := files.History().Get(c.ID)
	command := labelled("$ ", quote.Terminal(entry.Command))
	switch columns := a.columns(); {
	case columns > 0 && command != "":
		fmt.Fprintf(a.stdout, "%s\n%s\n%s\n", heading, cutEnd("  ", command, columns), cutStart("  ", paths, columns))
	case columns > 0:
		fmt.Fprintf(a.stdout, "%s\n%s\n", heading, cutStart("  "+c.Op+" ", paths, columns))
	case command != "":
		fmt.Fprintf(a.stdout, "%s  change %s  %s\n", heading, paths, command)
	default:
		fmt.Fprintf(a.stdout, "%s  %s %s\n", heading, c.Op, paths)
	}
}

const minuteLayout = "2006-01-02 15:04"

func (a *app) listChanges(files *fileops.Engine, count int) error {
	changes, more, err := files.Changes(count)
	if err != nil {
		return err
	}
	zone := a.zone()
	for _, c := range changes {
		a.printChange(files, c, c.Time.In(zone).Format(minuteLayout))
	}
	switch {
	case len(changes) == 0:
		fmt.Fprintln(a.stderr, "There is nothing to undo.")
	case more:
		fmt.Fprintln(a.stderr, "These are the newest; -n 0 lists all.")
	}
	return nil
}

func (a *app) trash(args []string) error {
	words, err := parse(args, 1, nil)
	if err != nil {
		return err
	}
	if len(words) > 0 && words[0] != "empty" {
		return usageError(fmt.Sprintf("unexpected argument %q", words[0]))
	}
	o, err := a.open(nil)
	if err != nil {
		return err
	}
	defer o.Close()
	ctx := context.Background()
	if len(words) > 0 {
		held, err := o.EmptyTrash(ctx)
		return a.done(err, fmt.Sprintf("Emptied the trash, which held %s.", units.Size(held.Bytes)))
	}
	trashed, err := o.Files().Trash(ctx)
	if err != nil {
		return err
	}
	var total int64
	for _, t := range trashed {
		total += t.Bytes
	}
	if len(trashed) == 0 {
		fmt.Fprintln(a.stdout, "The trash is empty.")
		return nil
	}
	zone := a.zone()
	for _, t := range trashed {
		detail := units.Size(t.Bytes) + "  until " + t.Expires.In(zone).Format(minuteLayout)
		a.printChange(o.Files(), t.Change, detail)
	}
	const advice = " in all. `termux-mcp undo CHANGE` brings files back, and `termux-mcp trash empty` frees the space."
	return a.done(nil, units.Size(total)+advice)
}
