package fileops

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/history"
)

var longAgo = time.Date(2017, 6, 1, 12, 0, 0, 0, time.UTC)

func (b *bed) since(id, path string, force bool) (UndoResult, error) {
	if path != "" {
		path = b.at(path)
	}
	return b.Undo(b.t.Context(), UndoOptions{Since: history.Since{ID: id}, Path: path, Force: force})
}

func TestGoingBackInAFolderTakesItsMovesAndLeavesTheRest(t *testing.T) {
	b := newBed(t)
	b.many("DCIM", 4)
	b.put("inbox/new.jpg", "new")
	b.put("DCIM-old/f", "old")
	before := snapshot(t, b.at("DCIM"), b.at("inbox"))
	first := b.id(b.deleteAll([]string{b.at("DCIM/000.jpg"), b.at("DCIM-old/f")}))
	b.id(b.move("DCIM/001.jpg", "album/", false))
	b.id(b.move("DCIM/002.jpg", "out.jpg", false))
	b.id(b.delete("out.jpg"))
	b.id(b.move("inbox/new.jpg", "DCIM", false))
	b.write("DCIM/notes", "x")
	b.write("notes", "stays")

	undone, err := b.since(first, "DCIM", false)
	must(t, err)
	sameTree(t, before, b.at("DCIM"), b.at("inbox"))
	b.holds("notes", "stays")
	b.lacks("DCIM-old/f")
	e := undone.Effects
	if e.Changes != 6 || e.Restored.Count != 2 || e.MovedBack.Count != 2 || !slices.Contains(e.Removed.First, b.at("DCIM/notes")) ||
		!strings.Contains(undone.Note, "trash") {
		t.Errorf("%+v, %s", e, undone.Note)
	}
	if again, err := b.since(first, "DCIM", false); err != nil || !again.Already {
		t.Errorf("%+v, %v", again, err)
	}
	b.takeBack(first) // The rest of it is still on record.
	b.holds("DCIM-old/f", "old")
}

func TestAFolderAsPathMeansItsLatestChange(t *testing.T) {
	b := newBed(t)
	paths := b.many("DCIM/Camera", 2)
	b.id(b.delete(paths[0]))
	b.id(b.delete(paths[1]))
	b.write("other", "x")
	_, err := b.Undo(t.Context(), UndoOptions{Path: b.link("photos", "DCIM")})
	must(t, err)
	b.holds(paths[1], "photo 1")
	b.lacks(paths[0])
}

func TestAFileThatHasGoneHindersGoingBackOnlyIfItWasThereBefore(t *testing.T) {
	for name, later := range map[string][]WriteOptions{"untouched": nil, "replaced": {{}}, "appended to": {{Append: true}}} {
		for _, wasThere := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", was there: ", wasThere), func(t *testing.T) {
				b := newBed(t)
				if wasThere {
					b.put("gone", "old")
				}
				first := b.write(b.put("a", "old"), "new").ChangeID
				written := b.write("gone", "x").ChangeID
				for _, options := range later {
					_, err := b.Write(t.Context(), b.at("gone"), "y", options)
					must(t, err)
				}
				must(t, os.Remove(b.at("gone")))
				_, err := b.Undo(t.Context(), UndoOptions{ChangeID: written})
				refused(t, err, ErrChanged, "deleted or moved")
				if _, err = b.since(first, "", false); wasThere {
					refused(t, err, ErrChanged, b.at("gone"), "deleted or moved")
					return
				}
				must(t, err)
				b.holds("a", "old")
				b.lacks("gone")
			})
		}
	}
}

func TestGoingBackOverTheOwnersChangesIsRefusedWithTheirNames(t *testing.T) {
	b := newBed(t)
	first := b.write(b.put("a", "old"), "new").ChangeID
	b.write("b", "new")
	b.id(b.delete(b.put("c", "old")))
	b.put("a", "the owner's, between two changes")
	b.write("a", "newer")
	b.put("b", "the owner's")
	touched := snapshot(t, b.dir)
	_, err := b.since(first, "", false)
	refused(t, err, ErrChanged, b.at("a"), b.at("b"))
	sameTree(t, touched, b.dir)
	forced, err := b.since(first, "", true)
	must(t, err)
	b.holds("a", "old")
	b.holds("c", "old")
	b.takeBack(forced.ChangeID)
	sameTree(t, touched, b.dir)
}

