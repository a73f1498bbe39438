package recorder

import (
	"errors"
	"io"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// progress is what a successor needs if the keeper is killed. It lies in a file in memory, which the daemons hold together with
// the listener, and is followed there by the Spec. The successor may be a later release, so fields are only ever added.
type progress struct {
	calls      [32]received // the kernel delivers a call once, so it is received straight into one of these
	unrecorded uint64       // an index in whyUnrecorded
	lossy      uint64       // 1 once a file could not be kept
	changeID   [64]byte     // the id of the open change
	exempt     [64]process
}

// received is a call that has not been answered yet, unless its thread is 0.
type received struct {
	notification
	acting uint64 // while we make the call ourselves: the inode that it takes from its name, plus 1 so that it is never 0
}

const progressSize = 4096

// listener is the recorder's end of one filter.
type listener struct {
	file, memory *os.File
	fd           int
	mapped       []byte
	*progress
}

// verdict is the answer to a call: an errno, or one of these two.
type verdict int32

const (
	proceed   verdict = -1 // the kernel makes the call
	succeeded verdict = 0  // we have made it
)

// listen runs fork under the filter. It calls started first, which must see to it that calls are answered.
// If the filter cannot be had, it does neither, and says why in refused.
func listen(spec []byte, started func(*listener), fork func() error) (refused, err error) {
	fd, refused := unix.MemfdCreate("recording", unix.MFD_CLOEXEC)
	if refused != nil {
		return refused, nil
	}
	l := &listener{memory: os.NewFile(uintptr(fd), "recording")}
	if _, refused = l.memory.Write(append(make([]byte, progressSize), spec...)); refused == nil {
		refused = l.mapProgress()
	}
	if refused == nil {
		onThrowawayThread(func() {
			if l.file, refused = install(); refused == nil {
				l.fd = int(l.file.Fd())
				started(l)
				err = fork()
			}
		})
	}
	if refused != nil {
		l.close()
	}
	return refused, err
}

// takeOver makes a listener of the files of another, and returns the Spec too.
func takeOver(files []*os.File) (*listener, []byte, error) {
	if len(files) != 2 {
		return nil, nil, errors.New("a recording has two files")
	}
	l := &listener{file: files[0], fd: int(files[0].Fd()), memory: files[1]}
	spec, err := io.ReadAll(io.NewSectionReader(l.memory, progressSize, 1<<30))
	if err == nil {
		err = l.mapProgress()
	}
	return l, spec, err
}

func (l *listener) mapProgress() (err error) {
	l.mapped, err = unix.Mmap(int(l.memory.Fd()), 0, progressSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		l.progress = (*progress)(unsafe.Pointer(&l.mapped[0]))
	}
	return err
}

// unmap leaves a copy of the progress to be read.
func (l *listener) unmap() {
	if l.mapped != nil {
		last := *l.progress
		l.progress = &last
		_ = unix.Munmap(l.mapped)
		l.mapped = nil
	}
}

func (l *listener) close() {
	l.unmap()
	_ = l.memory.Close()
	_ = l.file.Close()
}

// ended reports whether the last process that had the filter has gone.
func (l *listener) ended() bool { return l.poll(0)&unix.POLLHUP != 0 }

func (l *listener) poll(limit time.Duration) int16 {
	fds := []unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds, int(limit.Milliseconds()))
	return fds[0].Revents
}

// receive waits for a call, and leaves into empty if none comes. It reports false once no process has the filter.
func (l *listener) receive(into *received, limit time.Duration) bool {
	*into = received{}
	// Receiving would wait for ever once the last process has gone; only poll tells of that.
	events := l.poll(limit)
	if events&unix.POLLIN != 0 {
		_ = l.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&into.notification)) // The caller may have been killed.
	}
	return events&(unix.POLLHUP|unix.POLLNVAL) == 0
}

// waits reports whether the caller still waits. If so, what was read of its memory and of /proc was its own.
func (l *listener) waits(c call) bool {
	return l.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == nil
}

// answer reports whether the caller heard it, which it does not if a signal has interrupted it.
func (l *listener) answer(id uint64, v verdict) bool {
	response := struct { // struct seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: id, errno: -int32(v)}
	if v == proceed {
		response.errno, response.flags = 0, unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	return l.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) == nil
}

func (l *listener) control(request uintptr, argument unsafe.Pointer) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l.fd), request, uintptr(argument))
		switch errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}
