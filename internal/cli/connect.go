//go:build unix

package cli

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"termux-mcp/internal/cli/connect"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
)

func connectCommand() command {
	return command{
		name: "connect", usage: "[CLIENT] [FLAGS]", summary: "print a client's configuration, or a QR code",
		details: clientNames() + `

  --address HOST[:PORT]  where the client finds this device,
                         or a tunnel's https://HOST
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

// clientNames lists the clients, four to a line, which fits a phone's screen.
func clientNames() string {
	var names, lines []string
	for _, client := range connect.Clients() {
		names = append(names, client.Name)
	}
	for line := range slices.Chunk(names, 4) {
		lines = append(lines, strings.Join(line, ", "))
	}
	return strings.Join(lines, ",\n")
}

func findClient(name string) (connect.Client, error) {
	i := slices.IndexFunc(connect.Clients(), func(c connect.Client) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return connect.Client{}, usageError(fmt.Sprintf("there is no client %q; use one of\n%s", name, clientNames()))
	}
	return connect.Clients()[i], nil
}

func (a *app) connect(args []string) error {
	var want connection
	var holder state.Client
	names, err := parse(args, 1, func(flags *flag.FlagSet) {
		flags.Func("address", "", want.setAddress)
		flags.BoolVar(&want.tls, "tls", false, "")
		flags.Func("name", "", func(name string) error {
			holder.Name = name
			return state.CheckClientName(name)
		})
		scopeFlags(flags, &holder)
	})
	if err == nil && len(names) == 1 {
		want.client, err = findClient(names[0])
	}
	if err == nil && holder.ReadOnly && holder.Folders == nil {
		err = errReadOnlyNeedsFolder
	}
	if err != nil {
		return err
	}
	r, err := a.findRoute(want)
	if err != nil {
		return err
	}
	// The token is made last, so that a failure leaves the name free.
	var aboutToken []string
	if holder.Name != "" || holder.Folders != nil || !holder.Expires.IsZero() || want.client.Cloud || want.tunnel {
		holder.Name = cmp.Or(holder.Name, r.state.FreeName(cmp.Or(want.client.Name, "client")))
		holder, r.endpoint.Token, err = a.makeToken(r.device, holder)
		if err != nil {
			return err
		}
		aboutToken = []string{fmt.Sprintf("This token is shown only once. It gives %s. `termux-mcp token revoke %s` takes it back.",
			describeToken(holder, a.host.Zone(a.spawner())), holder.Name)}
	}
	if want.tunnel && holder.Folders == nil {
		aboutToken = append(aboutToken, "The tunnel's operator can read it too. One made with --folder DIR --expires 8h is much safer.")
	}
	var advice []string
	if want.client.Name == "" {
		advice = a.printOverview(r, holder)
	} else {
		var text string
		text, advice = want.client.Config(r.endpoint)
		fmt.Fprintln(a.stdout, text)
	}
	fmt.Fprintln(a.stderr, "\n"+strings.Join(slices.Concat(advice, aboutToken, r.advice), "\n"))
	return nil
}

// clientConfig is what `connect` prints, for a token that has been made already. An empty address picks one.
func (a *app) clientConfig(name, address, token string) (text string, advice []string, err error) {
	var want connection
	want.client, err = findClient(name)
	if err == nil && address != "" {
		err = want.setAddress(address)
	}
	if err != nil {
		return "", nil, err
	}
	r, err := a.findRoute(want)
	if err != nil {
		return "", nil, err
	}
	r.endpoint.Token = token
	text, advice = want.client.Config(r.endpoint)
	return text, append(advice, r.advice...), nil
}

// connection is how the user wants a client to connect.
type connection struct {
	client connect.Client // zero for any
	host   string         // empty to pick one
	port   int            // 0 for the daemon's
	tls    bool
	tunnel bool // the address is someone else's HTTPS server, which passes requests on to the daemon
}

func (c *connection) setAddress(text string) (err error) {
	const scheme = "https://"
	c.tunnel = strings.HasPrefix(strings.ToLower(text), scheme) // a phone's keyboard capitalises unasked
	if c.tunnel {
		text = strings.TrimSuffix(strings.TrimSuffix(text[len(scheme):], "/"), "/mcp")
	}
	c.host, c.port, err = parseAddress(text)
	if err != nil {
		return usageError(err.Error() + ", or a tunnel's https://HOST")
	}
	return nil
}

// route is how a client reaches the daemon, with the owner's token.
type route struct {
	device
	daemon   state.Daemon
	endpoint connect.Endpoint
	advice   []string
}

func (a *app) findRoute(want connection) (r route, err error) {
	if want.client.Cloud && !want.tunnel {
		return r, usageError(want.client.Name + " runs in the cloud, so it needs a public address\n" +
			"Start a tunnel to the daemon's port, such as `cloudflared tunnel --url http://127.0.0.1:8088`, " +
			"and give its address with --address https://HOST")
	}
	var running bool
	r.device, r.daemon, running, err = a.openAsDaemon()
	start := a.newService().StartCommand()
	switch {
	case err != nil:
		return r, err
	case want.tunnel && r.daemon.NoAuth:
		return r, errors.New("the daemon takes no token (MCP_NO_AUTH), so through a tunnel anyone would get a shell\n" +
			"Turn that off, and restart it")
	case want.tunnel:
		r.endpoint = connect.Endpoint{Host: want.host, Port: cmp.Or(want.port, connect.HTTPSPort), HTTPS: true, Trusted: true}
	case r.daemon.Port == 0 && want.port == 0:
		return r, fmt.Errorf("with MCP_PORT=0 the port is known only while the daemon runs\nStart it with `%s`", start)
	default:
		err = r.goDirect(want)
	}
	if !running {
		r.advice = append(r.advice, "The daemon is not running; start it with `"+start+"`.")
	}
	return r, err
}

