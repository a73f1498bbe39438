package link

import (
	"net/netip"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// limitRetransmission makes a socket fail when what it sent stays unacknowledged for that long.
func limitRetransmission(limit time.Duration) func(_, _ string, socket syscall.RawConn) error {
	return func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) {
			_ = windows.SetsockoptInt(windows.Handle(fd), windows.IPPROTO_TCP, windows.TCP_MAXRT, int(limit.Seconds())) // it works without
		})
	}
}

// gateways lists the routers of the IPv4 default routes.
func gateways() (found []netip.Addr) {
	var table *windows.MibIpForwardTable2
	if windows.GetIpForwardTable2(windows.AF_INET, &table) != nil {
		return nil
	}
	defer windows.FreeMibTable(unsafe.Pointer(table))
	for _, row := range table.Rows() {
		hop := (*windows.RawSockaddrInet4)(unsafe.Pointer(&row.NextHop))
		gateway := netip.AddrFrom4(hop.Addr)
		if row.DestinationPrefix.PrefixLength == 0 && !gateway.IsUnspecified() {
			found = append(found, gateway)
		}
	}
	return found
}
