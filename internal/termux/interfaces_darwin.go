package termux

import (
	"net"
	"net/netip"
)

func interfaces() []netInterface {
	var found []netInterface
	all, _ := net.Interfaces() //nolint:forbidigo // never built for Android
	for _, i := range all {
		addresses, _ := i.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() && i.Flags&net.FlagUp != 0 {
				found = append(found, netInterface{i.Name, prefix.Addr()})
			}
		}
	}
	return found
}
