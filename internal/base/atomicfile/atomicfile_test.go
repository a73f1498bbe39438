package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func TestWriteFileSetsContentAndModeAndLeavesNothingElse(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, strings.Repeat("n", 255))
	must(t, WriteFile(path, []byte("old"), 0o644))
	must(t, WriteFile(path, []byte("new"), 0o600))
	holds(t, path, "new")
	info, _ := os.Stat(path)
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || info.Mode() != 0o600 {
		t.Fatalf("entries %v, mode %v", entries, info.Mode())
	}
}

func TestAFailedWriteNamesTheTargetAndLeavesNoTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	err := WriteFile(dir+"/no/token", nil, 0o600)
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "/no/token") {
		t.Fatal(err)
	}
	must(t, os.Mkdir(dir+"/folder", 0o700))
	err = WriteFile(dir+"/folder", nil, 0o600)
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Fatal(err, entries)
	}
}

func TestSweepTakesOnlyAbandonedTemporaryFiles(t *testing.T) {
	dir := t.TempDir()
	stale, fresh, other := TempName(dir), TempName(dir), dir+"/token"
	for _, path := range []string{stale, fresh, other} {
		must(t, os.WriteFile(path, []byte("x"), 0o600))
		if path != fresh {
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		}
	}
	Sweep(dir)
	holds(t, fresh, "x")
	holds(t, other, "x")
	if _, err := os.Stat(stale); err == nil {
		t.Fatal("the abandoned file stayed")
	}
}

func TestRenameNewReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteFile(dir+"/a", []byte("a"), 0o600))
	must(t, WriteFile(dir+"/b", []byte("b"), 0o600))
	if err := RenameNew(unix.AT_FDCWD, dir+"/a", unix.AT_FDCWD, dir+"/b"); !errors.Is(err, fs.ErrExist) {
		t.Fatal(err)
	}
	holds(t, dir+"/b", "b")
}

func TestOverwriteGrowsAndShrinks(t *testing.T) {
	path := t.TempDir() + "/f"
	must(t, WriteFile(path, nil, 0o600))
	for _, text := range []string{"four", "longer text", "same length", "ab", ""} {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		must(t, err)
		must(t, errors.Join(Overwrite(f, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))), f.Close()))
		holds(t, path, text)
	}
}
