//go:build unix

package cli

import (
	"flag"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/base/units"
	"termux-mcp/session"
)

func outputCommand() command {
	return command{
		name: "output", usage: "SESSION [-f]", summary: "show a command's output",
		details: `SESSION is an id from status or log, or a service's name.
The agent still gets all that it has not read.

  -f  keep showing it, until the command ends`,
		run: (*app).output,
	}
}

func (a *app) output(args []string) error {
	var follow bool
	o, id, err := a.locateFor(args, "output needs a session's id, as `termux-mcp status` or `termux-mcp log` shows it",
		func(flags *flag.FlagSet) { flags.BoolVar(&follow, "f", false, "") })
	if err != nil {
		return err
	}
	var offsets [2]int64
	for {
		running := false
		for stream, out := range []io.Writer{session.Stdout: a.stdout, session.Stderr: a.stderr} {
			for more := true; more; {
				page, err := o.Output(id, session.Stream(stream), offsets[stream], 256<<10)
				if err != nil {
					return err
				}
				if skipped := page.Offset - offsets[stream]; skipped > 0 {
					fmt.Fprintf(a.stderr, "\n[%s were not kept]\n", units.Size(skipped))
				}
				text := string(page.Data)
				if isTerminal(out) {
					text = asText(strings.ReplaceAll(ansi.Strip(text), "\r\n", "\n"))
				}
				if _, err := io.WriteString(out, text); err != nil {
					return err
				}
				more = page.Next > offsets[stream] && page.Next < page.Total
				offsets[stream], running = page.Next, running || page.Running
			}
		}
		if !follow || !running {
			return nil
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// asText keeps an agent's lines from acting on a terminal. A pipe gets them unchanged.
func asText(text string) string {
	var out strings.Builder
	for {
		end := strings.IndexAny(text, "\n\t")
		if end < 0 {
			return out.String() + quote.Terminal(text)
		}
		out.WriteString(quote.Terminal(text[:end]) + text[end:end+1])
		text = text[end+1:]
	}
}
