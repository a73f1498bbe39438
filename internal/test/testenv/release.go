package testenv

import (
	"bytes"
	_ "embed"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// The released commits, named for the format of the state folder that each writes.
const (
	Release1 = "d8be32f"
	Release2 = "07d0615"
)

// Release returns the program as it was at a released commit. It is built once and then kept in the user's
// cache folder, so copy it before changing it. A source archive or a shallow clone lacks the commit, and skips the test.
func Release(t testing.TB, commit string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	program := filepath.Join(cache, "termux-mcp-tests", commit+"-"+runtime.GOOS+"-"+runtime.GOARCH, "termux-mcp")
	if _, err := os.Stat(program); err == nil {
		return program
	}
	if exec.Command(Need(t, "git"), "cat-file", "-e", commit).Run() != nil {
		t.Skip("the history does not hold ", commit)
	}
	// The rename lets the tests of several packages build it at the same time.
	const script = `git -C "$(git rev-parse --show-toplevel)" archive "$0" | tar -x -C "$1"
		mkdir -p "${2%/*}"
		go build -C "$1" -buildvcs=false -trimpath -o "$2.$$" .
		mv "$2.$$" "$2"`
	if out, err := exec.Command("sh", "-ec", script, commit, t.TempDir(), program).CombinedOutput(); err != nil {
		t.Fatalf("cannot build %s: %v\n%s", commit, err, out)
	}
	return program
}

//go:embed testdata/home-2.tar.gz
var homeOfFormat2 []byte

// HomeOfFormat2 fills the folder home with one that Release2 has worked in, state folder included.
// testdata/home-2.sh wrote it and says what it holds. Its trash is old, so set MCP_TRASH_DAYS=3650.
func HomeOfFormat2(t testing.TB, home string) {
	t.Helper()
	tar := exec.Command(Need(t, "tar"), "-xzpf", "-", "--no-same-owner", "-C", home)
	if os.Getenv("TERMUX_VERSION") != "" {
		tar.Args = append(tar.Args, "--exclude=linked-too") // Android denies hard links.
	}
	tar.Stdin = bytes.NewReader(homeOfFormat2)
	if out, err := tar.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// The records name absolute paths.
	must(t, filepath.WalkDir(filepath.Join(home, ".local/state"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".json") && !strings.HasSuffix(path, ".undone") {
			return err
		}
		info, err := entry.Info()
		must(t, err)
		record, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, bytes.ReplaceAll(record, []byte("/data/data/com.termux/files/home"), []byte(home)), 0o600))
		return os.Chtimes(path, info.ModTime(), info.ModTime())
	}))
}
