package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/term"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/base/units"
	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/laptop/transfer"
)

const transferDetails = `It uses the paired phone; see ` + "`termux-mcp help pair`" + `.
REMOTE is absolute, starts with ~, or is relative to the
daemon's starting folder. If the destination is a folder or
ends in /, the copy goes inside it; FOLDER/. copies only
what FOLDER holds. Links inside a folder are left out.
`

func pushCommand() command {
	return command{
		name: "push", usage: "LOCAL REMOTE", summary: "on a laptop: copy a file or folder to the phone",
		details: transferDetails + "\nExample: termux-mcp push film.mp4 /sdcard/Movies",
		run: func(a *app, args []string) error {
			return a.transfer(args, "push needs LOCAL and REMOTE", (*transfer.Transfer).Push)
		},
	}
}

func pullCommand() command {
	return command{
		name: "pull", usage: "REMOTE LOCAL", summary: "on a laptop: copy a file or folder from the phone",
		details: transferDetails + "Run again, it goes on where it stopped.\n\nExample: termux-mcp pull /sdcard/DCIM/Camera .",
		run: func(a *app, args []string) error {
			return a.transfer(args, "pull needs REMOTE and LOCAL", (*transfer.Transfer).Pull)
		},
	}
}

// direction is Push or Pull.
type direction func(t *transfer.Transfer, ctx context.Context, from, to string) (transfer.Result, error)

func (a *app) transfer(args []string, usage usageError, move direction) error {
	paths, err := parse(args, 2, nil)
	if err != nil {
		return err
	}
	if len(paths) < 2 || slices.Contains(paths, "") {
		return usage
	}
	file, err := link.FindPhoneFile()
	if err != nil {
		return err
	}
	ctx, release := untilInterrupted()
	defer release()
	t := &transfer.Transfer{Link: file.Link}
	bar := a.showProgress(&t.Progress)
	t.Warn = func(err error) { bar.around(func() { a.warn(err) }) }
	result, err := move(t, ctx, paths[0], paths[1])
	bar.remove()
	if err != nil {
		return err
	}
	size := units.Size(t.Progress.Moved())
	line := fmt.Sprintf("Copied %s (%s) to %s", countFiles(result.Copied), size, quote.Terminal(result.Destination))
	if result.UpToDate > 0 {
		line += fmt.Sprintf("; %d already there", result.UpToDate)
	}
	fmt.Fprintln(a.stdout, line+".")
	if result.Failed > 0 {
		return fmt.Errorf("%d could not be copied; see above", result.Failed)
	}
	return nil
}

func countFiles(n int) string {
	if n == 1 {
		return "1 file"
	}
	return fmt.Sprint(n, " files")
}

// progressBar is the last line of a terminal while a transfer runs. It needs no escape sequences,
// which Windows' older console lacks.
type progressBar struct {
	terminal *os.File
	mu       sync.Mutex
	shown    int // columns
	removed  bool
}

// showProgress draws only if stderr is a terminal.
func (a *app) showProgress(progress *transfer.Progress) *progressBar {
	const redrawEvery = 200 * time.Millisecond
	bar := &progressBar{}
	bar.terminal, _ = a.stderr.(*os.File)
	if bar.terminal == nil || !term.IsTerminal(bar.terminal.Fd()) {
		return bar
	}
	began := time.Now()
	go func() {
		for range time.Tick(redrawEvery) {
			width, _, _ := term.GetSize(bar.terminal.Fd())
			if width == 0 {
				width = 80
			}
			if !bar.draw(progress.Line(width, time.Since(began))) {
				return
			}
		}
	}()
	return bar
}

func (b *progressBar) draw(line string) (goOn bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.removed {
		fmt.Fprintf(b.terminal, "\r%-*s", b.shown, line)
		b.shown = len(line)
	}
	return !b.removed
}

// around clears the bar for something else to be printed.
func (b *progressBar) around(print func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shown > 0 {
		fmt.Fprint(b.terminal, "\r"+strings.Repeat(" ", b.shown)+"\r")
	}
	b.shown = 0
	print()
}

func (b *progressBar) remove() { b.around(func() { b.removed = true }) }