// goDirect sets the endpoint for a client that dials the daemon itself.
func (r *route) goDirect(want connection) (err error) {
	addresses := termux.Reachable(r.daemon.Host)
	address, client, e := pickAddress(addresses, want.host, want.client.OnPhone), want.client, &r.endpoint
	e.Host, e.Port = address.Host, cmp.Or(want.port, r.daemon.Port)
	e.HTTPS = want.tls || client.Bridged || schemeAt(r.daemon, address) == "https"
	if want.host == "" {
		r.advice = addressAdvice(r.daemon, addresses, address)
	}
	if address.Kind != termux.Local && !e.HTTPS && !client.OnPhone && client.Name != "" {
		r.advice = append(r.advice, "Others on the same Wi-Fi can read plain HTTP; --tls encrypts it.")
	}
	if !r.daemon.NoAuth {
		e.Token, err = r.token()
	}
	if err != nil || !e.HTTPS {
		return err
	}
	cert, err := r.certificate()
	if err != nil {
		return err
	}
	e.Cert = cert.Leaf
	selfSigned := slices.Equal(e.Cert.RawIssuer, e.Cert.RawSubject)
	e.Trusted = !selfSigned && e.Cert.VerifyHostname(e.Host) == nil && !client.Bridged
	return nil
}

// printOverview prints the addresses, the token and a QR code, which suit any client, and returns advice.
func (a *app) printOverview(r route, holder state.Client) (advice []string) {
	e := r.endpoint
	a.printAddresses(r.daemon)
	if e.Token != "" {
		fmt.Fprintf(a.stdout, "  %-8s %s\n", "token", e.Token)
	}
	code, err := connect.QR(e.TokenURL())
	if err != nil {
		advice = append(advice, "There is no QR code: "+err.Error()+".")
	}
	fmt.Fprintf(a.stdout, "\n%s%s\n\n`termux-mcp connect CLIENT` sets up one of\n%s\n", code, e.TokenURL(), clientNames())
	if holder.Folders == nil {
		advice = append(advice, "Whoever has that URL can run commands on this device.")
	}
	return advice
}
