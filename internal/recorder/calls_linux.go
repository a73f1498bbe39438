package recorder

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// action is what a system call does, whichever of its spellings the program used.
type action int

const (
	opens    action = iota
	opensHow        // openat2, whose flags are in the caller's memory
	removes         // a file, or with AT_REMOVEDIR a folder
	renames
	truncates // by path, or by descriptor if the signature has no path
	allocates // fallocate, which can also punch holes
	creates   // a folder, a link or a node
	filters   // installs a further seccomp filter
	confines  // Landlock
)

// abis are the system call conventions that the recorder knows, in the order of signature.numbers.
var abis = [...]uint32{unix.AUDIT_ARCH_AARCH64, unix.AUDIT_ARCH_ARM, unix.AUDIT_ARCH_X86_64, unix.AUDIT_ARCH_I386}

// localABIs are the indexes in abis of the programs that this processor may run.
func localABIs() []int {
	switch runtime.GOARCH {
	case "arm64", "arm":
		return []int{0, 1}
	case "amd64", "386":
		return []int{2, 3}
	}
	return nil
}

// signature is one system call. Arguments are numbered from 1, so that 0 means that it has none such.
type signature struct {
	name     string
	numbers  [len(abis)]uint32 // 0 where the convention lacks the call
	action   action
	at, path int // a folder's descriptor, and a path that starts there
	toAt, to int // the same for a rename's target
	flags    int
	implied  uint64 // flags that the call has by its nature
	selector uint32 // if not 0, the call is trapped only with this first argument
}

type numbers = [len(abis)]uint32

var signatures = []signature{
	{name: "openat", numbers: numbers{56, 322, 257, 295}, action: opens, at: 1, path: 2, flags: 3},
	{name: "open", numbers: numbers{0, 5, 2, 5}, action: opens, path: 1, flags: 2},
	{name: "creat", numbers: numbers{0, 8, 85, 8}, action: opens, path: 1, implied: unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC},
	{name: "openat2", numbers: numbers{437, 437, 437, 437}, action: opensHow, at: 1, path: 2, flags: 3},
	{name: "unlinkat", numbers: numbers{35, 328, 263, 301}, action: removes, at: 1, path: 2, flags: 3},
	{name: "unlink", numbers: numbers{0, 10, 87, 10}, action: removes, path: 1},
	{name: "rmdir", numbers: numbers{0, 40, 84, 40}, action: removes, path: 1, implied: unix.AT_REMOVEDIR},
	{name: "renameat2", numbers: numbers{276, 382, 316, 353}, action: renames, at: 1, path: 2, toAt: 3, to: 4, flags: 5},
	{name: "renameat", numbers: numbers{38, 329, 264, 302}, action: renames, at: 1, path: 2, toAt: 3, to: 4},
	{name: "rename", numbers: numbers{0, 38, 82, 38}, action: renames, path: 1, to: 2},
	{name: "truncate", numbers: numbers{45, 92, 76, 92}, action: truncates, path: 1},
	{name: "truncate64", numbers: numbers{0, 193, 0, 193}, action: truncates, path: 1},
	{name: "ftruncate", numbers: numbers{46, 93, 77, 93}, action: truncates, at: 1},
	{name: "ftruncate64", numbers: numbers{0, 194, 0, 194}, action: truncates, at: 1},
	{name: "fallocate", numbers: numbers{47, 352, 285, 324}, action: allocates, at: 1},
	{name: "mkdirat", numbers: numbers{34, 323, 258, 296}, action: creates, at: 1, path: 2},
	{name: "mkdir", numbers: numbers{0, 39, 83, 39}, action: creates, path: 1},
	{name: "mknodat", numbers: numbers{33, 324, 259, 297}, action: creates, at: 1, path: 2},
	{name: "mknod", numbers: numbers{0, 14, 133, 14}, action: creates, path: 1},
	{name: "symlinkat", numbers: numbers{36, 331, 266, 304}, action: creates, at: 2, path: 3},
	{name: "symlink", numbers: numbers{0, 83, 88, 83}, action: creates, path: 2},
	{name: "linkat", numbers: numbers{37, 330, 265, 303}, action: creates, at: 3, path: 4},
	{name: "link", numbers: numbers{0, 9, 86, 9}, action: creates, path: 2},
	{name: "seccomp", numbers: numbers{277, 383, 317, 354}, action: filters, selector: unix.SECCOMP_SET_MODE_FILTER},
	{name: "prctl", numbers: numbers{167, 172, 157, 172}, action: filters, selector: unix.PR_SET_SECCOMP},
	{name: "landlock_restrict_self", numbers: numbers{446, 446, 446, 446}, action: confines},
}

// notification is the kernel's struct seccomp_notif, which is the same at every word size.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	number uint32
	abi    uint32
	_      uint64
	args   [6]uint64
}

// call is a trapped system call. Its thread waits until it is answered.
type call struct {
	*signature
	notification
}

// identify finds the signature of a notification. The filter traps nothing that has none, unless a keeper of another version made it.
func identify(n notification) (call, bool) {
	for i, abi := range abis {
		if abi != n.abi {
			continue
		}
		for f := range signatures {
			if signatures[f].numbers[i] == n.number {
				return call{&signatures[f], n}, true
			}
		}
	}
	return call{notification: n}, false
}

func (c call) wide() bool { return c.abi == unix.AUDIT_ARCH_AARCH64 || c.abi == unix.AUDIT_ARCH_X86_64 }

// pointer turns a value into an address. Android tags the top byte of pointers on arm64, and the kernel ignores it.
func (c call) pointer(value uint64) uint64 {
	switch {
	case c.abi == unix.AUDIT_ARCH_AARCH64:
		return value &^ (0xff << 56)
	case !c.wide():
		return uint64(uint32(value))
	}
	return value
}

func (c call) descriptor(arg int) int {
	if arg == 0 {
		return unix.AT_FDCWD
	}
	return int(int32(c.args[arg-1]))
}

func (c call) flagBits() uint64 {
	if c.flags == 0 {
		return c.implied
	}
	return uint64(uint32(c.args[c.flags-1]))
}
