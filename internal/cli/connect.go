//go:build unix

package cli

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"

	"termux-mcp/internal/cli/connect"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/state"
)

func connectCommand() command {
	return command{
		name: "connect", usage: "[CLIENT] [FLAGS]", summary: "print a client's configuration, or a QR code",
		details: "CLIENT is one of " + clientNames() + `.

  --address AT  where the client finds this device:
                HOST[:PORT], or a tunnel's https://HOST
  --tls         encrypt, with the certificate pinned

These make a new token, which the log shows by its name
and you can revoke. A cloud client always gets one.

  --name NAME   by default the client's
  --folder DIR  give it only the file tools, below DIR;
                may be repeated
  --read-only   with --folder: let it change nothing
  --expires 8h  end it after so long: 30m, 8h, 7d, 2w

Example: termux-mcp connect claude-code --tls`,
		run: (*app).connect,
	}
}

func clientNames() string {
	var names []string
	for _, client := range connect.Clients() {
		names = append(names, client.Name)
	}
	return strings.Join(names, ", ")
}

func findClient(name string) (connect.Client, error) {
	i := slices.IndexFunc(connect.Clients(), func(c connect.Client) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return connect.Client{}, usageError(fmt.Sprintf("there is no client %q; use one of %s", name, clientNames()))
	}
	return connect.Clients()[i], nil
}

func (a *app) connect(args []string) error {
	var want connect.Wish
	var holder state.Client
	names, err := parse(args, 1, func(flags *flag.FlagSet) {
		flags.Func("address", "", want.SetAddress)
		flags.BoolVar(&want.TLS, "tls", false, "")
		flags.Func("name", "", func(name string) error {
			holder.Name = name
			return state.CheckClientName(name)
		})
		scopeFlags(flags, &holder)
	})
	if err == nil && len(names) == 1 {
		want.Client, err = findClient(names[0])
	}
	if err == nil && holder.ReadOnly && holder.Folders == nil {
		err = errReadOnlyNeedsFolder
	}
	if err != nil {
		return err
	}
	o, r, err := a.findRoute(want)
	if err != nil {
		return err
	}
	// The token is made last, so that a failure leaves the name free.
	var aboutToken []string
	if holder.Name != "" || holder.Folders != nil || !holder.Expires.IsZero() || want.Client.Cloud || want.Tunnel {
		holder.Name = cmp.Or(holder.Name, o.State.FreeName(cmp.Or(want.Client.Name, "client")))
		holder, r.Token, err = a.makeToken(o, holder)
		if err != nil {
			return err
		}
		aboutToken = []string{fmt.Sprintf("This token is shown only once. It gives %s. `termux-mcp token revoke %s` takes it back.",
			a.describeToken(holder, a.zone()), holder.Name)}
	}
	if want.Tunnel && holder.Folders == nil {
		aboutToken = append(aboutToken, "The tunnel's operator can read it too. One made with --folder DIR --expires 8h is much safer.")
	}
	var advice []string
	if want.Client.Name == "" {
		advice = a.printOverview(r, holder)
	} else {
		var text string
		text, advice = want.Client.Config(r.Endpoint)
		fmt.Fprintln(a.stdout, text)
	}
	a.remark("\n%s", strings.Join(slices.Concat(advice, aboutToken, r.Advice), "\n"))
	return nil
}

// clientConfig is what `connect` prints, for a token that has been made already. An empty address picks one.
func (a *app) clientConfig(name, address, token string) (text string, advice []string, err error) {
	var want connect.Wish
	want.Client, err = findClient(name)
	if err == nil && address != "" {
		err = want.SetAddress(address)
	}
	if err != nil {
		return "", nil, err
	}
	_, r, err := a.findRoute(want)
	if err != nil {
		return "", nil, err
	}
	r.Token = token
	text, advice = want.Client.Config(r.Endpoint)
	return text, append(advice, r.Advice...), nil
}

func (a *app) findRoute(want connect.Wish) (o *owner.Owner, r connect.Route, err error) {
	if want.Client.Cloud && !want.Tunnel {
		return nil, r, usageError(want.Client.Name + " runs in the cloud, so it needs a public address\n" +
			"Start a tunnel to the daemon's port, such as `cloudflared tunnel --url http://127.0.0.1:8088`, " +
			"and give its address with --address https://HOST")
	}
	if o, err = a.openAsDaemon(); err == nil {
		r, err = connect.FindRoute(o.Instance, want, a.newService().StartCommand())
	}
	return o, r, err
}

// printOverview prints the addresses, the token and a QR code, which suit any client, and returns advice.
func (a *app) printOverview(r connect.Route, holder state.Client) (advice []string) {
	e := r.Endpoint
	a.printAddresses(r.Daemon)
	if e.Token != "" {
		fmt.Fprintf(a.stdout, "  %-8s %s\n", "token", e.Token)
	}
	code, err := connect.QR(e.TokenURL())
	if err != nil {
		advice = append(advice, "There is no QR code: "+err.Error()+".")
	}
	fmt.Fprintf(a.stdout, "\n%s%s\n\n", code, e.TokenURL())
	a.say("`termux-mcp connect CLIENT` sets up one of %s.", clientNames())
	if holder.Folders == nil {
		advice = append(advice, "Whoever has that URL can run commands on this device.")
	}
	return advice
}
