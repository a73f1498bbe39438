package fileops

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/confine"
)

func TestAProgramThatAppendsDuringEditsLosesNoLine(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS has no leases")
	}
	edits := 80
	if testing.Short() {
		edits = 20
	}
	for _, dir := range []string{tempDir(t, ""), otherDevice(t)} {
		b := bedIn(t, dir, tempDir(t, ""), 64<<20)
		path := b.put("log", "count=0;\n")
		var want strings.Builder
		var appender sync.WaitGroup
		stop := make(chan struct{})
		appender.Go(func() {
			for i := 0; ; i++ {
				select {
				case <-stop:
					return
				case <-time.After(time.Millisecond):
				}
				f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
				if err != nil {
					t.Error(err)
					return
				}
				fmt.Fprintln(f, "line", i)
				fmt.Fprintln(&want, "line", i)
				f.Close()
			}
		})
		landed := 0
		for range edits {
			_, err := b.edit("log", Edit{Old: fmt.Sprintf("count=%d;", landed), New: fmt.Sprintf("count=%d;", landed+1)})
			if err == nil {
				landed++
			} else if !errors.Is(err, fault.ErrMeanwhile) {
				t.Error(err)
			}
		}
		close(stop)
		appender.Wait()
		b.holds("log", fmt.Sprintf("count=%d;\n%s", landed, &want))
		t.Logf("%d of %d edits landed among %d lines", landed, edits, strings.Count(want.String(), "\n"))
	}
}

func TestAFileThatAProgramHoldsOpenIsNotEdited(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS has no leases")
	}
	t.Parallel()
	b := newBed(t)
	b.put("first", "old")
	log, err := os.OpenFile(b.put("log", "old\n"), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	_, err = b.editAll(editOf("first", "old", "new"), editOf("log", "old", "new"))
	refused(t, err, nil, b.at("log"), "open for writing")
	b.holds("first", "old")
	fmt.Fprintln(log, "later")
	must(t, log.Close())
	_, err = b.edit("log", Edit{Old: "old", New: "new"})
	must(t, err)
	b.holds("log", "new\nlater\n")
}

func TestAWriteSaysWhenItReplacesWhatThisClientHasNotSeen(t *testing.T) {
	b := newBed(t)
	other := b.as("other", nil)
	remarks := func(b *bed, want bool) {
		t.Helper()
		result := b.write("f", "mine")
		if strings.Contains(result.Note, "changed since you last") != want {
			t.Errorf("%+v", result)
		}
	}
	b.link("link", b.put("f", "first"))
	remarks(b, false) // It never knew the file.
	remarks(b, false)
	b.put("f", "by hand")
	remarks(b, true)

	b.put("f", "by hand")
	b.read("link", ReadOptions{})
	remarks(b, false)

	other.write("f", "theirs")
	other.read("f", ReadOptions{})
	remarks(b, true)

	edited, err := b.edit("f", Edit{Old: "mine", New: "edited"})
	b.takeBack(b.id(edited.Result, err))
	remarks(b, false)

	b.put("f", "mine, and a line of theirs") // Neither an edit nor an append shows the client that line.
	_, err = b.edit("f", Edit{Old: "mine", New: "edited"})
	must(t, err)
	_, err = b.Write(t.Context(), b.at("f"), "more", WriteOptions{Append: true})
	must(t, err)
	remarks(b, true)
	if result := b.write("f", "longer text"); result.Replaced != 4 {
		t.Errorf("%+v", result)
	}
}

// as is the bed as a named client uses it, with only these folders if there are any.
func (b *bed) as(name string, folders []string) *bed {
	var view *confine.View
	if folders != nil {
		view = confine.New(folders, []string{b.undoDir}, false)
	}
	return &bed{b.For(name, view), b.t, b.dir, b.undoDir}
}

func TestAScopedClientSeesAndUndoesOnlyItsOwnChanges(t *testing.T) {
	far := otherDevice(t)
	b := newBed(t)
	b.put("notes/f", "0")
	b.put(far+"/g", "far")
	folders := []string{b.at("notes"), far}
	notes, other := b.as("notes", folders), b.as("other", folders)
	before := snapshot(t, b.dir, far)
	mine := []string{
		notes.write("notes/f", "1").ChangeID, notes.id(notes.copy("notes", far, false)), notes.id(notes.move(far+"/g", "notes", false)),
		notes.id(notes.deleteAll([]string{far + "/notes", b.at("notes/g")})),
	}
	theirs := []string{b.write("notes/owner's", "x").ChangeID, other.id(other.delete("notes/owner's"))}
	if changes, _, _ := notes.Changes(10); len(changes) != len(mine) || changes[0].Client != "notes" {
		t.Fatal(changes)
	}
	for _, id := range theirs {
		_, err := notes.undo(id, true)
		refused(t, err, ErrNoChange)
		if strings.Contains(err.Error(), "owner's") {
			t.Error(err)
		}
	}
	_, err := notes.Undo(t.Context(), UndoOptions{Path: b.at("notes/owner's")})
	refused(t, err, ErrNoChange)
	refused(t, notes.EmptyTrash(t.Context()), confine.ErrOutside)

	// The name is given out again, with other folders.
	if changes, _, _ := b.as("notes", []string{b.at("elsewhere")}).Changes(10); len(changes) > 0 {
		t.Fatal(changes)
	}
	for i := range mine {
		notes.takeBack(mine[len(mine)-1-i])
	}
	sameTree(t, before, b.dir, far)
}

func TestAScopedClientChangesNothingOutside(t *testing.T) {
	b := newBed(t)
	b.put("notes/d/f", "inside")
	b.put("private/f", "secret")
	b.link("notes/out", "../private")
	b.link("notes/file", "../private/f")
	notes := b.as("notes", []string{b.at("notes")})
	deleted := notes.id(notes.delete("notes/d/f"))
	must(t, os.Remove(b.at("notes/d")))
	b.link("notes/d", "../private")
	b.put("notes/own", "own")
	before := snapshot(t, b.dir)
	outside := func(_ any, err error) {
		t.Helper()
		refused(t, err, confine.ErrOutside)
	}
	for _, path := range []string{"private/f", "notes/out/f", "notes/../private/f", "private/none"} {
		outside(notes.Write(t.Context(), b.at(path), "x", WriteOptions{}))
		outside(notes.WriteFrom(t.Context(), b.at(path), strings.NewReader("x")))
		outside(notes.edit(path, Edit{Old: "secret", New: "x"}))
		outside(notes.delete(path))
		outside(notes.copy(path, "notes/copy", true))
		outside(notes.copy("notes/own", path, true))
		outside(notes.move(path, "notes/moved", true))
		outside(notes.move("notes/own", path, true))
		outside(nil, notes.MakeDir(b.at(path)))
	}
	outside(notes.Write(t.Context(), b.at("notes/file"), "x", WriteOptions{}))
	outside(notes.copy("notes/own", "notes/file", true))
	outside(notes.copy("notes/out/", "notes/copy", true))
	_, err := notes.delete("notes")
	refused(t, err, confine.ErrOutside, "not the folder itself")
	_, err = notes.undo(deleted, true)
	refused(t, err, nil)
	sameTree(t, before, b.dir)
}
