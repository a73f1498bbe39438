package cli

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/base/units"
	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/laptop/transfer"
)

const transferDetails = `It uses the paired phone; see ` + "`termux-mcp help pair`" + `.
REMOTE is absolute, starts with ~, or is relative to the
daemon's starting folder. If the destination is a folder or
ends in /, the copy goes inside it; FOLDER/. copies only
what FOLDER holds. Dates are kept, unchanged files are
skipped, and nothing is deleted. Run again, it goes on
where it stopped. Links inside a folder are left out.

  --exclude PATTERN  leave out what matches, as in .gitignore;
                      may be repeated
  --dry-run          list what would be copied, and stop

`

func pushCommand() command {
	return command{
		name: "push", usage: "LOCAL REMOTE", summary: "on a laptop: copy a file or folder to the phone",
		details: transferDetails + "Example: termux-mcp push site '~' --exclude node_modules",
		run: func(a *app, args []string) error {
			return a.transfer(args, direction{"push", "LOCAL and REMOTE", "undo could bring it back", (*transfer.Transfer).Push})
		},
	}
}

func pullCommand() command {
	return command{
		name: "pull", usage: "REMOTE LOCAL", summary: "on a laptop: copy a file or folder from the phone",
		details: transferDetails + "Example: termux-mcp pull /sdcard/DCIM/Camera .",
		run: func(a *app, args []string) error {
			return a.transfer(args, direction{"pull", "REMOTE and LOCAL", "it would be kept beside", (*transfer.Transfer).Pull})
		},
	}
}

// direction is push or pull.
type direction struct {
	name, needs string
	fateOfNewer string
	run         func(t *transfer.Transfer, ctx context.Context, from, to string) (transfer.Result, error)
}

func (a *app) transfer(args []string, d direction) error {
	t := &transfer.Transfer{Pause: time.Second / 4}
	var dryRun bool
	paths, err := parse(args, 2, func(flags *flag.FlagSet) {
		flags.Func("exclude", "", t.Exclude.Set)
		flags.BoolVar(&dryRun, "dry-run", false, "")
	})
	if err != nil {
		return err
	}
	if len(paths) < 2 || slices.Contains(paths, "") {
		return usageError(d.name + " needs " + d.needs)
	}
	file, err := link.FindPhoneFile()
	if err != nil {
		return err
	}
	t.Link, t.CopyList = file.Link, transfer.CopyList(filepath.Join(filepath.Dir(string(file)), "copies"))
	ctx, release := untilInterrupted()
	defer release()
	bar := a.showProgress(&t.Progress)
	t.Warn = func(err error) { bar.around(func() { a.warn(err) }) }
	verb := "Copied"
	if dryRun {
		verb = "Would copy"
		t.Preview = func(path string, effect transfer.Effect) {
			form := [...]string{"add      %s\n", "replace  %s\n", "replace  %s, which is newer; " + d.fateOfNewer + "\n"}[effect]
			bar.around(func() { fmt.Fprintf(a.stdout, form, quote.Terminal(path)) })
		}
	}
	result, err := d.run(t, ctx, paths[0], paths[1])
	bar.remove()
	if err != nil && result.Source != "" && !dryRun {
		a.report("termux-mcp: ", err)
		a.remark("Each file is whole, old or new. To finish, run:")
		printLines(a.stderr, d.again(result, t.Exclude))
		return errReported
	}
	if err != nil {
		return err
	}
	return a.printTransfer(verb, result)
}

// again is a command line that goes on with the same copy.
func (d direction) again(r transfer.Result, exclude []string) string {
	words := []string{"termux-mcp", d.name}
	for _, path := range []string{r.Source, r.Destination} {
		if strings.HasPrefix(path, "-") {
			path = "./" + path
		}
		words = append(words, quote.Shell(path))
	}
	for _, pattern := range exclude {
		words = append(words, "--exclude", quote.Shell(pattern))
	}
	return strings.Join(words, " ")
}

func (a *app) printTransfer(verb string, r transfer.Result) error {
	fmt.Fprintf(a.stdout, "%s %s (%s) to %s", verb, countFiles(r.Copied), units.Size(r.Bytes), quote.Terminal(r.Destination))
	if r.UpToDate > 0 {
		fmt.Fprintf(a.stdout, "; %d already there", r.UpToDate)
	}
	fmt.Fprintln(a.stdout, ".")
	if r.ChangeID != "" && r.Newer > 0 {
		fmt.Fprintf(a.stdout, "That replaced %s that the phone had in a newer version.\n", countFiles(r.Newer))
	}
	if r.ChangeID != "" {
		fmt.Fprintf(a.stdout, "To take it back, run on the phone: termux-mcp undo %s\n", quote.Terminal(r.ChangeID))
	}
	if r.Failed > 0 {
		return fmt.Errorf("%d could not be copied; see above", r.Failed)
	}
	return nil
}

func countFiles(n int) string {
	if n == 1 {
		return "1 file"
	}
	return fmt.Sprint(n, " files")
}
