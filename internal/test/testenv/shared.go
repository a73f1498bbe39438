package testenv

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

// SharedStorage returns an empty folder that behaves like a phone's /sdcard: a file system of its own that ignores case
// and modes, has no links, and refuses a new file or name whose path has any of "*:<>?\|. Every goroutine and child of the test can use it.
//
// It is a stand-in, unless TERMUX_MCP_SHARED names a folder on the real thing.
func SharedStorage(t testing.TB) string {
	t.Helper()
	parent := os.Getenv("TERMUX_MCP_SHARED")
	if parent == "" {
		return mountStandIn(t)
	}
	dir, err := os.MkdirTemp(parent, "termux-mcp-test")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

// HardLink is os.Link, which Android denies. The test is then Missing, so give it no other job.
func HardLink(t testing.TB, existing, name string) {
	t.Helper()
	err := os.Link(existing, name)
	if errors.Is(err, fs.ErrPermission) {
		Missing(t, "hard links are denied")
	}
	must(t, err)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
