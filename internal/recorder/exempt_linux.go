package recorder

import (
	"hash/crc32"
	"os"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/proc"
)

// exemptMe is a descriptor that no process has. A call on it is how this program introduces itself to a recorder.
const exemptMe = -0x756e646f

// Exempt tells the recorder that watches this process, if one does, to leave it alone: this program keeps its own
// changes in the history, and must be able to write there. Its children stay watched. With no recorder, the call just fails.
func Exempt() {
	fd := exemptMe
	for {
		_, _, errno := unix.Syscall6(unix.SYS_UNLINKAT, uintptr(fd), 0, 0, uintptr(os.Getpid()), 0, 0)
		if errno != unix.EINTR {
			return
		}
	}
}

// process is one that has called Exempt. Its birth tells it from a later one with its id.
type process struct {
	pid   int32
	birth uint32
}

func processOf(pid int32) process {
	return process{pid, crc32.ChecksumIEEE([]byte((&proc.Process{Pid: int(pid)}).Birth()))}
}

func (p process) runs(thread uint32) bool { return unix.Tgkill(int(p.pid), int(thread), 0) == nil }

func (l *listener) anyExempt() bool { return l.exempt != [len(l.exempt)]process{} }

// isExempt reports whether the call is Exempt's, or from a process that has made that one.
func (l *listener) isExempt(c call) bool {
	introduces := c.action == removes && c.descriptor(c.at) == exemptMe
	for i, p := range &l.exempt {
		if p.pid != 0 && p.runs(c.thread) && p == processOf(p.pid) {
			return true
		}
		if p.pid != 0 && !p.runs(uint32(p.pid)) {
			l.exempt[i] = process{}
		}
		if introduces && l.exempt[i].pid == 0 {
			if p := processOf(int32(c.args[3])); p.runs(c.thread) {
				l.exempt[i] = p
			}
			return true
		}
	}
	return introduces
}
