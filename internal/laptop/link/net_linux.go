package link

import (
	"encoding/binary"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// limitRetransmission makes a socket fail when what it sent stays unacknowledged for that long.
func limitRetransmission(limit time.Duration) func(_, _ string, socket syscall.RawConn) error {
	return func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(limit.Milliseconds())) // it works without
		})
	}
}

// gateways lists the routers of the IPv4 default routes. Android hides them, so there are none there.
func gateways() (found []netip.Addr) {
	table, _ := os.ReadFile("/proc/net/route")
	for line := range strings.Lines(string(table)) {
		const destination, gateway, mask = 1, 2, 7
		fields := strings.Fields(line)
		if len(fields) <= mask || fields[destination] != "00000000" || fields[mask] != "00000000" {
			continue
		}
		number, err := strconv.ParseUint(fields[gateway], 16, 32)
		if err == nil && number != 0 {
			found = append(found, netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(number)))))
		}
	}
	return found
}
