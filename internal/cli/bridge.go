package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/config"
	"termux-mcp/internal/laptop/bridge"
	"termux-mcp/internal/laptop/link"
)

// laptopCommands also work on Windows.
func laptopCommands() []command {
	return []command{pairCommand(), bridgeCommand(), pushCommand(), pullCommand(), forwardCommand()}
}

func bridgeCommand() command {
	return command{
		name: "bridge", usage: "[URL] [FLAGS]", summary: "on a laptop: link a stdio client to the phone",
		details: `With no URL it uses the paired phone; see ` + "`termux-mcp help pair`" + `.

  --wait SECONDS  with the paired phone: cap each wait,
                  for a client that has a deadline
  --pin HASH      with a URL: the certificate's SHA-256,
                  in hex; implies HTTPS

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
	var wait uint
	urls, err := parse(args, 1, func(flags *flag.FlagSet) {
		flags.UintVar(&wait, "wait", 0, "")
		flags.Func("pin", "", func(given string) error {
			pin = given
			if pin == "" {
				return errors.New("it is empty") // going on would send the token unprotected
			}
			return nil
		})
	})
	var options bridge.Options
	switch {
	case err != nil:
	case len(urls) == 1 && wait > 0:
		err = usageError("--wait is for the paired phone; add wait=SECONDS to the URL")
	case len(urls) == 1:
		options, err = a.bridgeToURL(urls[0], pin)
	case pin != "":
		err = usageError("--pin needs the daemon's URL")
	default:
		options, err = a.bridgeToPhone(wait)
	}
	if err != nil {
		return err
	}
	options.Warn = a.warn
	stop, release := untilInterrupted()
	defer release()
	signal.Ignore(syscall.SIGPIPE) // a client that has gone may have left a cancellation to pass on
	return bridge.New(options).Serve(stop, a.stdin, a.stdout)
}

func (a *app) bridgeToURL(address, pin string) (bridge.Options, error) {
	token := strings.TrimSpace(os.Getenv(config.TokenVar))
	if token != "" && new(config.Token).UnmarshalText([]byte(token)) != nil {
		return bridge.Options{}, config.Error("bad setting MCP_AUTH_TOKEN: a token has 16 or more printable ASCII characters and no spaces")
	}
	l, err := link.ToURL(address, pin, token)
	if err != nil {
		return bridge.Options{}, usageError(err.Error())
	}
	if l.Exposed() {
		a.warn(errors.New("this link is not encrypted, so others on the network can read the token; add --pin"))
	}
	// The tools depend on the token. The name is a hash, so that it shows none.
	name := sha256.Sum256([]byte(address + " " + token))
	return bridge.Options{Link: func() (*link.Link, error) { return l, nil }, Cache: bridgeCache(hex.EncodeToString(name[:8]))}, nil
}

// bridgeToPhone reads the paired phone anew for each message, so that a running bridge follows `pair`.
func (a *app) bridgeToPhone(waitSeconds uint) (bridge.Options, error) {
	file, err := link.FindPhoneFile()
	if err == nil {
		_, err = file.Link()
	}
	if errors.Is(err, link.ErrNotPaired) {
		err = usageError(err.Error() + "\nOr give the bridge the daemon's URL.")
	}
	query := bridge.WholePages
	if waitSeconds > 0 {
		query += fmt.Sprint("&wait=", waitSeconds)
	}
	return bridge.Options{
		Link: func() (*link.Link, error) {
			l, err := file.Link()
			if err == nil {
				l.Endpoint.RawQuery = query
			}
			return l, err
		},
		Cache: bridgeCache(pairedCache),
		Instructions: "To copy files or folders between your own machine and this one, run `" + quote.Shell(a.selfPath()) +
			" push LOCAL REMOTE` or `… pull REMOTE LOCAL` in your own shell; `… forward PORT` serves one of its ports on yours.",
	}, err
}

// pairedCache names the bridge's cache for the paired phone.
const pairedCache = "phone"

// bridgeCache goes by the home folder alone, as the paired phone's file does. Without a home there is no cache.
func bridgeCache(name string) bridge.Cache {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return bridge.Cache(filepath.Join(home, ".cache", "termux-mcp", "bridge", name))
}

// selfPath names this program in full, since desktop apps do not see a shell's PATH.
// Windows takes forward slashes too, and they need no quoting in any of its shells.
func (a *app) selfPath() string {
	return quote.Terminal(cmp.Or(filepath.ToSlash(a.host.Self), "termux-mcp"))
}
