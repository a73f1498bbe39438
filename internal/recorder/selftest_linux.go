package recorder

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Harmless reports whether no_new_privs, which a filter needs, takes nothing from a command. Else it would break sudo.
func Harmless() bool {
	set, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	return set == 1 || os.Geteuid() == 0
}

// traced is an error under a tracer such as proot, whose filter ours would outrank: see asksTracer.
var traced = sync.OnceValue(func() error {
	status, err := os.ReadFile("/proc/self/status")
	if err == nil && !bytes.Contains(status, []byte("\nTracerPid:\t0\n")) {
		err = errors.New("this program runs under a tracer, such as proot")
	}
	return err
})

// Possible says what rules recording out, as far as that shows without trying.
func Possible() error {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	release := unix.ByteSliceToString(name.Release[:])
	if _, _ = fmt.Sscanf(release, "%d.%d", &major, &minor); major < 5 || major == 5 && minor < 10 {
		return fmt.Errorf("it needs Linux 5.10, and this is %d.%d", major, minor)
	}
	return traced()
}

// SelfTest tries each part of the kernel that recording needs, on a program that opens /dev/null for writing and that
// start forks. Call it in a process of its own, since a vendor's filter may answer one of these calls by killing it.
func SelfTest(start func() error, wait func()) error {
	var l *listener
	seen := make(chan error, 1)
	refused, err := listen(nil, func(started *listener) { l = started; go func() { seen <- probe(l) }() }, start)
	if refused != nil {
		return fmt.Errorf("the kernel refuses a seccomp listener: %w", explain(refused))
	}
	if err != nil {
		return err
	}
	go wait()
	return <-seen
}

func probe(l *listener) error {
	defer l.close()
	failure := errors.New("no call was trapped")
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); {
		if !l.receive(&l.calls[0], time.Second) {
			return failure
		}
		c, known := identify(l.calls[0].notification)
		if known && c.action == opens && failure != nil && !(process{pid: int32(os.Getpid())}).runs(c.thread) {
			failure = probeCall(l, c)
		}
		l.answer(c.id, proceed)
	}
	return errors.New("the kernel did not tell of a command's end")
}

func probeCall(l *listener, c call) error {
	e, err := c.resolve(c.at, c.path, true)
	if err != nil {
		return fmt.Errorf("a command's path could not be followed: %w", err)
	}
	defer e.close()
	var s scope
	if err := s.locate(e); err != nil || !l.waits(c) || !c.hasOurRights(e) {
		return errors.Join(errors.New("a command's call could not be checked"), err)
	}
	return nil
}
