//go:build unix

package cli

import (
	"errors"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/policy/guard"
	"termux-mcp/server/tools"
)

func guardCommand() command {
	return command{
		name: "guard", usage: "'COMMAND'", summary: "say whether the guard would refuse a command",
		details: "It runs nothing. Exit 0 means allowed and 1 refused.\n\nExample: termux-mcp guard 'rm -rf build'",
		run:     (*app).guard,
	}
}

func (a *app) guard(args []string) error {
	lines, err := parse(args, 1, nil)
	if err != nil {
		return err
	}
	if len(lines) == 0 {
		return usageError("guard needs a command, in quotes")
	}
	cfg, err := a.settings(nil)
	if err != nil {
		return err
	}
	refusal, refused := errors.AsType[*guard.Refusal](instance.New(cfg, a.host, a.warn).Guard().Command(lines[0], "", cfg.Cwd))
	switch {
	case !refused:
		a.say("allowed")
	case bool(cfg.AllowDangerous):
		a.say("allowed, but only because ALLOW_DANGEROUS turns off rule %s", refusal.Rule)
	default:
		a.say("%s", quote.Terminal(tools.Refused(refusal)))
		return errReported
	}
	return nil
}
