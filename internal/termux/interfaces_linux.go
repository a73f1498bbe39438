package termux

import (
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// interfaces asks with SIOCGIFCONF, since Android denies the netlink calls behind net.Interfaces.
func interfaces() []netInterface {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var records [64]unix.Ifreq
	conf := struct {
		size    int32
		records *[64]unix.Ifreq
	}{int32(unsafe.Sizeof(records)), &records}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCGIFCONF, uintptr(unsafe.Pointer(&conf))); errno != 0 {
		return nil
	}
	var found []netInterface
	for _, record := range records[:uintptr(conf.size)/unsafe.Sizeof(records[0])] {
		raw, err := record.Inet4Addr()
		if err != nil {
			continue
		}
		ip, _ := netip.AddrFromSlice(raw)
		if unix.IoctlIfreq(fd, unix.SIOCGIFFLAGS, &record) != nil || record.Uint16()&unix.IFF_UP != 0 {
			found = append(found, netInterface{record.Name(), ip})
		}
	}
	return found
}
