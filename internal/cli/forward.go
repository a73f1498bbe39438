package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"termux-mcp/internal/laptop/forward"
	"termux-mcp/internal/laptop/link"
)

func forwardCommand() command {
	return command{
		name: "forward", usage: "[LOCAL:]PORT", summary: "on a laptop: reach a port of the phone",
		details: `It serves PORT of the paired phone's loopback on this
computer's loopback, until Ctrl-C. LOCAL is the port
here: the same by default, and 0 for any that is free.

Example: termux-mcp forward 5173`,
		run: (*app).forward,
	}
}

func (a *app) forward(args []string) error {
	words, err := parse(args, 1, nil)
	if err != nil {
		return err
	}
	local, remote, err := parsePorts(strings.Join(words, ""))
	if err != nil {
		return err
	}
	file, err := link.FindPhoneFile()
	if err != nil {
		return err
	}
	listener, err := forward.Listen(local)
	if err != nil {
		return fmt.Errorf("port %d of this computer is taken or not allowed: %w\n"+
			"Put another before the phone's, or 0 for any: termux-mcp forward 0:%d", local, errors.Unwrap(err), remote)
	}
	defer listener.Close()
	ctx, release := untilInterrupted()
	defer release()
	f := &forward.Forward{Link: file.Link, Port: remote, Warn: a.warn}
	if err := f.Check(ctx); err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "The phone's port %d is at %s, until Ctrl-C.\n", remote, listener.Addr())
	return f.Serve(ctx, listener)
}

func parsePorts(text string) (local, remote uint16, err error) {
	first, second, two := strings.Cut(text, ":")
	if !two {
		second = first
	}
	here, hereErr := strconv.ParseUint(first, 10, 16)
	there, thereErr := strconv.ParseUint(second, 10, 16)
	if hereErr != nil || thereErr != nil || there == 0 {
		return 0, 0, usageError("use PORT or LOCAL:PORT, with a port from 1 to 65535; both ends are always on loopback")
	}
	return uint16(here), uint16(there), nil
}
