//go:build unix

package cli

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/policy/audit"
)

// callPrinter prints the log, one line a call. An agent's own text comes last, where it cannot pass for another column.
type callPrinter struct {
	out     io.Writer
	zone    *time.Location
	home    string // the phone's
	columns int    // 0 prints every column whole

	heading string // the last one printed
}

func (p *callPrinter) print(calls []audit.Entry) {
	out := bufio.NewWriter(p.out)
	defer out.Flush()
	for _, e := range calls {
		e.Time, e.Path, e.To = e.Time.In(p.zone), owner.ShortPath(p.home, e.Path), owner.ShortPath(p.home, e.To)
		if e.Client != "" {
			e.Peer = e.Client + "@" + e.Peer
		}
		if p.columns == 0 {
			fmt.Fprintln(out, wholeLine(e))
			continue
		}
		// The day and the client would take half of a phone's row, and seldom change.
		if heading := e.Time.Format(time.DateOnly) + " " + quote.Terminal(e.Peer); heading != p.heading {
			fmt.Fprintln(out, heading)
			p.heading = heading
		}
		fmt.Fprintln(out, fittedLine(e, p.columns))
	}
}

func wholeLine(e audit.Entry) string {
	if e.Outcome != "started" {
		e.Outcome += ", " + (time.Duration(e.DurationMS) * time.Millisecond).String()
	}
	if e.Unlogged > 0 {
		e.Detail += fmt.Sprintf(" (after %d more refusals that were not logged)", e.Unlogged)
	}
	if e.MorePaths > 0 {
		e.Path += fmt.Sprintf(" (and %d more)", e.MorePaths)
	}
	return joinColumns(e.Time.Format(time.DateTime), e.Peer, e.Tool, "["+e.Outcome+"]",
		e.Session, labelled("change ", e.ChangeID), e.Detail, e.Path, labelled("-> ", e.To), labelled("$ ", e.Command))
}

// fittedLine leaves out what is usual, and keeps the ids that `output` and `diff` take.
func fittedLine(e audit.Entry, columns int) string {
	outcome, _, _ := strings.Cut(e.Outcome, ": ") // The reason for a refusal would leave no room for its path.
	if outcome = "[" + outcome + "]"; e.Outcome == "ok" || e.Outcome == "exit 0" {
		outcome = ""
	}
	clock := e.Time.Format(" 15:04")
	start := joinColumns(clock, e.Tool, outcome, e.Session, e.ChangeID) + " "
	switch {
	case e.Command != "":
		return cutEnd(joinColumns(clock, outcome, e.Session, e.ChangeID, e.Detail, "$ "), quote.Terminal(e.Command), columns)
	case e.Path == "":
		return strings.TrimRight(cutEnd(start, quote.Terminal(e.Detail), columns), " ")
	case e.MorePaths > 0:
		e.Path += fmt.Sprintf(" +%d", e.MorePaths)
	}
	return cutStart(start, joinColumns(e.Path, labelled("-> ", e.To)), columns)
}

func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + text
}

func joinColumns(columns ...string) string {
	return quote.Terminal(strings.Join(slices.DeleteFunc(columns, func(column string) bool { return column == "" }), " "))
}
