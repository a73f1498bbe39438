//go:build unix

package cli

import (
	"fmt"

	"termux-mcp/internal/config"
)

func tokenCommand() command {
	return command{
		name: "token", usage: "[rotate]", summary: "print the token, or replace it",
		details: "After `rotate`, a running daemon refuses the old token.",
		run:     (*app).token,
	}
}

func (a *app) token(args []string) error {
	words, err := parse(args, 1, nil)
	if err != nil {
		return err
	}
	rotate := len(words) == 1
	if rotate && words[0] != "rotate" {
		return usageError(fmt.Sprintf("unexpected argument %q", words[0]))
	}
	d, err := a.open(nil)
	if err != nil {
		return err
	}
	get := d.token
	if rotate && d.AuthToken != "" {
		return fmt.Errorf("the token comes from %s (%s), so it was not rotated\nChange or remove it there, and restart the daemon", config.TokenVar, d.Entry(config.TokenVar).Source)
	} else if rotate {
		get = d.state.RotateToken
	}
	token, err := get()
	if err == nil {
		fmt.Fprintln(a.stdout, token)
	}
	return err
}
