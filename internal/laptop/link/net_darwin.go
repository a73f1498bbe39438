package link

import (
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/net/route"
	"golang.org/x/sys/unix"
)

// limitRetransmission makes a socket fail when what it sent stays unacknowledged for that long.
func limitRetransmission(limit time.Duration) func(_, _ string, socket syscall.RawConn) error {
	return func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_RXT_CONNDROPTIME, int(limit.Seconds())) // it works without
		})
	}
}

// gateways lists the routers of the IPv4 default routes.
func gateways() (found []netip.Addr) {
	table, err := route.FetchRIB(unix.AF_INET, route.RIBTypeRoute, 0)
	if err != nil {
		return nil
	}
	messages, _ := route.ParseRIB(route.RIBTypeRoute, table)
	for _, message := range messages {
		entry, ok := message.(*route.RouteMessage)
		if !ok || entry.Flags&unix.RTF_GATEWAY == 0 || len(entry.Addrs) <= unix.RTAX_GATEWAY {
			continue
		}
		destination, _ := entry.Addrs[unix.RTAX_DST].(*route.Inet4Addr)
		gateway, _ := entry.Addrs[unix.RTAX_GATEWAY].(*route.Inet4Addr)
		if destination != nil && gateway != nil && destination.IP == [4]byte{} {
			found = append(found, netip.AddrFrom4(gateway.IP))
		}
	}
	return found
}
