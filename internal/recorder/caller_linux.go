package recorder

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// Why a path was not resolved, where that is not simply an error that the kernel will give the caller too.
var (
	errUnreadable = errors.New("the process cannot be read")
	errUnnamed    = errors.New("its folder has no path here: it is nested too deeply, or in another mount namespace")
)

// read fills into from the caller's memory.
func (c call) read(address uint64, into []byte) error {
	address = c.pointer(address)
	if uint64(uintptr(address)) != address {
		return c.readFar(address, into)
	}
	local := []unix.Iovec{{Base: &into[0]}}
	local[0].SetLen(len(into))
	n, err := unix.ProcessVMReadv(int(c.thread), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	switch {
	case errors.Is(err, unix.EFAULT), errors.Is(err, unix.ESRCH):
		return err
	case err != nil:
		return errUnreadable
	case n < len(into):
		return unix.EFAULT
	}
	return nil
}

// readFar is read for an address of a 64-bit caller that a 32-bit recorder cannot name.
func (c call) readFar(address uint64, into []byte) error {
	memory, err := os.Open(c.proc("mem"))
	if err != nil {
		return errUnreadable
	}
	defer memory.Close()
	if _, err := memory.ReadAt(into, int64(address)); err != nil {
		return unix.EFAULT
	}
	return nil
}

// text reads a path from the caller's memory, in pieces that cross no page, as the next page may not exist.
func (c call) text(address uint64) (string, error) {
	const piece = 256
	var path []byte
	for len(path) < unix.PathMax {
		var buffer [piece]byte
		part := buffer[:piece-address%piece]
		if err := c.read(address, part); err != nil {
			return "", err
		}
		part, _, ended := bytes.Cut(part, []byte{0})
		path = append(path, part...)
		if ended && len(path) < unix.PathMax {
			return string(path), nil
		}
		address += uint64(len(part))
	}
	return "", unix.ENAMETOOLONG
}

func (c call) proc(name string) string { return "/proc/" + strconv.Itoa(int(c.thread)) + "/" + name }

// hasOurRights reports whether a call on e that we make for the caller fails wherever its own would. Under no_new_privs,
// only a child of root can have fewer rights than we do.
func (c call) hasOurRights(e *entry) bool {
	if ourCapabilities() == [2]uint32{} {
		return true
	}
	if e.parent.Uid|e.parent.Gid|e.stat.Uid|e.stat.Gid != 0 { // In a user namespace, capabilities do not reach other users' files.
		ours, _ := readlink(unix.AT_FDCWD, "/proc/self/ns/user")
		if theirs, _ := readlink(unix.AT_FDCWD, c.proc("ns/user")); theirs != ours {
			return false
		}
	}
	return capabilities(int(c.thread)) == ourCapabilities()
}

var ourCapabilities = sync.OnceValue(func() [2]uint32 { return capabilities(0) })

func capabilities(thread int) [2]uint32 {
	var data [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3, Pid: int32(thread)}, &data[0])
	return [2]uint32{data[0].Effective, data[1].Effective}
}
