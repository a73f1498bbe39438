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

// columns is the width of stdout's terminal, or else what COLUMNS says, or else 0.
func (a *app) columns() int {
	if width := terminalWidth(a.stdout); width > 0 {
		return width
	}
	for _, pair := range a.env { // Package proc, which has Getenv, does not build on Windows.
		if value, found := strings.CutPrefix(pair, "COLUMNS="); found {
			width, _ := strconv.Atoi(value)
			return max(width, 0)
		}
	}
	return 0
}