func TestGoingBackAndForthCostsNoMoreEachTime(t *testing.T) {
	b := newBed(t)
	first := b.write("a", "1").ChangeID
	b.write("b", "1")
	b.takeBack(first)
	b.write("c", "1")
	for range 5 {
		undone, err := b.since(first, "", false)
		b.takeBack(b.id(undone.Result, err))
		if r, _ := b.store.Read(undone.ChangeID); len(r.Steps) > 4 {
			t.Fatalf("it took %d steps", len(r.Steps))
		}
	}
}

func TestADamagedRecordCostsAnUndoByTimeOnlyItself(t *testing.T) {
	b := newBed(t)
	first := b.write("a", "1").ChangeID
	b.write("b", "1")
	b.write("c", "1")
	b.put(b.undoDir+"/changes/2.json", "\x00\x00")
	undone, err := b.since(first, "", false)
	if left, _ := os.ReadDir(b.dir); err != nil || len(left) != 1 || !strings.Contains(undone.Note, "damaged") {
		t.Fatal(left, undone.Note, err)
	}
}

func TestAForcedUndoBringsBackAllThatItCanAndNamesTheRest(t *testing.T) {
	b := newBed(t)
	id := b.id(b.MoveAll(t.Context(), b.many("DCIM", 300), b.at("album"), TransferOptions{}))
	must(t, os.Remove(b.at("album/123.jpg")))
	_, err := b.undo(id, false)
	refused(t, err, ErrChanged, b.at("album/123.jpg"), "forced")
	forced, err := b.undo(id, true)
	back, _ := os.ReadDir(b.at("DCIM"))
	if err != nil || len(back) != 299 || !strings.Contains(forced.Note, b.at("album/123.jpg")) {
		t.Fatal(len(back), forced.Note, err)
	}
}

func TestAFolderComesBackIntoOneThatExists(t *testing.T) {
	b := newBed(t)
	for _, name := range []string{"trip/a.jpg", "trip/b.jpg", "trip/day/c.jpg"} {
		b.put(name, name)
	}
	before := snapshot(t, b.dir)
	file, inner, folder := b.id(b.delete("trip/a.jpg")), b.id(b.delete("trip/day/c.jpg")), b.id(b.delete("trip"))
	b.takeBack(file)
	b.takeBack(inner)
	b.takeBack(folder)
	sameTree(t, before, b.dir)
	_, err := b.since(folder, "", false)
	must(t, err)
	b.lacks("trip/a.jpg")
	b.holds("trip/b.jpg", "trip/b.jpg")
}

func TestAnUndoGivesAFileItsOldDate(t *testing.T) {
	for _, b := range []*bed{newBed(t), bedIn(t, otherDevice(t), tempDir(t, ""), 1<<20)} {
		path := b.put("f", "old")
		must(t, os.Chtimes(path, longAgo, longAgo))
		for name, change := range map[string]func() error{
			"edit":       func() error { return errOf(b.edit("f", Edit{Old: "old", New: "new"})) },
			"write":      func() error { return errOf(b.Write(t.Context(), path, "new", WriteOptions{})) },
			"append":     func() error { return errOf(b.Write(t.Context(), path, "new", WriteOptions{Append: true})) },
			"upload":     func() error { return errOf(b.WriteFrom(t.Context(), path, strings.NewReader("new"))) },
			"same bytes": func() error { return errOf(b.WriteFrom(t.Context(), path, strings.NewReader("old"))) },
		} {
			must(t, change())
			changed := b.stat("f").ModTime()
			must(t, errOf(b.Undo(t.Context(), UndoOptions{Path: path})))
			if b.holds("f", "old"); changed.Equal(longAgo) || !b.stat("f").ModTime().Equal(longAgo) {
				t.Errorf("%s: dated %v, and then %v", name, changed, b.stat("f").ModTime())
			}
		}
	}
}

