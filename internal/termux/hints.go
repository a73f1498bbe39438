package termux

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/internal/base/confine"
)

// Hint says what to do about a missing or forbidden path, where the cause is one of Android's.
func (h Host) Hint(err error) string {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok || h.Prefix == "" {
		return ""
	}
	under := func(dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return failed.Path == dir || strings.HasPrefix(failed.Path, dir+"/") })
	}
	switch {
	// The permission alone opens /sdcard, while ~/storage also needs the links that termux-setup-storage makes.
	case under(h.Sdcard, "/storage") && !opens(h.Sdcard), under(filepath.Join(h.Home, "storage")) && !h.StorageReady():
		return "Shared storage is not set up: the user must run termux-setup-storage in Termux and allow the access."
	case under("/tmp", "/var/tmp") && !under(h.Tmp, h.Home, h.Prefix, h.Sdcard):
		return "Android has no /tmp that Termux may use; use $TMPDIR (" + h.Tmp + ")."
	}
	return ""
}

// StorageReady reports whether termux-setup-storage has run and its permission still holds.
func (h Host) StorageReady() bool { return opens(filepath.Join(h.Home, "storage", "shared")) }

func opens(path string) bool {
	dir, err := os.Open(path)
	if err == nil {
		dir.Close()
	}
	return err == nil
}

// SharedStorage returns a test for whether a path without links is on shared storage or a card.
func (h Host) SharedStorage() func(path string) bool {
	roots := []string{"/storage"}
	for _, link := range []string{h.Sdcard, filepath.Join(h.Home, "storage/shared")} {
		if root, err := filepath.EvalSymlinks(link); err == nil {
			roots = append(roots, root)
		}
	}
	return func(path string) bool {
		return h.Android && slices.ContainsFunc(roots, func(root string) bool { return confine.Within(path, root) })
	}
}
