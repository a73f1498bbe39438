package recorder

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// writingFlags mark an open that can change something. Other opens are not trapped.
const writingFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// program is the seccomp filter: it traps the calls in forms, and allows all others.
var program = sync.OnceValue(func() []unix.SockFilter {
	const numberAt, abiAt, argsAt = 0, 4, 16 // in struct seccomp_data
	load := func(offset int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
	}
	skipUnless := func(test uint16, value uint32, count int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(count)}
	}
	trap := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}

	all := []unix.SockFilter{load(abiAt)}
	for _, abi := range localABIs() {
		block := []unix.SockFilter{load(numberAt)}
		for _, f := range forms {
			verdict := []unix.SockFilter{trap}
			switch {
			case f.numbers[abi] == 0:
				continue
			case f.action == opens && f.flags != 0:
				verdict = []unix.SockFilter{load(argsAt + 8*(f.flags-1)), skipUnless(unix.BPF_JSET, writingFlags, 1), trap, allow}
			case f.selector != 0:
				verdict = []unix.SockFilter{load(argsAt), skipUnless(unix.BPF_JEQ, f.selector, 1), trap, allow}
			}
			block = append(append(block, skipUnless(unix.BPF_JEQ, f.numbers[abi], len(verdict))), verdict...)
		}
		block = append(block, allow)
		all = append(append(all, skipUnless(unix.BPF_JEQ, abis[abi], len(block))), block...)
	}
	return append(all, allow)
})

// patience makes a call that the recorder has received wait through signals. Kernels before 5.19 lack it.
var patience uintptr = unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV

// install puts the filter on the calling thread, and so on what it forks, and returns the listener.
func install() (*os.File, error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	filter := program()
	prog := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without SPEC_ALLOW, older kernels slow down every filtered process with defences meant for sandboxes.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|patience, uintptr(unsafe.Pointer(&prog)))
	if errors.Is(errno, unix.EINVAL) {
		fd, _, errno = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
	}
	if errno != 0 {
		return nil, errno
	}
	// From 6.6 the caller and the recorder can hand one processor back and forth, which makes a call several times faster.
	_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	return os.NewFile(fd, "seccomp listener"), nil
}

// onThrowawayThread runs work on a thread that ends with it, since a filter can never be taken off.
func onThrowawayThread(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			work()
			return
		}
		// Go never ends the main thread. While it is held here, the next try gets another.
		onThrowawayThread(work)
		runtime.UnlockOSThread()
	}()
	<-done
}

// asksTracer reports whether the filter that the call installs may hand calls to a tracer, as proot's does.
//
// Our filter outranks such a one, so the tracer would never see the calls that we trap, and their paths would reach the kernel
// untranslated: `rm /x` inside proot would delete the host's /x. When its filter is refused, proot traces every call instead.
func (c call) asksTracer() bool {
	var head [16]byte // struct sock_fprog: a count, and a pointer
	size := 8
	if c.wide() {
		size = 16
	}
	if err := c.read(c.args[2], head[:size]); err != nil {
		return errors.Is(err, errUnreadable)
	}
	address := uint64(binary.LittleEndian.Uint32(head[4:]))
	if c.wide() {
		address = binary.LittleEndian.Uint64(head[8:])
	}
	code := make([]byte, unix.SizeofSockFilter*min(int(binary.LittleEndian.Uint16(head[:])), unix.BPF_MAXINSNS))
	if len(code) == 0 || c.read(address, code) != nil {
		return false
	}
	for ; len(code) > 0; code = code[unix.SizeofSockFilter:] {
		op, value := binary.LittleEndian.Uint16(code), binary.LittleEndian.Uint32(code[4:])
		if op == unix.BPF_RET|unix.BPF_K && value&unix.SECCOMP_RET_ACTION_FULL == unix.SECCOMP_RET_TRACE {
			return true
		}
	}
	return false
}
