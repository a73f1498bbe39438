//go:build unix

package cli

import (
	"fmt"

	"github.com/charmbracelet/x/ansi"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/owner"
)

// A phone's terminal has about 45 columns. These functions fit lists to it; with 0 columns, as in a pipe, they cut nothing.

// leastText is how many columns a command or a path gets, however narrow the terminal is.
const leastText = 10

// cutEnd puts text after start, and cuts its end to fit. That suits a command.
func cutEnd(start, text string, columns int) string {
	if columns > 0 {
		text = ansi.Truncate(text, max(columns-ansi.StringWidth(start), leastText), "…")
	}
	return start + text
}

// cutStart puts text after start, and cuts its beginning to fit. That suits a path.
func cutStart(start, text string, columns int) string {
	if excess := ansi.StringWidth(text) - max(columns-ansi.StringWidth(start), leastText); columns > 0 && excess > 0 {
		text = ansi.TruncateLeft(text, excess+1, "…")
	}
	return start + text
}

// row prints one line of a table of two columns.
func (a *app) row(label, format string, values ...any) {
	fmt.Fprintln(a.stdout, wrap(fmt.Sprintf("  %-8s ", label), quote.Terminal(fmt.Sprintf(format, values...)), a.columns()))
}

// path writes the home folder as ~ for a person, and in full for a script.
func (a *app) path(path string) string {
	if a.columns() > 0 {
		path = owner.ShortPath(a.host.Home, path)
	}
	return quote.Terminal(path)
}
