package cli

import (
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/term"
)

// terminalWidth is 0 for anything but a terminal, and 80 for one that does not know its size.
func terminalWidth(w io.Writer) int {
	f, isFile := w.(*os.File)
	if !isFile {
		return 0
	}
	width, _, err := term.GetSize(f.Fd())
	if err == nil && width == 0 {
		return 80
	}
	return width
}

func isTerminal(w io.Writer) bool { return terminalWidth(w) > 0 }

// onTerminal reports whether a person reads stdout, here or on the laptop that sent the command.
func (a *app) onTerminal() bool {
	return isTerminal(a.stdout) || a.remote != nil && a.remote.Columns > 0
}

func (a *app) columns() int { return a.columnsOf(a.stdout) }

// columnsOf is the width of out's terminal, or else what COLUMNS says, or else 0.
func (a *app) columnsOf(out io.Writer) int {
	if width := terminalWidth(out); width > 0 {
		return width
	}
	width, _ := strconv.Atoi(a.getenv("COLUMNS"))
	return max(width, 0)
}

// getenv stands in for proc.Getenv, whose package does not build on Windows.
func (a *app) getenv(name string) string {
	for _, pair := range a.env {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return ""
}
