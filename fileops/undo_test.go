package fileops

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"termux-mcp/fileops/tree"
)

func (b *bed) kept(id string) string {
	return inTrash(b.undoDir, id)[0]
}

func TestUndoByPathWalksBackAndAnIDWorksOnce(t *testing.T) {
	b := newBed(t)
	b.link("link", b.put("f", "0"))
	first := b.write("f", "1")
	b.write("link", "2")
	b.write("other", "x")
	for _, step := range [][2]string{{"f", "1"}, {"link", "0"}} {
		_, err := b.Undo(t.Context(), UndoOptions{Path: b.at(step[0])})
		must(t, err)
		b.holds("f", step[1])
	}
	_, err := b.Undo(t.Context(), UndoOptions{Path: b.at("f")})
	refused(t, err, ErrNoChange, b.at("f"))
	b.put("f", "1")
	if result, err := b.undo(first.ChangeID, true); err != nil || !result.Already {
		t.Fatal(result, err)
	}
	b.holds("f", "1")
	for _, id := range []string{"", "nonsense", "../../x", "3-zzzz9", "99-abcd"} {
		_, err = b.undo(id, false)
		refused(t, err, ErrNoChange)
	}
	changes, more, _ := b.Changes(5)
	if len(changes) != 3 || more || changes[1].Op != opUndo || changes[2].Path != b.at("other") {
		t.Fatal(changes)
	}
	// The middle version was replaced by the second undo, and the last by the first.
	b.put("f", "0")
	b.takeBack(changes[0].ID)
	b.holds("f", "1")
	b.takeBack(changes[1].ID)
	b.holds("f", "2")
	_, err = b.Undo(t.Context(), UndoOptions{Path: b.at("f")}) // A redo is a change like any other.
	must(t, err)
	b.holds("f", "1")
}

func TestUndoRefusesWhatHasChangedAndForceKeepsIt(t *testing.T) {
	for name, c := range map[string]struct {
		change func(b *bed) string
		touch  string
	}{
		"write":         {func(b *bed) string { return b.write("f", "other").ChangeID }, "f"},
		"create":        {func(b *bed) string { return b.write("new", "other").ChangeID }, "new"},
		"delete":        {func(b *bed) string { return b.id(b.delete("f")) }, "f"},
		"delete folder": {func(b *bed) string { return b.id(b.delete("d")) }, "d/f"},
		"copy folder":   {func(b *bed) string { return b.id(b.copy("d", "e", false)) }, "e/f"},
		"copy over":     {func(b *bed) string { return b.id(b.copy("f", "d", true)) }, "d/f"},
		"move":          {func(b *bed) string { return b.id(b.move("f", "d", true)) }, "f"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.put("f", "first")
			b.put("d/f", "inner")
			original := snapshot(t, b.dir)
			id := c.change(b)
			b.put(c.touch, "later")
			touched := snapshot(t, b.dir)
			_, err := b.undo(id, false)
			refused(t, err, ErrChanged, "changed since")
			sameTree(t, touched, b.dir)
			forced, err := b.undo(id, true)
			must(t, err)
			sameTree(t, original, b.dir)
			b.takeBack(forced.ChangeID)
			b.holds(c.touch, "later")
		})
	}
}

func TestAForcedUndoOfAnAppendCutsOnlyTheSameText(t *testing.T) {
	b := newBed(t)
	result, err := b.Write(t.Context(), b.put("f", "start "), "added", WriteOptions{Append: true})
	must(t, err)
	b.put("f", "something else")
	_, err = b.undo(result.ChangeID, true)
	refused(t, err, nil, "has changed")
	b.put("f", "start added more")
	forced, err := b.undo(result.ChangeID, true)
	must(t, err)
	b.holds("f", "start ")
	b.takeBack(forced.ChangeID)
	b.holds("f", "start added more")
}

