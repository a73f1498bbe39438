package fileops

import (
	"context"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

func TestCopyAndMoveKeepModesTimesAndLinks(t *testing.T) {
	b := newBed(t)
	then := time.Unix(1_600_000_000, 0)
	must(t, os.Chmod(b.put("src/locked/run", "x"), 0o751))
	b.link("src/link", "locked/run")
	must(t, os.Chmod(b.at("src/locked"), 0o555))
	must(t, os.Chtimes(b.at("src/locked/run"), then, then))
	must(t, os.Chtimes(b.at("src/locked"), then, then))
	other := otherDevice(t)
	before := snapshot(t, b.dir, other)
	for _, transfer := range []func(from, to string, overwrite bool) (Result, error){b.copy, b.move} {
		for to, want := range map[string]string{b.at("new/dst"): b.at("new/dst"), other: other + "/src"} {
			result, err := transfer("src", to, false)
			id := b.id(result, err)
			b.holds(want+"/link", "x")
			run, locked := b.stat(want+"/locked/run"), b.stat(want+"/locked")
			if result.Path != want || run.Mode() != 0o751 || locked.Mode().Perm() != 0o555 || !run.ModTime().Equal(then) ||
				!locked.ModTime().Equal(then) || b.stat(want+"/link").Mode().Type() != fs.ModeSymlink {
				t.Fatal(result, snapshot(t, want))
			}
			b.takeBack(id)
			sameTree(t, before, b.dir, other)
		}
	}
}

func TestATransferThatWouldLoseSomethingIsRefused(t *testing.T) {
	b := newBed(t)
	b.put("d/sub/f", "f")
	b.put("e/d/kept", "kept")
	b.put("file", "file")
	must(t, os.Chmod(b.put("locked", "locked"), 0o444))
	other := "second"
	if !b.hardLink("file", other) {
		other = "file"
	}
	b.link("to-d", "d")
	b.link("to-file", "file")
	before := snapshot(t, b.dir)
	for _, transfer := range []func(from, to string, overwrite bool) (Result, error){b.copy, b.move} {
		for _, c := range []struct {
			from, to string
			want     error
			word     string
		}{
			{"d", "d/sub", fs.ErrInvalid, "into itself"}, {"d", "to-d/new/x", fs.ErrInvalid, "into itself"},
			{"d", "d", fs.ErrInvalid, "into itself"},
			{"file", "file", fs.ErrInvalid, "same file"}, {"file", ".", fs.ErrInvalid, "same file"},
			{"file", other, fs.ErrInvalid, "same file"},
			{"to-file", "file", fs.ErrInvalid, "same file"}, {"file", "to-file", fs.ErrInvalid, "same file"},
			{"d", "e", ErrIsFolder, "never replaced"}, {"d", "file", fs.ErrExist, "not a folder"},
			{"file", "locked", ErrReadOnly, "read-only"}, {"none", "x", fs.ErrNotExist, "no such file"},
			{"d/sub/f", "file/", syscall.ENOTDIR, "not a folder"},
		} {
			_, err := transfer(c.from, c.to, true)
			refused(t, err, c.want, b.at(c.from), c.word)
		}
		_, err := transfer("d/sub/f", "file", false)
		refused(t, err, ErrExists, "already exists")
	}
	sameTree(t, before, b.dir)
}

func TestASlashMakesAFolderForAFile(t *testing.T) {
	b := newBed(t)
	b.id(b.copy(b.put("f", "x"), "new/", false))
	b.holds("new/f", "x")
	b.id(b.move("new/", "renamed/", false))
	b.holds("renamed/f", "x")
}

func TestDeleteAndMoveActOnTheLinkItself(t *testing.T) {
	b := newBed(t)
	b.put("photos/1.jpg", "photo")
	b.link("dcim", "photos")
	before := snapshot(t, b.dir)
	for _, name := range []string{"dcim", "dcim/", "dcim//", "dcim/."} {
		id := b.id(b.delete(name))
		b.lacks("dcim")
		b.holds("photos/1.jpg", "photo")
		b.takeBack(id)
		id = b.id(b.move(name, "moved", false))
		b.lacks("dcim")
		b.holds("photos/1.jpg", "photo")
		b.takeBack(id)
		sameTree(t, before, b.dir)
	}
	b.id(b.copy("dcim/", "backup", false))
	if !b.stat("backup").IsDir() {
		t.Error("a copy of link/ is not a copy of the folder")
	}
}

func TestCopyOverALinkedFileReachesEveryName(t *testing.T) {
	b := newBed(t)
	b.put("new", "new")
	b.link("link", b.put("target", "old"))
	b.id(b.copy("new", "link", true))
	b.holds("target", "new")
	testenv.HardLink(t, b.put("first", "old"), b.at("second"))
	b.id(b.copy("new", "first", true))
	b.holds("second", "new")
}

func TestAFIFOIsLeftOutOfACopyAndStopsAMoveAcrossDevices(t *testing.T) {
	b := newBed(t)
	b.put("d/f", "x")
	must(t, syscall.Mkfifo(b.at("d/pipe"), 0o600))
	if result, err := b.copy("d", "e", false); err != nil || !strings.Contains(result.Note, "d/pipe") {
		t.Fatal(result, err)
	}
	other := otherDevice(t)
	before := snapshot(t, b.dir, other)
	_, err := b.move("d", other, false)
	refused(t, err, ErrNotRegular, "d/pipe")
	_, err = b.copy("d/pipe", "p", false)
	refused(t, err, ErrNotRegular, "FIFO")
	sameTree(t, before, b.dir, other)
}

func TestACancelledTransferChangesNothing(t *testing.T) {
	b, other := newBed(t), otherDevice(t)
	b.put("d/f", "x")
	before := snapshot(t, b.dir, other)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := b.Copy(ctx, b.at("d"), b.at("new/e"), TransferOptions{})
	refused(t, err, context.Canceled)
	_, err = b.Move(ctx, b.at("d"), other, TransferOptions{})
	refused(t, err, context.Canceled)
	_, err = b.Delete(ctx, b.at("d"), DeleteOptions{Recursive: true, EvenIfNotKept: true})
	refused(t, err, context.Canceled)
	sameTree(t, before, b.dir, other)
}

func TestDeleteAsksBeforeItLosesAnything(t *testing.T) {
	b := bedIn(t, tempDir(t, ""), tempDir(t, ""), 64<<10)
	b.put("d/big", strings.Repeat("x", 100<<10))
	_, err := b.Delete(t.Context(), b.at("d"), DeleteOptions{Permanent: true})
	refused(t, err, ErrNotEmpty)
	_, err = b.delete("none")
	refused(t, err, fs.ErrNotExist)
	b.takeBack(b.id(b.delete("d"))) // The trash takes what the history could not.
	result, err := b.Delete(t.Context(), b.at("d"), DeleteOptions{Recursive: true, Permanent: true})
	if err != nil || result != (Result{Path: b.at("d")}) {
		t.Fatal(result, err)
	}
	if left := snapshot(t, b.dir); len(left) != 1 {
		t.Fatal(left)
	}
}

func TestTheFolderThatHoldsTheHistoryIsNotMovedIntoIt(t *testing.T) {
	dir := tempDir(t, "")
	b := bedIn(t, dir, dir+"/state/undo", 1<<20)
	b.write("state/f", "x")
	_, err := b.delete("state")
	refused(t, err, ErrCannotKeep)
	b.holds("state/f", "x")
}
