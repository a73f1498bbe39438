package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"termux-mcp/internal/laptop/transfer"
)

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
	if !isTerminal(a.stderr) {
		return bar
	}
	began := time.Now()
	go func() {
		for range time.Tick(redrawEvery) {
			if !bar.draw(progress.Line(terminalWidth(a.stderr), time.Since(began))) {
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
