package cli

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"termux-mcp/internal/config"
	"termux-mcp/internal/laptop/bridge"
	"termux-mcp/internal/laptop/link"
)

// laptopCommands also work on Windows.
func laptopCommands() []command {
	return []command{pairCommand(), bridgeCommand(), pushCommand(), pullCommand()}
}

func bridgeCommand() command {
	return command{
		name: "bridge", usage: "[URL [--pin HASH]]", summary: "on a laptop: link a stdio client to the phone",
		details: `With no arguments it uses the paired phone; see ` + "`termux-mcp help pair`" + `.

  --pin HASH  the certificate's SHA-256, in hex; implies HTTPS

With a URL, the token comes from MCP_AUTH_TOKEN. On the phone,
` + "`termux-mcp connect claude-desktop`" + ` prints all three.`,
		run: (*app).bridge,
	}
}

// untilInterrupted ends at Ctrl-C, or when the process is asked to stop.
func untilInterrupted() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

func (a *app) bridge(args []string) error {
	var pin string
	urls, err := parse(args, 1, func(flags *flag.FlagSet) {
		flags.Func("pin", "", func(given string) error {
			pin = given
			if pin == "" {
				return errors.New("it is empty") // going on would send the token unprotected
			}
			return nil
		})
	})
	var find func() (*link.Link, error)
	switch {
	case err != nil:
	case len(urls) == 1:
		find, err = a.linkToURL(urls[0], pin)
	case pin != "":
		err = usageError("--pin needs the daemon's URL")
	default:
		find, err = linkToPhone()
	}
	if err != nil {
		return err
	}
	stop, release := untilInterrupted()
	defer release()
	signal.Ignore(syscall.SIGPIPE) // a client that has gone may have left a cancellation to pass on
	return bridge.New(find, a.warn).Serve(stop, a.stdin, a.stdout)
}

func (a *app) linkToURL(address, pin string) (func() (*link.Link, error), error) {
	token := strings.TrimSpace(os.Getenv(config.TokenVar))
	if token != "" && new(config.Token).UnmarshalText([]byte(token)) != nil {
		return nil, config.Error("bad setting MCP_AUTH_TOKEN: a token has 16 or more printable ASCII characters and no spaces")
	}
	l, err := link.ToURL(address, pin, token)
	if err != nil {
		return nil, usageError(err.Error())
	}
	if l.Exposed() {
		a.warn(errors.New("this link is not encrypted, so others on the network can read the token; add --pin"))
	}
	return func() (*link.Link, error) { return l, nil }, nil
}

// linkToPhone reads the paired phone anew for each message, so that a running bridge follows `pair`.
func linkToPhone() (func() (*link.Link, error), error) {
	file, err := link.FindPhoneFile()
	if err != nil {
		return nil, err
	}
	_, err = file.Link()
	if errors.Is(err, link.ErrNotPaired) {
		return nil, usageError(err.Error() + "\nOr give the bridge the daemon's URL.")
	}
	return func() (*link.Link, error) {
		l, err := file.Link()
		if err == nil {
			l.Endpoint.RawQuery = bridge.WholePages
		}
		return l, err
	}, err
}
