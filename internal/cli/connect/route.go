//go:build unix

package cli

import (
	"net/netip"
	"slices"
	"strings"

	"termux-mcp/internal/base/loopback"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/service"
)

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
