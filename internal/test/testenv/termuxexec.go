package testenv

import (
	_ "embed"
	"fmt"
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
	buildLibrary(t, path, "int raise(int); int execve(const char *path, char *const *argv, char *const *env) { return raise(9); }")
}

//go:embed testdata/play-termux-exec.c
var playTermuxExec string

// PlayTermuxExec builds a library that behaves as termux-exec does in the Google Play build: it starts the
// programs below prefix through linker, and unloads itself for any other program. It returns the library's path.
func PlayTermuxExec(t testing.TB, prefix, linker string) string {
	t.Helper()
	path := filepath.Join(prefix, "lib", "libtermux-exec-ld-preload.so")
	buildLibrary(t, path, fmt.Sprintf("#define PREFIX %q\n#define LINKER %q\n%s", prefix, linker, playTermuxExec))
	return path
}

func buildLibrary(t testing.TB, path, source string) {
	t.Helper()
	if runtime.GOOS == "darwin" {
		t.Skip("macOS has no LD_PRELOAD")
	}
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	cc := exec.Command(Need(t, "cc"), "-w", "-shared", "-fPIC", "-x", "c", "-o", path, "-")
	cc.Stdin = strings.NewReader(source)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
