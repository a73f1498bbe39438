package fileops

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/fileops/tree"
)

func TestWriteMakesParentsAndUndoTakesThemAway(t *testing.T) {
	b := newBed(t)
	result := b.write("a/b/"+strings.Repeat("n", 250)+"\xff%41", "é")
	if !result.Created || result.Bytes != 2 {
		t.Fatalf("%+v", result)
	}
	b.holds(result.Path, "é")
	b.takeBack(result.ChangeID)
	b.lacks("a")
}

func TestLinksModesAndOwnersSurviveEveryWrite(t *testing.T) {
	for name, change := range map[string]func(b *bed, path string) (Result, error){
		"write": func(b *bed, path string) (Result, error) {
			result, err := b.Write(b.t.Context(), b.at(path), "new", WriteOptions{})
			return result.Result, err
		},
		"edit": func(b *bed, path string) (Result, error) {
			result, err := b.edit(path, Edit{Old: "old", New: "new"})
			return result.Result, err
		},
		"upload": func(b *bed, path string) (Result, error) {
			result, err := b.WriteFrom(b.t.Context(), b.at(path), strings.NewReader("new"))
			return result.Result, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			must(t, os.Chmod(b.put("script", "old"), 0o755))
			must(t, os.Chmod(b.put("key", "old"), 0o600))
			_ = os.Chown(b.at("key"), 12345, 12345) // Only root can.
			owner := tree.Stat(b.stat("key")).Uid
			linked := b.hardLink(b.put("first", "old"), "second")
			b.link("link", "script")
			before := snapshot(t, b.dir)
			ids := []string{b.id(change(b, "link")), b.id(change(b, "key")), b.id(change(b, "first"))}
			for _, name := range []string{"script", "key", "first"} {
				b.holds(name, "new")
			}
			if linked {
				b.holds("second", "new")
			}
			if b.stat("link").Mode().Type() != fs.ModeSymlink || b.stat("script").Mode() != 0o755 ||
				b.stat("key").Mode() != 0o600 || tree.Stat(b.stat("key")).Uid != owner {
				t.Fatal(snapshot(t, b.dir))
			}
			for _, id := range ids {
				b.takeBack(id)
			}
			sameTree(t, before, b.dir)
		})
	}
}

func TestWritingThroughADanglingLinkMakesItsTarget(t *testing.T) {
	b := newBed(t)
	b.put("real/deep/f", "")
	b.link("dir", "real/deep")
	b.link("link", "dir/../new")
	b.write("link", "x")
	b.holds("real/new", "x")
}

func TestWhatCannotBeWrittenIsRefusedByName(t *testing.T) {
	b := newBed(t)
	must(t, os.Chmod(b.put("locked", "old"), 0o444))
	must(t, syscall.Mkfifo(b.at("pipe"), 0o600))
	b.link("loop", "loop")
	before := snapshot(t, b.dir)
	for name, want := range map[string]error{
		"locked": ErrReadOnly, "pipe": ErrNotRegular, b.dir: ErrIsFolder, "new/": ErrIsFolder, "loop": syscall.ELOOP,
		"locked/f": syscall.ENOTDIR, "new/" + strings.Repeat("n", 256): syscall.ENAMETOOLONG, "a\x00": fs.ErrInvalid,
	} {
		for _, appending := range []bool{false, true} {
			_, err := b.Write(t.Context(), b.at(name), "new", WriteOptions{Append: appending})
			refused(t, err, want, b.at(name))
		}
	}
	sameTree(t, before, b.dir)
	if changes, _, _ := b.Changes(10); len(changes) > 0 {
		t.Errorf("failures were recorded: %v", changes)
	}
}

func TestAppendKeepsTheFileAndItsEncoding(t *testing.T) {
	b := newBed(t)
	for old, added := range map[string]string{"a\n": "é\n", "\x00\x01": "é\n", utf16le("\ufeffa\n"): utf16le("é\n")} {
		before := b.stat(b.put("f", old))
		result, err := b.Write(t.Context(), b.at("f"), "é\n", WriteOptions{Append: true})
		must(t, err)
		b.holds("f", old+added)
		if !os.SameFile(before, b.stat("f")) || result.Bytes != int64(len(added)) {
			t.Errorf("%+v", result)
		}
		b.takeBack(result.ChangeID)
		b.holds("f", old)
	}
}

