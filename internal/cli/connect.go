//go:build unix

package cli

import (
	"flag"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"termux-mcp/internal/base/loopback"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/cli/connect"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/service"
)

func connectCommand() command {
	return command{
		name: "connect", usage: "[CLIENT] [FLAGS]", summary: "print a client's configuration, or a QR code",
		details: "Clients: " + clientNames() + `

  --address HOST[:PORT]  where the client finds this device
  --tls                  encrypt, with the certificate pinned
  --name NAME            with a new token of that name,
                         which the log shows and you can revoke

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

// connection is how the user wants a client to connect.
type connection struct {
	host string // empty to pick one
	port int    // 0 for the daemon's
	tls  bool
}

func (c *connection) setAddress(text string) (err error) {
	c.host, c.port, err = parseAddress(text)
	return err
}

func (a *app) connect(args []string) error {
	var want connection
	var tokenName *string
	names, err := parse(args, 1, func(flags *flag.FlagSet) {
		flags.Func("address", "", want.setAddress)
		flags.BoolVar(&want.tls, "tls", false, "")
		flags.Func("name", "", func(name string) error {
			tokenName = &name
			return state.CheckClientName(name)
		})
	})
	if err != nil {
		return err
	}
	var client connect.Client
	if len(names) == 1 {
		i := slices.IndexFunc(connect.Clients(), func(c connect.Client) bool { return strings.EqualFold(c.Name, names[0]) })
		if i < 0 {
			return usageError(fmt.Sprintf("there is no client %q; use %s", names[0], clientNames()))
		}
		client = connect.Clients()[i]
	}
	d, daemon, running, err := a.openAsDaemon()
	if err != nil {
		return err
	}
	if daemon.Port == 0 && want.port == 0 {
		return fmt.Errorf("with MCP_PORT=0 the port is known only while the daemon runs\nStart it with `%s`", a.newService().StartCommand())
	}
	addresses := termux.Reachable(daemon.Host)
	address := pickAddress(addresses, want.host, client.OnPhone)
	e, err := d.endpoint(daemon, address, want, client.Bridged)
	if err != nil {
		return err
	}
	// The token is made last, so that a failure leaves the name free.
	if tokenName != nil {
		e.Token, err = d.state.AddClient(state.Client{Name: *tokenName})
		if err != nil {
			return err
		}
	}
	var advice []string
	if client.Name == "" {
		advice = a.printOverview(daemon, e)
	} else {
		var text string
		text, advice = client.Config(e)
		fmt.Fprintln(a.stdout, text)
	}
	if want.host == "" {
		advice = append(advice, addressAdvice(daemon, addresses, address)...)
	}
	if address.Kind != termux.Local && !e.HTTPS && !client.Bridged && !client.OnPhone && client.Name != "" {
		advice = append(advice, "Others on the same Wi-Fi can read plain HTTP; --tls encrypts it.")
	}
	if tokenName != nil {
		advice = append(advice, "This token is shown only once; `termux-mcp token revoke "+*tokenName+"` takes it back.")
	}
	if !running {
		advice = append(advice, "The daemon is not running; start it with `"+a.newService().StartCommand()+"`.")
	}
	fmt.Fprintln(a.stderr, "\n"+strings.Join(advice, "\n"))
	return nil
}

// daemon is the running daemon, or else the one that the settings would start.
func (d device) daemon() (daemon state.Daemon, running bool) {
	daemons := slices.DeleteFunc(d.state.Daemons(), func(one state.Daemon) bool { return one.Port == 0 })
	if len(daemons) == 0 {
		return state.Daemon{Host: string(d.Host), Port: int(d.Port), TLSOnly: bool(d.TLSOnly), NoAuth: bool(d.NoAuth)}, false
	}
	configured := slices.IndexFunc(daemons, func(one state.Daemon) bool { return one.Port == int(d.Port) })
	return daemons[max(configured, 0)], true
}

// openAsDaemon finds the daemon, and opens the device with the settings that the daemon has.
func (a *app) openAsDaemon() (d device, daemon state.Daemon, running bool, err error) {
	d, err = a.open(nil)
	if err != nil {
		return d, daemon, false, err
	}
	daemon, running = d.daemon()
	d, err = a.asService(d, daemon)
	return d, daemon, running, err
}

// asService gives the settings that the daemon has if it is the service, which does not see
// a token or a certificate from our environment.
func (a *app) asService(d device, daemon state.Daemon) (device, error) {
	unseen := service.Unseen(d.Config)
	if len(unseen) == 0 {
		return d, nil
	}
	status, _ := a.newService().Status()
	if status.State != service.Running || status.Pid != daemon.Pid {
		return d, nil
	}
	a.env = proc.Setenv(a.env, unseen...)
	return a.open(nil)
}

func pickAddress(addresses []termux.Address, given string, onPhone bool) termux.Address {
	switch {
	case loopback.Is(given):
		return termux.Address{Host: given, Kind: termux.Local}
	case given != "":
		return termux.Address{Host: given}
	case onPhone || len(addresses) == 1:
		return addresses[0]
	}
	return addresses[1]
}

func (d device) endpoint(daemon state.Daemon, address termux.Address, want connection, bridged bool) (e connect.Endpoint, err error) {
	e = connect.Endpoint{Host: address.Host, Port: daemon.Port, HTTPS: want.tls || bridged || schemeAt(daemon, address) == "https"}
	if want.port != 0 {
		e.Port = want.port
	}
	if !daemon.NoAuth {
		e.Token, err = d.token()
	}
	if err != nil || !e.HTTPS {
		return e, err
	}
	cert, err := d.certificate()
	if err != nil {
		return e, err
	}
	e.Cert = cert.Leaf
	selfSigned := slices.Equal(e.Cert.RawIssuer, e.Cert.RawSubject)
	e.Trusted = !selfSigned && e.Cert.VerifyHostname(e.Host) == nil
	return e, nil
}

// printOverview serves any client, and returns advice.
func (a *app) printOverview(daemon state.Daemon, e connect.Endpoint) (advice []string) {
	a.printAddresses(daemon)
	if e.Token != "" {
		fmt.Fprintf(a.stdout, "  %-8s %s\n", "token", e.Token)
	}
	code, err := connect.QR(e.TokenURL())
	if err != nil {
		advice = append(advice, "There is no QR code: "+err.Error()+".")
	}
	fmt.Fprintf(a.stdout, "\n%s%s\n\n`termux-mcp connect CLIENT` sets up one of\n%s\n", code, e.TokenURL(), clientNames())
	return append(advice, "Whoever has that URL can run commands on this device.")
}

// addressAdvice says what to do where the address that was picked may be the wrong one.
func addressAdvice(daemon state.Daemon, addresses []termux.Address, picked termux.Address) []string {
	if warning := addressWarning(daemon, addresses, picked); warning != "" {
		return []string{warning}
	}
	var others []string
	for _, address := range addresses {
		if address != picked {
			others = append(others, address.Host+" ("+address.Kind+")")
		}
	}
	if len(others) == 0 {
		return nil
	}
	return []string{"--address picks another address: " + strings.Join(others, ", ") + "."}
}

// addressWarning says why another device will probably not reach the address that was picked.
func addressWarning(daemon state.Daemon, addresses []termux.Address, picked termux.Address) string {
	ip, _ := netip.ParseAddr(daemon.Host)
	switch {
	case picked.Kind == termux.Local && !ip.IsUnspecified():
		return "Only clients on this device can connect, as the daemon listens on " + daemon.Host + " (MCP_HOST)."
	case picked.Kind == termux.Local && len(addresses) == 1:
		return "This device is on no network, so only clients on it can connect."
	case picked.Kind == "mobile data":
		return "This is a mobile data address, which others can rarely reach. Join Wi-Fi or turn on the hotspot, and run this again."
	}
	return ""
}
