package fileops

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/test/testenv"
)

// A bed is an engine with a folder to work in.
type bed struct {
	*Engine
	t            testing.TB
	dir, undoDir string
}

func newBed(t testing.TB) *bed { return bedIn(t, tempDir(t, ""), tempDir(t, "")+"/undo", 64<<20) }

func bedIn(t testing.TB, dir, undoDir string, budget int64) *bed {
	return bedWith(t, dir, Options{UndoDir: undoDir, UndoBytes: budget})
}

func bedWith(t testing.TB, dir string, options Options) *bed {
	e := New(options)
	e.OnWarning(func(err error) { t.Errorf("warning: %v", err) })
	t.Cleanup(func() {
		e.Close()
		must(t, e.EmptyTrash(context.Background())) // The trash of another file system lies outside the test's folders.
	})
	return &bed{e, t, dir, options.UndoDir}
}

func listed(path string) bool { return disk.At(path).Listed() }

// tempDir has no symlink in its path, and its cleanup copes with read-only folders.
func tempDir(t testing.TB, parent string) string {
	dir, err := os.MkdirTemp(parent, "fileops")
	must(t, err)
	t.Cleanup(func() { must(t, tree.Remove(dir)) })
	dir, err = filepath.EvalSymlinks(dir)
	must(t, err)
	return dir
}

// otherDevice is a folder on another file system than tempDir's.
func otherDevice(t testing.TB) string {
	if _, err := os.Stat("/dev/shm"); err != nil || disk.SameMount(disk.At("/dev/shm"), disk.At(os.TempDir())) {
		testenv.Missing(t, "/dev/shm is not a second file system")
	}
	return tempDir(t, "/dev/shm")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused checks that err is want, unless that is nil, and that it says all the words.
func refused(t testing.TB, err, want error, words ...string) {
	t.Helper()
	if err == nil || want != nil && !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q is missing from: %v", word, err)
		}
	}
	if strings.Contains(err.Error(), ".tmp") {
		t.Errorf("the error names a temporary file: %v", err)
	}
}

func (b *bed) at(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return b.dir + "/" + name
}

func (b *bed) put(name, content string) string {
	b.t.Helper()
	must(b.t, os.MkdirAll(filepath.Dir(b.at(name)), 0o755))
	must(b.t, os.WriteFile(b.at(name), []byte(content), 0o644))
	return b.at(name)
}

func (b *bed) link(name, target string) string {
	b.t.Helper()
	must(b.t, os.Symlink(target, b.at(name)))
	return b.at(name)
}

// hardLink gives the file first a second name, and reports true. Android denies hard links, so there it makes a copy.
func (b *bed) hardLink(first, second string) bool {
	b.t.Helper()
	err := os.Link(b.at(first), b.at(second))
	if !errors.Is(err, fs.ErrPermission) {
		must(b.t, err)
		return true
	}
	data, err := os.ReadFile(b.at(first))
	must(b.t, err)
	b.put(second, string(data))
	return false
}

func (b *bed) holds(name, want string) {
	b.t.Helper()
	if got, err := os.ReadFile(b.at(name)); err != nil || string(got) != want {
		b.t.Fatalf("%s holds %.200q (%d bytes, %v), want %.200q (%d bytes)", name, got, len(got), err, want, len(want))
	}
}

func (b *bed) lacks(name string) {
	b.t.Helper()
	if _, err := os.Lstat(b.at(name)); err == nil {
		b.t.Fatalf("%s exists", name)
	}
}

func (b *bed) stat(name string) fs.FileInfo {
	b.t.Helper()
	info, err := os.Lstat(b.at(name))
	must(b.t, err)
	return info
}

func (b *bed) write(name, content string) WriteResult {
	b.t.Helper()
	result, err := b.Write(b.t.Context(), b.at(name), content, WriteOptions{})
	must(b.t, err)
	return result
}

func (b *bed) edit(name string, edits ...Edit) (EditResult, error) {
	return b.Edit(b.t.Context(), b.at(name), edits, EditOptions{})
}

func (b *bed) copy(from, to string, overwrite bool) (Result, error) {
	return b.Copy(b.t.Context(), b.at(from), b.at(to), TransferOptions{overwrite})
}

func (b *bed) move(from, to string, overwrite bool) (Result, error) {
	return b.Move(b.t.Context(), b.at(from), b.at(to), TransferOptions{overwrite})
}

func (b *bed) delete(name string) (Result, error) {
	return b.Delete(b.t.Context(), b.at(name), DeleteOptions{Recursive: true})
}

func (b *bed) undo(id string, force bool) (UndoResult, error) {
	return b.Undo(b.t.Context(), UndoOptions{ChangeID: id, Force: force})
}

// id takes the outcome of a change that must have been made and recorded.
func (b *bed) id(result Result, err error) string {
	b.t.Helper()
	if err != nil || result.ChangeID == "" {
		b.t.Fatalf("%+v, %v", result, err)
	}
	return result.ChangeID
}

func (b *bed) takeBack(id string) {
	b.t.Helper()
	_, err := b.undo(id, false)
	must(b.t, err)
}

// snapshot describes all below the roots: names, modes, bytes and link targets.
func snapshot(t testing.TB, roots ...string) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, root := range roots {
		must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			if confine.IsTrash(info.Name()) {
				return filepath.SkipDir
			}
			content, _ := os.Readlink(path)
			if info.Mode().IsRegular() {
				data, _ := os.ReadFile(path)
				content = string(data)
				if len(data) > 1<<20 { // Property tests take hundreds of snapshots.
					content = fmt.Sprintf("%d bytes with the checksum %x", len(data), crc32.ChecksumIEEE(data))
				}
			}
			all[path] = fmt.Sprint(info.Mode(), " ", content)
			return nil
		}))
	}
	return all
}

func sameTree(t testing.TB, want map[string]string, roots ...string) {
	t.Helper()
	got := snapshot(t, roots...)
	for _, path := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got))) {
		if got[path] != want[path] {
			t.Fatalf("%s is %.100q, want %.100q", path, got[path], want[path])
		}
	}
}
