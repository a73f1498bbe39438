package cli

import (
	"cmp"
	"flag"
	"fmt"
	"net"
	"strconv"
	"strings"

	"termux-mcp/internal/cli/connect"
	"termux-mcp/internal/config"
	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/laptop/pairing"
)

// usualPort is the default of MCP_PORT, which an address to pair with may leave out.
const usualPort = 8088

func pairCommand() command {
	return command{
		name: "pair", usage: "[--name NAME] | ADDRESS [CODE]", summary: "pair a laptop with the phone",
		details: `On the phone:
  pair               show the line to type on the laptop,
                     good once, for five minutes
    --name NAME      what the log calls that laptop

On the laptop:
  pair ADDRESS CODE  get a token, and save the phone
  pair ADDRESS       tell where the paired phone is now

Then bridge, push, pull and forward need no address or
token, and status, log and lock act on the phone.`,
		run: (*app).pair,
	}
}

func (a *app) pair(args []string) error {
	var name string
	words, err := parse(args, len(args), func(flags *flag.FlagSet) { flags.StringVar(&name, "name", "", "") })
	switch {
	case err != nil:
		return err
	case len(words) == 0:
		return a.offerPairing(name)
	case name != "":
		return usageError("--name belongs to `termux-mcp pair` on the phone")
	}
	address, err := phoneAddress(words[0])
	if err != nil {
		return err
	}
	file, err := link.FindPhoneFile()
	if err != nil {
		return err
	}
	ctx, release := untilInterrupted()
	defer release()
	var phone link.Phone
	if len(words) == 1 {
		phone, err = pairing.Move(ctx, file, address)
	} else {
		code, mistake := pairing.ParseCode(strings.Join(words[1:], " "))
		if mistake != nil {
			return usageError(mistake.Error())
		}
		phone, err = pairing.Pair(ctx, file, address, code)
	}
	if err != nil {
		return err
	}
	a.say("Paired with the phone at %s, where this computer is %q.", address, phone.Name)
	a.printBridgeConfigs()
	if len(words) > 1 {
		bridgeCache(pairedCache).Fill(ctx, file.Link)
	}
	return nil
}

// phoneAddress gives HOST:PORT for the address as `pair` shows it, or for a URL as `connect` does.
func phoneAddress(text string) (string, error) {
	if _, err := pairing.ParseCode(text); err == nil {
		// Taken for a host's name, the code would go to a name server.
		return "", usageError("the phone's address comes first, and then the code")
	}
	if _, rest, isURL := strings.Cut(text, "://"); isURL {
		text, _, _ = strings.Cut(rest, "/")
	}
	host, port, err := config.ParseAddress(text)
	if err != nil {
		return "", usageError(err.Error())
	}
	return net.JoinHostPort(host, strconv.Itoa(cmp.Or(port, usualPort))), nil
}

func (a *app) printBridgeConfigs() {
	e := connect.Endpoint{Bridge: a.selfPath()}
	for _, client := range connect.Clients() {
		if client.TakesBridge() {
			text, advice := client.Config(e)
			fmt.Fprintf(a.stdout, "\n# %s: %s\n%s\n", client.Name, strings.Join(advice, " "), text)
		}
	}
}
