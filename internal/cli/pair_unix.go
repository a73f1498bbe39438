//go:build unix

package cli

import (
	"fmt"
	"net"
	"strconv"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/cli/connect"
	"termux-mcp/internal/laptop/pairing"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
)

// offerPairing is `pair` on the phone. It leaves the offer in the state folder, for the daemon to honour.
func (a *app) offerPairing(name string) error {
	if err := state.CheckClientName(name); name != "" && err != nil {
		return usageError(err.Error())
	}
	o, err := a.openAsDaemon()
	if err != nil {
		return err
	}
	daemon, running := o.Daemon()
	if !running {
		return fmt.Errorf("the daemon is not running here\nOn the phone, start it with `%s`. "+
			"On a laptop, type the line that `termux-mcp pair` shows on the phone", a.newService().StartCommand())
	}
	certificate, err := o.Certificate()
	if err != nil {
		return err
	}
	code := pairing.NewCode(certificate.Certificate[0])
	name, err = o.State.OpenPairing(name, code.Secret)
	if err != nil {
		return err
	}
	addresses := termux.Reachable(daemon.Host)
	picked := connect.PickAddress(addresses, "", false)
	a.remark("On the laptop, within five minutes, run:\n")
	fmt.Fprintln(a.stdout, "termux-mcp pair", quote.Shell(pairingAddress(picked, daemon)), code)
	fmt.Fprintln(a.stderr)
	for _, address := range addresses {
		if address != picked && address.Kind != termux.Local {
			a.remark("The address over %s is %s.", address.Kind, pairingAddress(address, daemon))
		}
	}
	if warning := connect.AddressWarning(daemon, addresses, picked); warning != "" {
		a.remark("%s", warning)
	}
	a.remark("Whoever types it first gets a shell here, as %q.\n`termux-mcp token revoke %[1]s` takes that back.", name)
	return nil
}

func pairingAddress(address termux.Address, daemon state.Daemon) string {
	if daemon.Port == usualPort {
		return address.Host
	}
	return net.JoinHostPort(address.Host, strconv.Itoa(daemon.Port))
}
