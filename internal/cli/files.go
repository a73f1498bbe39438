//go:build unix

package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"time"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/base/units"
	"termux-mcp/internal/policy/audit"
)

// fileCommands let the owner get files back without an agent.
func fileCommands() []command {
	return []command{{
		name: "undo", usage: "[CHANGE] [--force] [-n COUNT]", summary: "list the changes to files, or take one back",
		details: `CHANGE is an id from the list, or a path for the latest
change to it. Undoing an undo redoes the change.

  --force   even if a file has changed since; what is
            there now is kept
  -n COUNT  list so many; 0 is all (default 20)`,
		run: (*app).undo,
	}, {
		name: "trash", usage: "[empty]", summary: "list what was deleted, or free its space",
		details: `Deleted files stay for MCP_TRASH_DAYS.
termux-mcp undo CHANGE brings them back.

  empty  remove them all now, for good`,
		run: (*app).trash,
	}}
}

func (a *app) openFiles(d device) *fileops.Engine {
	files := fileops.New(fileops.Options{
		UndoDir: d.state.Undo(), UndoBytes: int64(d.UndoBytes), TrashFor: time.Duration(d.TrashDays) * 24 * time.Hour,
		LegacyEncoding: string(d.LegacyEncoding),
	})
	files.OnWarning(a.warn)
	return files
}

var changeID = regexp.MustCompile(`^\d+-[a-z0-9]{4}$`)

func (a *app) undo(args []string) error {
	var options fileops.UndoOptions
	var count uint
	words, err := parse(args, 1, func(flags *flag.FlagSet) {
		flags.BoolVar(&options.Force, "force", false, "")
		flags.UintVar(&count, "n", 20, "")
	})
	if err != nil {
		return err
	}
	if len(words) == 0 && options.Force {
		return usageError("--force needs the change to take back")
	}
	d, err := a.open(nil)
	if err != nil {
		return err
	}
	files := a.openFiles(d)
	defer files.Close()
	files.Sweep()
	if len(words) == 0 {
		return adviseOnUndo(a.listChanges(files, cmp.Or(int(min(count, math.MaxInt32)), math.MaxInt32)))
	}
	if changeID.MatchString(words[0]) {
		options.ChangeID = words[0]
	} else {
		options.Path, err = filepath.Abs(words[0])
	}
	if err != nil {
		return err
	}
	entry := audit.Entry{Time: time.Now(), Tool: "undo", Detail: options.ChangeID, Path: options.Path}
	result, err := files.Undo(context.Background(), options)
	entry.ChangeID = result.ChangeID
	a.logOwnChange(d, entry, err)
	if err != nil {
		return adviseOnUndo(err)
	}
	a.reportUndo(result)
	return nil
}

// logOwnChange puts what the owner did into the log, where it explains the agents' changes around it.
func (a *app) logOwnChange(d device, entry audit.Entry, err error) {
	entry.Peer, entry.Outcome = "terminal", "ok"
	if err != nil {
		entry.Outcome = "error"
	}
	a.auditLog(d).Add(entry)
}

func adviseOnUndo(err error) error {
	switch {
	case errors.Is(err, fileops.ErrChanged):
		return fmt.Errorf("%w\n--force undoes it all the same, and keeps what is there now", err)
	case errors.Is(err, fileops.ErrNoChange):
		return fmt.Errorf("%w\n`termux-mcp undo` lists the changes", err)
	case errors.Is(err, fileops.ErrUndoOff):
		return fmt.Errorf("%w\nMCP_UNDO_BYTES is 0", err)
	}
	return err
}

func (a *app) reportUndo(result fileops.UndoResult) {
	if result.Already {
		fmt.Fprintf(a.stdout, "Change %s was already undone.\n", result.Undone.ID)
		return
	}
	fmt.Fprintf(a.stdout, "Undid %s: %s %s\n", result.Undone.ID, result.Action, pathAndMore(result.Path, result.Undone.Count))
	if result.Note != "" {
		fmt.Fprintln(a.stdout, "Note:", quote.Terminal(result.Note))
	}
	if result.ChangeID != "" {
		fmt.Fprintln(a.stdout, "To redo it: termux-mcp undo", result.ChangeID)
	}
}

func pathAndMore(path string, count int) string {
	if count > 1 {
		return fmt.Sprintf("%s (and %d more)", quote.Terminal(path), count-1)
	}
	return quote.Terminal(path)
}

// changeLine puts the paths last, where an agent's choice of name cannot pass for another column.
func changeLine(c fileops.Change, detail string) string {
	what := pathAndMore(c.Path, c.Count)
	if c.From != "" {
		what = quote.Terminal(c.From) + " -> " + what
	}
	if c.Client != "" {
		detail += "  by " + quote.Terminal(c.Client)
	}
	return fmt.Sprintf("%s  %s  %s %s", c.ID, detail, c.Op, what)
}

const minuteLayout = "2006-01-02 15:04"

func (a *app) listChanges(files *fileops.Engine, count int) error {
	changes, more, err := files.Changes(count)
	if err != nil {
		return err
	}
	zone := a.host.Zone(a.spawner())
	for _, c := range changes {
		fmt.Fprintln(a.stdout, changeLine(c, c.Time.In(zone).Format(minuteLayout)))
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
	d, err := a.open(nil)
	if err != nil {
		return err
	}
	files := a.openFiles(d)
	defer files.Close()
	ctx := context.Background()
	trashed, err := files.Trash(ctx)
	if err != nil {
		return err
	}
	var total int64
	for _, t := range trashed {
		total += t.Bytes
	}
	if len(words) > 0 {
		return a.emptyTrash(ctx, d, files, total)
	}
	if len(trashed) == 0 {
		fmt.Fprintln(a.stdout, "The trash is empty.")
		return nil
	}
	zone := a.host.Zone(a.spawner())
	for _, t := range trashed {
		detail := units.Size(t.Bytes) + "  until " + t.Expires.In(zone).Format(minuteLayout)
		fmt.Fprintln(a.stdout, changeLine(t.Change, detail))
	}
	fmt.Fprintf(a.stdout, "%s in all. `termux-mcp undo CHANGE` brings files back, and `termux-mcp trash empty` frees the space.\n",
		units.Size(total))
	return nil
}

func (a *app) emptyTrash(ctx context.Context, d device, files *fileops.Engine, size int64) error {
	entry := audit.Entry{Time: time.Now(), Tool: "trash", Detail: "empty"}
	err := files.EmptyTrash(ctx)
	a.logOwnChange(d, entry, err)
	if err == nil {
		fmt.Fprintf(a.stdout, "Emptied the trash, which held %s.\n", units.Size(size))
	}
	return err
}
