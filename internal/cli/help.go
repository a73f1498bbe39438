package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

func helpCommand() command {
	return command{name: "help", usage: "[COMMAND]", summary: "show this, or the details of a command", run: (*app).help}
}

func (a *app) help(args []string) error {
	names, err := parse(args, 1, nil)
	if err != nil {
		return err
	}
	if len(names) == 1 {
		c, _, err := pick(names)
		if err == nil {
			a.describe(c)
		}
		return err
	}
	text := "termux-mcp lets an AI agent run commands and edit files on this device, over MCP.\n\nUsage: termux-mcp [COMMAND]\n"
	for _, c := range subcommands() {
		if !c.unlisted {
			text += fmt.Sprintf("\n  %-7s  %s", c.name, c.summary)
		}
	}
	a.printHelp(text)
	return nil
}

func (a *app) describe(c command) {
	a.printHelp(fmt.Sprintf("Usage: termux-mcp %s\n\n%s%s.\n\n%s",
		strings.TrimSpace(c.name+" "+c.usage), strings.ToUpper(c.summary[:1]), c.summary[1:], strings.Trim(c.details, "\n")))
}

// printHelp fills text to the terminal. An indented line is a row of a table, whose second column starts after two spaces.
// A line that is not indented, or by six spaces or more, continues the one before it.
func (a *app) printHelp(text string) {
	const widest = 80
	columns := min(cmp.Or(a.columns(), widest), widest)
	text = regexp.MustCompile(`(\S)\n(?: {6,})?(\S)`).ReplaceAllString(strings.TrimSpace(text), "$1 $2")
	firstColumn := regexp.MustCompile(`^ +\S.*?  +`)
	for line := range strings.SplitSeq(text, "\n") {
		start := firstColumn.FindString(line)
		fmt.Fprintln(a.stdout, wrap(start, line[len(start):], columns))
	}
}
