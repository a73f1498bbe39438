package testenv

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A test binary that root runs moves into a mount namespace of its own, so that its mounts end with it however it ends.
// The same binary also plays the daemon and other children, which get no test flags and stay in their parent's namespace.
func init() {
	if slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.") }) {
		enter("mnt", unix.CLONE_NEWNS, func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") })
	}
}

// enter starts this program again in a new namespace, since only one thread can move and an exec ends the others.
// It returns if the program is there already, or may not make one.
func enter(kind string, flag int, prepare func() error) {
	if inPrivate(kind) || os.Geteuid() != 0 {
		return
	}
	runtime.LockOSThread()
	self, err := os.Executable()
	if err != nil || unix.Unshare(flag) != nil {
		return
	}
	if err := prepare(); err != nil {
		panic(err)
	}
	panic(unix.Exec(self, os.Args, append(os.Environ(), marker(kind)+"=1")))
}

func inPrivate(kind string) bool { return os.Getenv(marker(kind)) != "" && os.Geteuid() == 0 }

func marker(kind string) string { return "TERMUX_MCP_PRIVATE_" + strings.ToUpper(kind) }
