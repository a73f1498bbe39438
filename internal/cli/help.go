package cli

import (
	"fmt"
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
	fmt.Fprint(a.stdout, "termux-mcp lets an AI agent run commands and edit files\non this device, over MCP.\n\n")
	fmt.Fprint(a.stdout, "Usage: termux-mcp [COMMAND]\n\n")
	for _, c := range subcommands() {
		if !c.unlisted {
			fmt.Fprintf(a.stdout, "  %-8s %s\n", c.name, c.summary)
		}
	}
	return nil
}

func (a *app) describe(c command) {
	usage := strings.TrimSpace(c.name + " " + c.usage)
	fmt.Fprintf(a.stdout, "Usage: termux-mcp %s\n\n%s%s.\n", usage, strings.ToUpper(c.summary[:1]), c.summary[1:])
	if c.details != "" {
		fmt.Fprintf(a.stdout, "\n%s\n", c.details)
	}
}
