package atomicfile

import "golang.org/x/sys/unix"

func renameNew(from, to string) error {
	return unix.RenamexNp(from, to, unix.RENAME_EXCL)
}

// Exchange swaps two paths in one step. Many file systems cannot.
func Exchange(a, b string) error {
	return unix.RenamexNp(a, b, unix.RENAME_SWAP)
}
