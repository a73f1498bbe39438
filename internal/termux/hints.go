package termux

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Hint says what to do about a missing or forbidden path, where the cause is one of Android's.
func (h Host) Hint(err error) string {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok || h.Prefix == "" {
		return ""
	}
	under := func(dir string) bool { return failed.Path == dir || strings.HasPrefix(failed.Path, dir+"/") }
	switch {
	case under("/tmp") && !strings.HasPrefix(h.Tmp, "/tmp") || under("/var/tmp"):
		return "Android has no /tmp that Termux may use; use $TMPDIR (" + h.Tmp + ")."
	case slices.ContainsFunc([]string{"/sdcard", "/storage", filepath.Join(h.Home, "storage")}, under) && !h.StorageReady():
		return "Shared storage is not set up: run termux-setup-storage in Termux and allow the access."
	}
	return ""
}

// StorageReady reports whether termux-setup-storage has run and its permission still holds.
func (h Host) StorageReady() bool {
	dir, err := os.Open(filepath.Join(h.Home, "storage", "shared"))
	if err == nil {
		dir.Close()
	}
	return err == nil
}
