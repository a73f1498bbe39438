//go:build linux

// Asapp runs a program in the test machine as Termux would: as an app's user, with its environment and no hard links.
//
//	asapp [-nosync] PROGRAM [ARGUMENT…]
//
// With -nosync, every call that syncs succeeds and does nothing, which shows that a test notices a lost sync.
package main

import (
	"errors"
	"flag"
	"log"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const appUser = 10123

var environment = []string{
	"HOME=/data/home", "PREFIX=/data/usr", "TMPDIR=/data/usr/tmp", "PATH=/data/usr/bin", "LANG=C.UTF-8",
	"TERMUX_VERSION=0.118.3", "ANDROID_ROOT=/system", "ANDROID_DATA=/data", "MCP_HOST=127.0.0.1",
	"MCP_WAIT=150", // emulation on a busy machine is slow
}

func main() {
	noSync := flag.Bool("nosync", false, "make syncing do nothing")
	flag.Parse()
	answers := map[uint32]unix.Errno{unix.SYS_LINKAT: unix.EACCES}
	if *noSync {
		for _, call := range []uint32{unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNCFS, unix.SYS_SYNC} {
			answers[call] = 0
		}
	}
	runtime.LockOSThread() // a filter binds one thread, and what that thread executes
	err := errors.Join(answer(answers), syscall.Setgroups(nil), syscall.Setgid(appUser), syscall.Setuid(appUser), unix.Chdir("/data/home"))
	if err == nil {
		err = unix.Exec(flag.Arg(0), flag.Args(), environment)
	}
	log.Fatal(err)
}

// answer makes the kernel answer these calls of 64-bit programs without carrying them out.
func answer(calls map[uint32]unix.Errno) error {
	const load, equal, done = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	allow := unix.SockFilter{Code: done, K: unix.SECCOMP_RET_ALLOW}
	filter := []unix.SockFilter{{Code: load, K: 4}, {Code: equal, K: unix.AUDIT_ARCH_AARCH64, Jt: 1}, allow, {Code: load}}
	for call, errno := range calls {
		filter = append(filter, unix.SockFilter{Code: equal, K: call, Jf: 1}, unix.SockFilter{Code: done, K: unix.SECCOMP_RET_ERRNO | uint32(errno)})
	}
	filter = append(filter, allow)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