func TestUploadsOfTheSameBytesPushNothingOut(t *testing.T) {
	b := bedIn(t, tempDir(t, ""), tempDir(t, ""), 64<<10)
	edit, move := b.write(b.put("notes", "old"), "new").ChangeID, b.id(b.move(b.put("a", "a"), "b", false))
	for i := range 30 {
		_, err := b.WriteFrom(t.Context(), b.at(fmt.Sprint("up/", i%10)), strings.NewReader(strings.Repeat("x", 20<<10)))
		must(t, err)
	}
	b.takeBack(edit)
	b.takeBack(move)
}

func TestAFolderTokenDestroysNothingOfTheOwners(t *testing.T) {
	b := bedIn(t, tempDir(t, ""), tempDir(t, ""), 100<<10)
	edit := b.write(b.put("notes", strings.Repeat("o", 10<<10)), "new").ChangeID
	guest := &bed{b.For("guest", confine.New([]string{b.at("inbox")}, nil, false)), t, b.dir, b.undoDir}
	photo := b.put("inbox/photo", "photo")
	for i := range 10 {
		guest.write("inbox/large", strings.Repeat(fmt.Sprint(i), 95<<10))
	}
	deleted, err := guest.Delete(t.Context(), photo, DeleteOptions{Permanent: true})
	if !strings.Contains(deleted.Note, "trash") {
		t.Errorf("%+v", deleted)
	}
	guest.takeBack(b.id(deleted, err))
	b.holds(photo, "photo")
	_, err = guest.since(edit, "", true)
	refused(t, err, ErrNoChange)
	must(t, errOf(guest.Undo(t.Context(), UndoOptions{Since: history.Since{Time: longAgo}, Force: true})))
	b.lacks("inbox/large")
	b.holds("notes", "new")
	b.takeBack(edit)
}

func TestOnSharedStorageAFileComesBackUnderItsOwnName(t *testing.T) {
	b := sharedBed(t)
	b.put("DCIM/I0.JPG", "photo")
	before := snapshot(t, b.dir)
	for _, id := range []func() string{
		func() string { return b.id(b.delete("DCIM/i0.jpg")) },
		func() string { return b.id(b.move("DCIM/i0.jpg", "moved", false)) },
		func() string { return b.write("DCIM/i0.jpg", "other").ChangeID },
	} {
		b.takeBack(id())
		sameTree(t, before, b.dir)
	}
	first := b.write("dcim/i0.JPG", "other").ChangeID
	b.id(b.move("DCIM/I0.jpg", "DCIM/x", false))
	b.id(b.delete("DCIM/X"))
	must(t, errOf(b.since(first, "Dcim", false)))
	sameTree(t, before, b.dir)
}

func TestALongCommandIsTakenBackInOrderWithWhatCameBetween(t *testing.T) {
	b := newBed(t)
	b.put("a", "old")
	before := snapshot(t, b.dir)
	j, err := b.store.Begin(history.Change{Op: history.OpCommand, Retention: history.Command})
	must(t, err)
	move := func(from, to string) {
		must(t, j.Add(&history.Step{Do: history.Put, From: history.Path(b.at(from)), Path: history.Path(b.at(to))}))
		must(t, os.Rename(b.at(from), b.at(to)))
	}
	move("a", "b")
	between := b.id(b.move("b", "c", false))
	move("c", "d")
	must(t, errOf(b.since(between, "", false)))
	b.holds("b", "old")
	refused(t, j.Err(), history.ErrUndone)
	must(t, j.Close())
	b.takeBack(j.ID)
	sameTree(t, before, b.dir)
	if _, err := b.store.Get(j.ID); err == nil {
		t.Error("it is still listed")
	}
}

func TestEachChangeAnnouncesItsOldAndNewPaths(t *testing.T) {
	b := newBed(t)
	var announced []string
	b.History().OnChange(func(paths []string) { announced = append(announced, paths...) })
	b.takeBack(b.id(b.move(b.put("a", "a"), "b", false)))
	if want := []string{b.at("b"), b.at("a"), b.at("a"), b.at("b")}; !slices.Equal(announced, want) {
		t.Error(announced)
	}
}
