package disk

import (
	"fmt"
	"io/fs"
	"os"
)

// identity is the folder's inode number, which APFS never uses twice.
func (Path) identity(info fs.FileInfo) string { return fmt.Sprintf("%x", Stat(info).Ino) }

// Lease gets none, as macOS has no leases for ordinary programs.
func Lease(*os.File) (held, busy bool) { return false, false }

// LeaseWanted is false without a lease.
func LeaseWanted(*os.File) bool { return false }

// EndLease has none to end.
func EndLease(*os.File) {}