func TestTheHistoryStaysWithinItsBudget(t *testing.T) {
	const budget = 100 << 10
	b := bedIn(t, tempDir(t, ""), tempDir(t, ""), budget)
	var ids []string
	for i := range 40 {
		ids = append(ids, b.write("f", strings.Repeat(fmt.Sprint(i%10), 10<<10)).ChangeID)
		if i == 20 {
			must(t, os.WriteFile(b.undoDir+"/index", []byte("damaged"), 0o600))
		}
		if kept, _ := filepath.Glob(b.undoDir + "/.termux*/*/*"); len(kept)*10<<10 > budget {
			t.Fatalf("the history keeps %d copies", len(kept))
		}
	}
	_, err := b.undo(ids[1], true)
	refused(t, err, ErrNoChange, "dropped")
	b.put("big", strings.Repeat("x", 2*budget))
	tooLarge := b.write("big", "small") // It goes into the trash, and pushes nothing out.
	if changes, _, _ := b.Changes(100); tooLarge.Note != "" || changes[6].ID != ids[34] {
		t.Fatal(tooLarge, changes)
	}
	if pushing := b.write("f", "x"); !strings.Contains(pushing.Note, "pushed out a change of the last hour") {
		t.Fatalf("%+v", pushing)
	}
	for range 40 {
		b.write("f", strings.Repeat("x", 10<<10))
	}
	b.takeBack(tooLarge.ChangeID)
	b.holds("big", strings.Repeat("x", 2*budget))
}

func TestLargeFilesAreKeptByRenaming(t *testing.T) {
	b := newBed(t)
	large := strings.Repeat("x", tree.Small+1)
	old := b.stat(b.put("f", large))
	id := b.id(b.delete("f"))
	b.takeBack(id)
	if !os.SameFile(old, b.stat("f")) {
		t.Error("the delete or its undo copied the file")
	}
	id = b.write("f", "new").ChangeID
	if !os.SameFile(old, b.stat(b.kept(id))) {
		t.Error("the write copied the file")
	}
	b.takeBack(id)
	b.holds("f", large)
}

func TestDamageToTheHistoryCostsOnlyTheDamagedChanges(t *testing.T) {
	b := newBed(t)
	var ids []string
	for _, name := range []string{"0", "1", "2", "3"} {
		ids = append(ids, b.write(b.put(name, "old"), "new").ChangeID)
	}
	b.put(b.undoDir+"/changes/2.json", `{"id":`)
	b.put(b.kept(ids[2]), "")
	must(t, os.Remove(b.kept(ids[3])))
	b.put(b.undoDir+"/index", "")
	b.takeBack(b.write("4", "new").ChangeID)
	for i, id := range ids[1:] {
		_, err := b.undo(id, true)
		refused(t, err, ErrNoChange, "damaged")
		b.holds(fmt.Sprint(i+1), "new")
	}
	b.takeBack(ids[0])
	b.holds("0", "old")
}

func TestAnUnusableUndoFolderBlocksNoWriteAndLosesNothing(t *testing.T) {
	dir := tempDir(t, "")
	b := bedIn(t, dir, dir+"/file/undo", 1<<20)
	b.put("file", "old")
	if result := b.write("file", "new"); result.ChangeID != "" || !strings.Contains(result.Note, "cannot be undone") {
		t.Fatalf("%+v", result)
	}
	_, err := b.delete("file")
	refused(t, err, ErrCannotKeep)
	b.holds("file", "new")
}

func TestWithUndoOffNothingIsKept(t *testing.T) {
	b := bedIn(t, tempDir(t, ""), tempDir(t, ""), 0)
	written := b.write(b.put("f", "old"), "new")
	deleted, err := b.delete("f")
	if err != nil || written.Result != deleted || deleted != (Result{Path: b.at("f")}) {
		t.Fatal(written, deleted, err)
	}
	b.lacks(b.undoDir + "/changes")
	if _, err := b.undo("1-abcd", false); !errors.Is(err, ErrUndoOff) {
		t.Fatal(err)
	}
}

func TestWhatIsKeptOfAPrivateFileStaysPrivate(t *testing.T) {
	b := newBed(t)
	must(t, os.Chmod(b.put("key", "secret"), 0o600))
	b.write("key", "other")
	b.id(b.delete("key"))
	must(t, filepath.Walk(b.undoDir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}
