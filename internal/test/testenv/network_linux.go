package testenv

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// EnterPrivateNetwork, called first in TestMain, moves the test binary into a network that has only a loopback of
// its own, and hides USB devices. Without root it does nothing, and NeedPrivateNetwork then stops the tests.
func EnterPrivateNetwork() {
	enter("net", unix.CLONE_NEWNET, func() error {
		if _, err := os.Stat("/dev/bus/usb"); err == nil && inPrivate("mnt") {
			if err := unix.Mount("tmpfs", "/dev/bus/usb", "tmpfs", 0, ""); err != nil {
				return err
			}
		}
		socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		request, _ := unix.NewIfreq("lo") // the name is short enough
		request.SetUint16(unix.IFF_UP)
		return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	})
}

// NeedPrivateNetwork is for tests that run programs which look for devices, such as adb.
func NeedPrivateNetwork(t testing.TB) {
	t.Helper()
	if !inPrivate("net") {
		Missing(t, "a network namespace needs root")
	}
}
