//go:build unix

package connect

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"termux-mcp/internal/base/loopback"
	"termux-mcp/internal/config"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
)

// Wish is how the user wants a client to connect.
type Wish struct {
	Client Client // zero for any
	Host   string // empty to pick one
	Port   int    // 0 for the daemon's
	TLS    bool
	Tunnel bool // the address is someone else's HTTPS server, which passes requests on to the daemon
}

// SetAddress takes HOST, HOST:PORT or a tunnel's URL.
func (w *Wish) SetAddress(text string) (err error) {
	const scheme = "https://"
	w.Tunnel = strings.HasPrefix(strings.ToLower(text), scheme) // A phone's keyboard capitalises unasked.
	if w.Tunnel {
		text = strings.TrimSuffix(strings.TrimSuffix(text[len(scheme):], "/"), "/mcp")
	}
	if w.Host, w.Port, err = config.ParseAddress(text); err != nil {
		return fmt.Errorf("%w, or a tunnel's https://HOST", err)
	}
	return nil
}

// Route is how a client reaches the daemon, with the owner's token.
type Route struct {
	Endpoint
	Daemon state.Daemon
	Advice []string
}

// FindRoute names start, in its advice and errors, as the command that starts the daemon.
func FindRoute(inst *instance.Instance, want Wish, start string) (r Route, err error) {
	var running bool
	switch r.Daemon, running = inst.Daemon(); {
	case want.Tunnel && r.Daemon.NoAuth:
		return r, errors.New("the daemon takes no token (MCP_NO_AUTH), so through a tunnel anyone would get a shell\n" +
			"Turn that off, and restart it")
	case want.Tunnel:
		r.Endpoint = Endpoint{Host: want.Host, Port: cmp.Or(want.Port, httpsPort), HTTPS: true, Trusted: true}
	case r.Daemon.Port == 0 && want.Port == 0:
		return r, fmt.Errorf("with MCP_PORT=0 the port is known only while the daemon runs\nStart it with `%s`", start)
	default:
		err = r.goDirect(inst, want)
	}
	if !running {
		r.Advice = append(r.Advice, "The daemon is not running; start it with `"+start+"`.")
	}
	return r, err
}

// goDirect sets the endpoint for a client that dials the daemon itself.
func (r *Route) goDirect(inst *instance.Instance, want Wish) (err error) {
	addresses := termux.Reachable(r.Daemon.Host)
	address, client := PickAddress(addresses, want.Host, want.Client.OnPhone), want.Client
	r.Host, r.Port = address.Host, cmp.Or(want.Port, r.Daemon.Port)
	r.HTTPS = want.TLS || client.Bridged || SchemeAt(r.Daemon, address) == "https"
	if want.Host == "" {
		r.Advice = addressAdvice(r.Daemon, addresses, address)
	}
	if address.Kind != termux.Local && !r.HTTPS && !client.OnPhone && client.Name != "" {
		r.Advice = append(r.Advice, "Others on the same Wi-Fi can read plain HTTP; --tls encrypts it.")
	}
	if !r.Daemon.NoAuth {
		r.Token, err = inst.Token()
	}
	if err != nil || !r.HTTPS {
		return err
	}
	cert, err := inst.Certificate()
	if err != nil {
		return err
	}
	r.Cert = cert.Leaf
	selfSigned := slices.Equal(r.Cert.RawIssuer, r.Cert.RawSubject)
	r.Trusted = !selfSigned && r.Cert.VerifyHostname(r.Host) == nil && !client.Bridged
	return nil
}

// SchemeAt is the simplest scheme that a daemon accepts at an address.
func SchemeAt(daemon state.Daemon, address termux.Address) string {
	if daemon.TLSOnly && address.Kind != termux.Local {
		return "https"
	}
	return "http"
}

// PickAddress returns the one that was given, or else the likeliest for a client on this phone or on another device.
func PickAddress(addresses []termux.Address, given string, onPhone bool) termux.Address {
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
	if warning := AddressWarning(daemon, addresses, picked); warning != "" {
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

// AddressWarning says why another device will probably not reach the address that was picked.
func AddressWarning(daemon state.Daemon, addresses []termux.Address, picked termux.Address) string {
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
