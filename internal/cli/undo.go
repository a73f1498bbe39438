//go:build unix

package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/history"
)

func (a *app) undo(args []string) error {
	var options fileops.UndoOptions
	var count uint
	var since string
	var yes bool
	words, err := parse(args, fileops.MaxPaths, func(flags *flag.FlagSet) {
		flags.StringVar(&since, "since", "", "")
		flags.BoolVar(&options.DryRun, "dry-run", false, "")
		flags.BoolVar(&yes, "yes", false, "")
		flags.BoolVar(&options.Force, "force", false, "")
		flags.UintVar(&count, "n", 20, "")
	})
	switch notID := slices.IndexFunc(words, func(word string) bool { return !history.IsID(word) }); {
	case err != nil:
	case len(words) == 0 && since == "" && (options.Force || options.DryRun):
		err = usageError("name what to take back: a change, a path or --since")
	case notID < 0:
		options.ChangeID = strings.Join(words, " ")
	case len(words) > 1:
		err = usageError(fmt.Sprintf("unexpected argument %q; give one path, or the ids of changes", words[max(notID, 1)]))
	default:
		options.Path, err = filepath.Abs(words[0])
	}
	if err != nil {
		return err
	}
	if a.paired() {
		a.remark("On this computer. For the phone's changes, run `termux-mcp undo` there.")
	}
	o, err := a.open(nil)
	if err != nil {
		return err
	}
	if since != "" {
		if options.Since, err = history.ParseSince(since, time.Now().In(a.zone())); err != nil {
			return usageError("--since: " + err.Error())
		}
	}
	defer o.Close()
	files := o.Files()
	files.Sweep()
	if len(words) == 0 && since == "" {
		return adviseOnUndo(a.listChanges(files, cmp.Or(int(min(count, math.MaxInt32)), math.MaxInt32)))
	}
	if options.DryRun || since != "" {
		newest := o.NewestChange()
		if goOn, err := a.previewUndo(files, options, yes); !goOn {
			return adviseOnUndo(err)
		}
		if !yes && o.NewestChange() != newest {
			return errors.New("nothing was done, because a change was made after that summary\n" +
				"Run this again to see it; `termux-mcp lock` keeps clients from making more")
		}
	}
	result, err := o.Undo(context.Background(), options)
	if err == nil {
		a.reportUndo(result)
	}
	return adviseOnUndo(err)
}

// previewUndo says what the undo would do, and reports whether to go on with it.
func (a *app) previewUndo(files *fileops.Engine, options fileops.UndoOptions, yes bool) (goOn bool, err error) {
	dryRun := options.DryRun
	options.DryRun = true
	result, err := files.Undo(context.Background(), options)
	if err != nil {
		return false, err
	}
	if result.Already {
		fmt.Fprintln(a.stdout, "There is nothing to take back.")
		return false, nil
	}
	a.printEffects(*result.Effects)
	if result.Note != "" && result.Effects.Lost.Count == 0 {
		a.say("Note: %s", quote.Terminal(result.Note))
	}
	switch blocked := result.Effects.Changed.Count+result.Effects.Lost.Count > 0 && !options.Force; {
	case blocked && dryRun:
		a.say("That needs --force, which puts what is there now into the trash.")
		return false, nil
	case blocked:
		return false, errors.New("nothing was done\n--force takes back all that it can, and puts what is there now into the trash")
	case dryRun || yes:
		return !dryRun, nil
	}
	fmt.Fprint(a.stdout, "Go ahead? [y/N] ")
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return false, errors.New("nothing was changed; answer y, or give --yes")
	}
	return true, nil
}

var effectHeadings = map[string]string{
	"changed": "Changed since", "lost": "Cannot come back", "restored": "Comes back", "moved back": "Moves back", "removed": "Goes to the trash",
}

func (a *app) printEffects(effects history.Effects) {
	const named = 8
	fmt.Fprintf(a.stdout, "Taking back %s:\n", changesText(effects.Changes))
	for kind, paths := range effects.All() {
		if paths.Count > 0 {
			fmt.Fprintf(a.stdout, "%s (%d):\n", effectHeadings[kind], paths.Count)
		}
		for _, path := range paths.First[:min(len(paths.First), named)] {
			fmt.Fprintln(a.stdout, " ", a.path(path))
		}
		if paths.Count > named {
			fmt.Fprintf(a.stdout, "  and %d more\n", paths.Count-named)
		}
	}
}

func changesText(count int) string {
	if count == 1 {
		return "1 change"
	}
	return fmt.Sprint(count, " changes")
}

func adviseOnUndo(err error) error {
	switch {
	case errors.Is(err, fileops.ErrChanged):
		return fmt.Errorf("%w\n--force undoes it all the same, and puts what is there now into the trash", err)
	case errors.Is(err, fileops.ErrNoChange):
		return fmt.Errorf("%w\n`termux-mcp undo` lists the changes", err)
	case errors.Is(err, fileops.ErrUndoOff):
		return fmt.Errorf("%w\nMCP_UNDO_BYTES is 0", err)
	}
	return err
}

func (a *app) reportUndo(result fileops.UndoResult) {
	switch {
	case result.Already:
		fmt.Fprintf(a.stdout, "Change %s was already undone.\n", result.Undone.ID)
	case result.Effects.Changes > 1:
		fmt.Fprintf(a.stdout, "Undid %s.\n", changesText(result.Effects.Changes))
	default:
		a.say("Undid %s: %s %s", result.Undone.ID, result.Action, a.pathAndMore(result.Path, result.Effects.Paths()))
	}
	if result.Note != "" {
		a.say("Note: %s", quote.Terminal(result.Note))
	}
	if result.ChangeID != "" {
		fmt.Fprintln(a.stdout, "To redo it: termux-mcp undo", result.ChangeID)
	}
}
