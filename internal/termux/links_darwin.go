package termux

import (
	"net"
	"net/netip"
)

func links() []link {
	var found []link
	interfaces, _ := net.Interfaces() //nolint:forbidigo // never built for Android
	for _, i := range interfaces {
		addresses, _ := i.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() && i.Flags&net.FlagUp != 0 {
				found = append(found, link{i.Name, prefix.Addr()})
			}
		}
	}
	return found
}
