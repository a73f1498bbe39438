//go:build unix

package cli

import (
	"fmt"

	"termux-mcp/internal/base/quote"
)

func configCommand() command {
	return command{
		name: "config", summary: "print each setting and where it came from",
		details: "A flag beats the environment, which beats the settings\nfile, ~/.config/termux-mcp/env, of KEY=value lines.",
		run:     (*app).config,
	}
}

func (a *app) config(args []string) error {
	cfg, err := a.settings(args, "host", "port", "no-auth", "toolsets")
	if err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, "# settings file:", quote.Terminal(cfg.File))
	for _, entry := range cfg.Entries {
		source := entry.Source
		if entry.Value == "" {
			source += ": " + entry.Default
		}
		fmt.Fprintf(a.stdout, "%-32s # %s\n", quote.Terminal(entry.Name+"="+entry.Value), quote.Terminal(source))
	}
	return nil
}
