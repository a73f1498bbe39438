package fileops

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/test/testenv"
)

// inTrash finds what the change with that id has put into the trash at or below dir.
func inTrash(dir, id string) []string {
	found, _ := filepath.Glob(dir + "/" + confine.TrashName + "*/" + id + "/*")
	return found
}

// slot is where a step of the change keeps what it displaced.
func (b *bed) slot(id string, step int) string {
	r, err := b.store.Read(id)
	must(b.t, err)
	return string(r.Steps[step].Kept)
}

func (b *bed) trashSize() int64 {
	size, err := b.TrashSize(b.t.Context())
	must(b.t, err)
	return size
}

func TestDeletesPushOutNeitherEachOtherNorTheHistory(t *testing.T) {
	b := bedIn(t, tempDir(t, ""), tempDir(t, ""), 64<<10)
	edited := b.write(b.put("notes", "old"), "new").ChangeID
	photo := strings.Repeat("x", 20<<10)
	var ids []string
	for _, path := range b.many("DCIM", 30) {
		ids = append(ids, b.id(b.delete(b.put(path, photo))))
	}
	if size := b.trashSize(); size < 30*20<<10 {
		t.Errorf("the trash has %d bytes", size)
	}
	b.takeBack(edited)
	for range 20 { // The history turns over.
		b.write("notes", strings.Repeat("y", 20<<10))
	}
	for _, id := range ids[1:] {
		b.takeBack(id)
	}
	_, err := b.Undo(t.Context(), UndoOptions{Path: b.at("DCIM/000.jpg")})
	must(t, err)
	b.holds("DCIM/000.jpg", photo)
	b.holds("DCIM/029.jpg", photo)
	if size := b.trashSize(); size != 0 {
		t.Errorf("the trash has %d bytes", size)
	}
}

// topOfSharedStorage is for a test that looks at the trash, which lies at the top of its file system. On a phone's own
// shared storage that is the owner's trash, so the test is skipped there.
func topOfSharedStorage(t *testing.T) string {
	shared := testenv.SharedStorage(t)
	if atomicfile.SameMount(shared, filepath.Dir(shared)) {
		t.Skip("the test's folder is not the top of its file system")
	}
	return shared
}

func TestSharedStorageHasOneHiddenTrashOfItsOwn(t *testing.T) {
	shared := topOfSharedStorage(t)
	b := bedIn(t, shared, tempDir(t, ""), 64<<10)
	large := strings.Repeat("x", tree.Small+1)
	deleted := b.id(b.delete(b.put("DCIM/Camera/1.jpg", large)))
	replaced := b.write(b.put("Movies/2.mp4", large), "small").ChangeID
	for _, id := range []string{deleted, replaced} {
		if found := inTrash(shared, id); len(found) != 1 || filepath.Ext(found[0]) != ".kept" {
			t.Fatal(snapshot(t, b.undoDir))
		}
	}
	b.holds(confine.TrashName+"/.nomedia", "")
	if size, _ := tree.Size(t.Context(), b.undoDir, 1<<30); size > 1<<20 {
		t.Errorf("%d bytes were copied into the state folder", size)
	}

	// Other apps can read the top of shared storage, but not this folder.
	private := b.id(b.delete(b.put("Android/data/com.termux/files/key", "secret")))
	if len(inTrash(shared+"/Android/data/com.termux", private)) != 1 {
		t.Error("a private file left its folder")
	}

	b.takeBack(deleted)
	b.takeBack(replaced)
	b.holds("DCIM/Camera/1.jpg", large)
	b.holds("Movies/2.mp4", large)
	must(t, b.EmptyTrash(t.Context()))
	b.lacks(confine.TrashName)
}

func TestTheTrashOfAnotherFileSystemIsPrivate(t *testing.T) {
	far := otherDevice(t)
	b := newBed(t)
	trash := filepath.Dir(filepath.Dir(b.slot(b.id(b.delete(b.put(far+"/f", "readable by all"))), 0)))
	if !atomicfile.SameMount(trash, far) || b.stat(trash).Mode().Perm() != 0o700 {
		t.Fatal(trash)
	}
}

