//go:build linux

// Likephone runs a test binary under the conditions of Termux: not as root, with hard links denied, and with the
// environment that makes termux-mcp detect Android.
//
//	go test -exec 'go run termux-mcp/internal/test/testenv/likephone' ./...
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// appUser is a user id of the kind that Android gives an app.
const appUser = 10123

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "likephone:", err)
		os.Exit(1)
	}
}

func run() error {
	prefix, err := os.MkdirTemp("", "prefix")
	if err != nil {
		return err
	}
	defer os.RemoveAll(prefix)
	if err := os.Symlink("/usr/bin", prefix+"/bin"); err != nil {
		return err
	}
	// The filter binds this thread and the children that it starts.
	runtime.LockOSThread()
	if err := denyHardLinks(); err != nil {
		return err
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// A phone is not CI: a test that lacks something there skips.
	cmd.Env = append(os.Environ(), "CI=", "PREFIX="+prefix, "TERMUX_VERSION=0.118.3", "ANDROID_ROOT=/system", "ANDROID_DATA=/data")
	// In a user namespace the tests keep their own files, and lose root's powers.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: appUser, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: appUser, HostID: os.Getgid(), Size: 1}},
	}
	return cmd.Run()
}

// denyHardLinks fails linkat as Android's SELinux policy does. Go and GNU ln make links with no other call.
func denyHardLinks() error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LINKAT, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}
