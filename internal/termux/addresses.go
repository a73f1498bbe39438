package termux

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"termux-mcp/internal/base/loopback"
)

// Address is one way to reach this device.
type Address struct {
	Host string `json:"host" doc:"An IP address"`
	Kind string `json:"kind" doc:"LAN, hotspot, VPN or mobile data"` // one of kinds
}

// Local is the Kind of the loopback address.
const Local = "local"

// kinds is in the order of how likely a user's other device is to reach them.
var kinds = []string{"LAN", "hotspot", "VPN", "mobile data", Local}

// Addresses lists the IPv4 addresses of this device besides loopback, the likeliest first.
func Addresses() []Address {
	var all []Address
	for _, found := range interfaces() {
		if !found.ip.IsLoopback() && !found.ip.IsLinkLocalUnicast() {
			all = append(all, Address{found.ip.String(), kindOf(found.name)})
		}
	}
	slices.SortStableFunc(all, func(a, b Address) int {
		return cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind))
	})
	return all
}

// Reachable lists the addresses on which a daemon bound to host answers. The first is the one
// to use on this device.
func Reachable(host string) []Address {
	ip, err := netip.ParseAddr(host)
	switch {
	case err == nil && ip.IsUnspecified():
		return append([]Address{{"127.0.0.1", Local}}, Addresses()...)
	case loopback.Is(host):
		return []Address{{host, Local}}
	}
	return []Address{{host, "LAN"}}
}

// URL is the MCP endpoint at this address.
func (a Address) URL(scheme string, port int) string {
	return scheme + "://" + net.JoinHostPort(a.Host, strconv.Itoa(port)) + "/mcp"
}

type netInterface struct {
	name string
	ip   netip.Addr
}

// kindOf guesses from an interface's name, which each vendor picks.
func kindOf(name string) string {
	for kind, prefixes := range map[string][]string{
		"hotspot":     {"ap", "swlan", "softap", "wlan1", "wlan2", "rndis", "bt-pan"},
		"VPN":         {"tun", "utun", "wg", "tailscale", "ppp"},
		"mobile data": {"rmnet", "ccmni", "v4-", "clat", "seth"},
	} {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return kind
		}
	}
	return "LAN"
}