func TestWithoutATrashOnlyWhatTheHistoryHoldsIsDeleted(t *testing.T) {
	b := bedIn(t, topOfSharedStorage(t), tempDir(t, ""), 64<<10)
	for _, name := range []string{confine.TrashName, fmt.Sprint(confine.TrashName, "-", os.Geteuid())} {
		b.put(name, "a file in its place")
	}
	small, large := b.put("small", "x"), b.put("large", strings.Repeat("x", 100<<10))
	_, err := b.deleteAll([]string{small, large})
	refused(t, err, ErrCannotKeep, large, "too large", "64 KiB")
	b.takeBack(b.id(b.delete(small)))
	b.holds(small, "x")
	result, err := b.Delete(t.Context(), large, DeleteOptions{EvenIfNotKept: true})
	if err != nil || result.ChangeID != "" || !strings.Contains(result.Note, "too large") {
		t.Fatal(result, err)
	}
	b.lacks(large)
}

func TestATrashThatWasClearedByHandIsNamed(t *testing.T) {
	b := newBed(t)
	paths := b.many("d", 3)
	id := b.id(b.deleteAll(paths))
	must(t, os.Remove(inTrash(b.undoDir, id)[1]))
	_, err := b.undo(id, false)
	refused(t, err, ErrChanged, paths[1], "missing")
	b.lacks(paths[0])
	forced, err := b.undo(id, true)
	if err != nil || !strings.Contains(forced.Note, paths[1]) {
		t.Fatal(forced, err)
	}
	b.holds(paths[2], "photo 2")

	id = b.id(b.delete(paths[0]))
	trash := filepath.Dir(filepath.Dir(inTrash(b.undoDir, id)[0]))
	_, err = b.delete(trash)
	refused(t, err, ErrCannotKeep, "in the trash already")
	must(t, os.RemoveAll(trash))
	_, err = b.undo(id, true)
	refused(t, err, ErrNoChange, paths[0], "missing")
	b.takeBack(b.id(b.delete(paths[2]))) // It is made again.
}

func TestTheTrashEmptiesItselfOnTimeWithoutACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		b := bedWith(t, tempDir(t, ""), Options{UndoDir: tempDir(t, ""), UndoBytes: 1 << 20, TrashFor: 7 * day})
		first := b.id(b.delete(b.put("first", "1")))
		time.Sleep(3 * day)
		second := b.id(b.delete(b.put("second", "2")))
		for _, step := range []struct {
			wait time.Duration
			left int
		}{{4*day - time.Minute, 2}, {2 * time.Minute, 1}, {3*day - 2*time.Minute, 1}, {2 * time.Minute, 0}} {
			time.Sleep(step.wait)
			synctest.Wait()
			if left := len(inTrash(b.undoDir, first)) + len(inTrash(b.undoDir, second)); left != step.left {
				t.Fatalf("%d are left, want %d", left, step.left)
			}
		}
		_, err := b.undo(first, false)
		refused(t, err, ErrNoChange, "dropped")
	})
}

func TestALargeDeleteSaysThatItFreesNoSpace(t *testing.T) {
	b := newBed(t)
	must(t, os.Truncate(b.put("videos/1.mp4", ""), 2<<30))
	if result, _ := b.delete("videos"); !strings.Contains(result.Note, "frees no space") || !strings.Contains(result.Note, "7 days") {
		t.Errorf("%+v", result)
	}
	if result, _ := b.delete(b.put("small", "x")); result.Note != "" {
		t.Errorf("%+v", result)
	}
}

func TestAnUndoNeverDestroysTheOnlyCopy(t *testing.T) {
	b := bedIn(t, tempDir(t, ""), tempDir(t, ""), 64<<10)
	only := strings.Repeat("x", 1<<20)
	uploaded, err := b.WriteFrom(t.Context(), b.at("uploaded"), strings.NewReader(only))
	must(t, err)
	b.put("source/f", only)
	made := map[string]string{
		"uploaded": uploaded.ChangeID, "new/written": b.write("new/written", only).ChangeID,
		"copied/f": b.id(b.copy("source", "copied", false)),
	}
	must(t, os.RemoveAll(b.at("source")))
	for name, id := range made {
		undone, err := b.undo(id, false)
		b.lacks(name)
		b.takeBack(b.id(undone.Result, err))
		b.holds(name, only)
	}
}

func TestAFileThatIsWrittenInPlaceIsKeptWhateverItsSize(t *testing.T) {
	b := bedIn(t, tempDir(t, ""), tempDir(t, ""), 64<<10)
	large := strings.Repeat("x", tree.Small+1)
	testenv.HardLink(t, b.put("first", large), b.at("second"))
	b.takeBack(b.write("first", "small").ChangeID)
	b.holds("second", large)
}
