package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/protocol"
)

// maxRemoteLine bounds one message of what the phone prints.
const maxRemoteLine = 16 << 20

// remoteRequest is a laptop's command that the daemon is running.
type remoteRequest struct {
	protocol.OwnerCommand
	connected context.Context
}

// context ends when a laptop that asked for this command hangs up. On the device itself, Ctrl-C ends the process.
func (a *app) context() context.Context {
	if a.remote == nil {
		return context.Background()
	}
	return a.remote.connected
}

// onPhone has the paired phone run status, log or lock. The phone reads the flags and does the printing,
// so the two need not be of one release.
func (a *app) onPhone(name string, args []string) error {
	if slices.ContainsFunc(args, func(arg string) bool { return arg == "-h" || arg == "-help" || arg == "--help" }) {
		return flag.ErrHelp
	}
	err := a.askPhone(name, args)
	if _, exited := errors.AsType[exitCode](err); err != nil && !exited && name == "lock" {
		return fmt.Errorf("the phone has NOT confirmed the lock: %w\nRun `termux-mcp lock` on the phone", err)
	}
	return err
}

func (a *app) askPhone(name string, args []string) error {
	file, err := link.FindPhoneFile()
	if err != nil {
		return err
	}
	l, err := file.Link()
	if err != nil {
		return err
	}
	query := url.Values{"arg": append([]string{name}, args...)}
	if columns := terminalWidth(a.stdout); columns > 0 {
		query.Set("columns", strconv.Itoa(columns))
	}
	stream, address, err := l.Stream(context.Background(), url.URL{Path: protocol.OwnerRoute, RawQuery: query.Encode()})
	if err != nil {
		return err
	}
	defer stream.Close()
	fmt.Fprintf(a.stderr, "On the paired phone, at %s:\n", address)
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxRemoteLine)
	for lines.Scan() {
		var output protocol.OwnerOutput
		if json.Unmarshal(lines.Bytes(), &output) != nil {
			break
		}
		printLines(a.stdout, output.Stdout)
		printLines(a.stderr, output.Stderr)
		switch {
		case output.Exit == nil:
		case *output.Exit == 0:
			return nil
		default:
			return exitCode(*output.Exit)
		}
	}
	return fmt.Errorf("the link to %s ended before the answer did", address)
}

// printLines lets no control character of another device's reach the terminal.
func printLines(out io.Writer, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintln(out, quote.Terminal(strings.TrimSuffix(line, "\n")))
	}
}
