package recorder

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// writingFlags mark an open that can change something. Other opens are not trapped.
const writingFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// program is the seccomp filter: it traps the calls in signatures, and allows all others. It finds a call's number by bisection,
// because the kernel runs it for every possible number each time it is installed.
var program = sync.OnceValue(func() []unix.SockFilter {
	const numberAt, abiAt, argsAt = 0, 4, 16 // in struct seccomp_data
	var a assembler
	allow, trap := a.put(unix.BPF_RET, unix.SECCOMP_RET_ALLOW), a.put(unix.BPF_RET, unix.SECCOMP_RET_USER_NOTIF)
	verdicts := make([]label, len(signatures))
	for i, f := range signatures {
		switch verdicts[i] = trap; {
		case f.action == opens && f.flags != 0:
			a.jump(unix.BPF_JSET, writingFlags, trap, allow)
			verdicts[i] = a.load(argsAt + 8*(f.flags-1))
		case f.selector != 0:
			a.jump(unix.BPF_JEQ, f.selector, trap, allow)
			verdicts[i] = a.load(argsAt)
		}
	}
	otherABI := allow
	for _, abi := range localABIs() {
		var byNumber [512]label // allow is the first label, 0
		for i, f := range signatures {
			if f.numbers[abi] != 0 {
				byNumber[f.numbers[abi]] = verdicts[i]
			}
		}
		var spans []span
		for number, verdict := range byNumber {
			if number == 0 || verdict != byNumber[number-1] {
				spans = append(spans, span{uint32(number), verdict})
			}
		}
		a.bisect(spans)
		otherABI = a.jump(unix.BPF_JEQ, abis[abi], a.load(numberAt), otherABI)
	}
	a.load(abiAt)
	slices.Reverse(a)
	return a
})

// assembler writes a program from its end to its start, so that each jump's targets are known.
type assembler []unix.SockFilter

type label int

// span is the numbers from first up to the next span.
type span struct {
	first   uint32
	verdict label
}

func (a *assembler) put(code uint16, value uint32) label {
	*a = append(*a, unix.SockFilter{Code: code, K: value})
	return label(len(*a) - 1)
}

func (a *assembler) load(offset int) label {
	return a.put(unix.BPF_LD|unix.BPF_W|unix.BPF_ABS, uint32(offset))
}

func (a *assembler) jump(test uint16, value uint32, then, otherwise label) label {
	at := a.put(unix.BPF_JMP|test, value)
	(*a)[at].Jt, (*a)[at].Jf = uint8(at-then-1), uint8(at-otherwise-1)
	return at
}

func (a *assembler) bisect(spans []span) label {
	if len(spans) == 1 {
		return spans[0].verdict
	}
	half := len(spans) / 2
	return a.jump(unix.BPF_JGE, spans[half].first, a.bisect(spans[half:]), a.bisect(spans[:half]))
}

// waitKillable makes a call that the recorder has received wait through signals. Kernels before 5.19 lack it.
var waitKillable uintptr = unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV

// install puts the filter on the calling thread, and so on what it forks, and returns the listener.
func install() (*os.File, error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	filter := program()
	prog := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without SPEC_ALLOW, older kernels slow down every filtered process with defences meant for sandboxes.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|waitKillable, uintptr(unsafe.Pointer(&prog)))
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
