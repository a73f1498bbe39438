package cli

import (
	"flag"
	"os"
	"strings"

	"termux-mcp/internal/config"
	"termux-mcp/internal/laptop/bridge"
)

// laptopCommands also work on Windows.
func laptopCommands() []command { return []command{bridgeCommand()} }

func bridgeCommand() command {
	return command{
		name: "bridge", usage: "URL [--pin HASH]", summary: "on a laptop: link a stdio client to the phone",
		details: `  --pin HASH  the certificate's SHA-256, in hex; implies HTTPS

The token comes from MCP_AUTH_TOKEN. On the phone,
` + "`termux-mcp connect claude-desktop`" + ` prints all three.`,
		run: (*app).bridge,
	}
}

func (a *app) bridge(args []string) error {
	opts := bridge.Options{Token: strings.TrimSpace(os.Getenv(config.TokenVar)), Warn: a.warn}
	pinned := false
	urls, err := parse(args, 1, func(flags *flag.FlagSet) {
		flags.Func("pin", "", func(pin string) error {
			opts.Pin, pinned = pin, true
			return nil
		})
	})
	switch {
	case err != nil:
		return err
	case len(urls) == 0:
		return usageError("bridge needs the daemon's URL")
	case pinned && opts.Pin == "":
		return usageError("--pin is empty") // going on would send the token unprotected
	case opts.Token != "" && new(config.Token).UnmarshalText([]byte(opts.Token)) != nil:
		return config.Error("bad setting MCP_AUTH_TOKEN: a token has 16 or more printable ASCII characters and no spaces")
	}
	opts.URL = urls[0]
	b, err := bridge.New(opts)
	if err != nil {
		return usageError(err.Error())
	}
	return b.Serve(a.stdin, a.stdout)
}
