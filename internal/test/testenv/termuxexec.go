package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// BrokenTermuxExec builds a library that behaves as termux-exec does on some phones: it loads, and then kills
// whichever program first tries to start another.
func BrokenTermuxExec(t testing.TB, path string) {
	t.Helper()
	if runtime.GOOS == "darwin" {
		t.Skip("macOS has no LD_PRELOAD")
	}
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	cc := exec.Command(Need(t, "cc"), "-w", "-shared", "-fPIC", "-x", "c", "-o", path, "-")
	cc.Stdin = strings.NewReader("int raise(int); int execve(const char *path, char *const *argv, char *const *env) { return raise(9); }")
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
