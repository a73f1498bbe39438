package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
)

// command is one run of a Termux program.
type command struct {
	argv  []string
	stdin string
	// timeoutFix marks a slow command, and is the advice if it times out. Any other command answers at once, so it
	// gets only answerWait, and its timeout means that the app is missing.
	timeoutFix string
	// notOnPlay marks a feature that the Google Play build lacks. It is tried all the same, as that build
	// hands such requests to a separate app where there is one.
	notOnPlay bool
	// termuxTools marks a program of the termux-tools package, which needs no Termux:API app.
	termuxTools bool
}

func cancelled(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

// run returns the output of a command that ended with status 0 in time.
func (c *Client) run(ctx context.Context, cmd command) (proc.Output, error) {
	program, missingOnPlay := cmd.argv[0], c.opts.Play && cmd.notOnPlay
	path, err := c.opts.Spawner.LookPath(program)
	if err != nil {
		if missingOnPlay {
			return proc.Output{}, notOnPlay(program)
		}
		fix := "in Termux, run: pkg install termux-api"
		if cmd.termuxTools {
			fix = "in Termux, run: pkg install termux-tools"
		}
		return proc.Output{}, &Error{NoPackage, program + " is not installed", fix}
	}
	if cmd.timeoutFix == "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, answerWait)
		defer cancel()
	}
	waited := max(remaining(ctx), 0).Round(100 * time.Millisecond)
	out, err := c.spawn(ctx, cmd.stdin, append([]string{path}, cmd.argv[1:]...)...)
	switch {
	case err == nil && out.Exit.Code == 0:
		return out, nil
	case err == nil:
		output := string(out.Stdout) + string(out.Stderr)
		return out, cmp.Or(failureIn(program, output), error(&Error{Failed,
			fmt.Sprintf("%s ended with status %d and printed %s", program, out.Exit.Code, excerpt(output)),
			"try it in Termux to see more"}))
	case cancelled(ctx):
		return out, ctx.Err()
	case !errors.Is(err, context.DeadlineExceeded):
		return out, &Error{Failed, fmt.Sprintf("cannot start %s: %v", program, err), "reinstall its package"}
	case cmd.timeoutFix != "" && missingOnPlay:
		cause := fmt.Sprintf("%s, which the Google Play build may lack, did not finish within %v", program, waited)
		return out, &Error{Timeout, cause, cmd.timeoutFix}
	case cmd.timeoutFix != "":
		return out, &Error{Timeout, fmt.Sprintf("%s did not finish within %v", program, waited), cmd.timeoutFix}
	case missingOnPlay:
		return out, notOnPlay(program)
	case c.opts.Play || cmd.termuxTools:
		return out, &Error{NoApp, fmt.Sprintf("Termux did not answer %s within %v", program, waited),
			"open Termux and try again"}
	}
	return out, &Error{NoApp, fmt.Sprintf("the Termux:API app did not answer %s within %v", program, waited),
		"install the app from the same source as Termux (F-Droid or GitHub), open it once and let it run in the background"}
}

// runSilent runs a command that prints nothing when it works.
func (c *Client) runSilent(ctx context.Context, cmd command) error {
	out, err := c.run(ctx, cmd)
	if err != nil {
		return err
	}
	output := string(bytes.TrimSpace(out.Stdout))
	if output == "" && cmd.termuxTools { // am reports on stderr, beside harmless warnings
		if i := bytes.Index(out.Stderr, []byte("Error")); i >= 0 {
			return &Error{Failed, cmd.argv[0] + " reported " + excerpt(string(out.Stderr[i:])),
				"check that an installed app opens this kind of link"}
		}
	}
	if output == "" {
		return nil
	}
	return cmp.Or(failureIn(cmd.argv[0], output), unexpected(cmd.argv[0], output))
}

// runJSON runs a command that prints one JSON value, and returns that both decoded and compacted.
func runJSON[T any](ctx context.Context, c *Client, cmd command, valid func(T) bool) (T, json.RawMessage, error) {
	var value T
	out, err := c.run(ctx, cmd)
	if err != nil {
		return value, nil, err
	}
	if err := failureIn(cmd.argv[0], string(out.Stdout)); err != nil {
		return value, nil, err
	}
	var compact bytes.Buffer
	if json.Compact(&compact, out.Stdout) != nil || json.Unmarshal(out.Stdout, &value) != nil || !valid(value) {
		return value, nil, unexpected(cmd.argv[0], cmp.Or(string(out.Stdout), string(out.Stderr)))
	}
	return value, compact.Bytes(), nil
}

// failureIn recognises the failures that the app prints in place of an answer. It returns nil for anything else.
func failureIn(program, output string) error {
	output = strings.TrimSpace(output)
	if strings.HasPrefix(output, "Termux:API is not yet available") {
		return notOnPlay(program)
	}
	var object struct {
		Error    string `json:"error"`
		APIError string `json:"API_ERROR"`
	}
	_ = json.Unmarshal([]byte(output), &object) // other output leaves it empty
	message := cmp.Or(object.Error, object.APIError)
	if message == "" && strings.HasPrefix(strings.ToLower(output), "error") {
		message = output
	}
	switch {
	case message == "":
		return nil
	case strings.HasPrefix(message, "Please grant"):
		return &Error{Denied, program + " lacks a permission: " + excerpt(message),
			"accept the prompt on the phone, or grant it in Settings > Apps > Termux:API > Permissions, then try again"}
	}
	return &Error{Failed, program + " reported " + excerpt(message), "check that on the phone, then try again"}
}