func TestEditsAtOnceAllLand(t *testing.T) {
	b := newBed(t)
	// Without a shared Engine, only the lock file keeps the two apart, as it does two processes.
	beds := []*bed{b, bedIn(t, b.dir, b.undoDir, 64<<20)}
	var text string
	for i := range 20 {
		text += fmt.Sprintf("<%d> old\n", i)
	}
	b.link("link", b.put("f", text))
	if !b.hardLink(b.put("first", text), "second") {
		must(t, os.Remove(b.at("second")))
		b.link("second", "first")
	}
	var group sync.WaitGroup
	for i := range 20 {
		for _, names := range [][]string{{"f", "link"}, {"first", "second"}} {
			group.Go(func() {
				edit := Edit{Old: fmt.Sprintf("<%d> old", i), New: fmt.Sprintf("<%d> newer", i)}
				if _, err := beds[i/2%2].edit(names[i%2], edit); err != nil {
					t.Error(err)
				}
			})
		}
	}
	group.Wait()
	b.holds("f", strings.ReplaceAll(text, "old", "newer"))
	b.holds("first", strings.ReplaceAll(text, "old", "newer"))
	if changes, _, _ := b.Changes(100); len(changes) != 40 {
		t.Errorf("%d changes are on record", len(changes))
	}
}

func TestABrokenUploadLeavesTheOldFile(t *testing.T) {
	b := newBed(t)
	b.put("plain", "old")
	b.hardLink(b.put("first", "old"), "second")
	before := snapshot(t, b.dir)
	for _, name := range []string{"plain", "first", "new/f"} {
		_, err := b.WriteFrom(t.Context(), b.at(name), io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)))
		refused(t, err, ErrUpload, b.at(name))
		refused(t, err, io.ErrUnexpectedEOF)
	}
	sameTree(t, before, b.dir)
}

func TestASlowUploadBlocksNoEditAndSurvivesASweep(t *testing.T) {
	b := newBed(t)
	path := b.put("f", "old")
	r, w := io.Pipe()
	done := make(chan WriteResult)
	go func() {
		result, err := b.WriteFrom(t.Context(), path, r)
		r.CloseWithError(err)
		done <- result
	}()
	_, err := io.WriteString(w, "up")
	must(t, err)
	_, err = b.edit("f", Edit{Old: "old", New: "edited"})
	must(t, err)
	bedIn(t, b.dir, b.undoDir, 64<<20).Sweep()
	_, err = io.WriteString(w, "load")
	must(t, errors.Join(err, w.Close()))
	result := <-done
	b.holds("f", "upload")
	b.takeBack(result.ChangeID)
	b.holds("f", "edited")
}

func TestAnUploadIntoAFolderThatIsMovedLeavesNothing(t *testing.T) {
	b := newBed(t)
	r, w := io.Pipe()
	go func() {
		_, _ = io.WriteString(w, "half")
		w.CloseWithError(os.Rename(b.at("d"), b.at("e")))
	}()
	_, err := b.WriteFrom(t.Context(), b.at("d/f"), r)
	refused(t, err, fs.ErrNotExist)
	if left := snapshot(t, b.at("e")); len(left) != 1 {
		t.Fatal(left)
	}
}

func TestAForbiddenCharacterIsNamed(t *testing.T) {
	refused(t, fault.BadName("10:30.txt", syscall.EPERM), syscall.EPERM, `':'`, "shared storage")
	refused(t, disk.Explain("/a", &fs.PathError{Op: "open", Path: "/a/b/why?", Err: syscall.EPERM}), syscall.EPERM, "b/why?", `'?'`)
	if err := fault.BadName("plain", syscall.EPERM); err.Error() != syscall.EPERM.Error() {
		t.Error(err)
	}
}

func TestMakeDirTakesAFolderThatExistsButNoFile(t *testing.T) {
	b := newBed(t)
	must(t, b.MakeDir(b.at("a/b/")))
	must(t, b.MakeDir(b.at("a/b")))
	refused(t, b.MakeDir(b.put("a/b/f", "")), syscall.ENOTDIR, "is a file")
}
