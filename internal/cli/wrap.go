package cli

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// A terminal breaks a long line in the middle of a word, so sentences go through say and remark.
// A line that is meant to be pasted must not, since a break would split the command.

// say prints sentences on stdout.
func (a *app) say(format string, values ...any) {
	a.printWrapped(a.stdout, fmt.Sprintf(format, values...))
}

// remark prints sentences on stderr.
func (a *app) remark(format string, values ...any) {
	a.printWrapped(a.stderr, fmt.Sprintf(format, values...))
}

func (a *app) printWrapped(out io.Writer, text string) {
	columns := a.columnsOf(out)
	for line := range strings.SplitSeq(a.shorten(out, text), "\n") {
		fmt.Fprintln(out, wrap("", line, columns))
	}
}

// shorten writes paths from ~ and $PREFIX on a terminal, since in Termux either folder takes most of a row.
func (a *app) shorten(out io.Writer, text string) string {
	for _, folder := range [][2]string{{a.getenv("HOME"), "~"}, {a.getenv("PREFIX"), "$PREFIX"}} {
		if folder[0] != "" && a.columnsOf(out) > 0 {
			text = strings.ReplaceAll(text, " "+folder[0]+"/", " "+folder[1]+"/")
		}
	}
	return text
}

// wrap puts text after start, and breaks it between words, with each further line indented as far as the first.
func wrap(start, text string, columns int) string {
	return wrapWith(start, strings.Repeat(" ", ansi.StringWidth(start)), text, columns)
}

// wordPattern takes a command in backquotes for one word.
var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?:`[^`]*`|[^ ])*") })

// wrapWith is wrap with the given start for each further line. With 0 columns it breaks nothing.
func wrapWith(start, further, text string, columns int) string {
	if columns == 0 {
		return start + text
	}
	var done strings.Builder
	line, space := start, ""
	for _, word := range wordPattern().FindAllString(text, -1) {
		if space != "" && ansi.StringWidth(line+space+word) > columns {
			done.WriteString(line + "\n")
			line, space = further, ""
		}
		line, space = line+space+word, " "
	}
	return done.String() + line
}
