package fileops

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/history"
)

func TestWhatTheDiskRefusesToTakeBackIsNamedAndHoldsUpNoForcedUndo(t *testing.T) {
	b := sharedBed(t)
	first := b.id(b.delete(b.put("a", "a")))
	must(t, os.Mkdir(b.at("Meeting 12:30"), 0o700)) // A command can make this folder, but nothing can be renamed to it.
	meeting := b.id(b.delete("Meeting 12:30"))
	b.id(b.delete(b.put("b", "b")))
	for _, force := range []bool{false, true} {
		_, err := b.undo(meeting, force)
		refused(t, err, syscall.EPERM, "Meeting 12:30", `':'`, "shared storage")
	}
	_, err := b.since(first, "", false)
	refused(t, err, syscall.EPERM, "Meeting 12:30", "forced undo")
	b.lacks("b")
	forced, err := b.since(first, "", true)
	if err != nil || !strings.Contains(forced.Note, "Meeting 12:30") {
		t.Fatal(forced, err)
	}
	b.stat(b.slot(meeting, 0))
	b.holds("a", "a")
	b.holds("b", "b")
}

func TestAForcedUndoGivesUpNothingInATrashThatIsOutOfReach(t *testing.T) {
	b, home := sharedBed(t), tempDir(t, "")
	id := b.id(b.deleteAll([]string{b.put(home+"/notes", "notes"), b.put("photo", "photo")}))
	trash := filepath.Dir(b.slot(id, 1))
	must(t, os.Rename(trash, b.at("away"))) // as when a card is out
	must(t, errOf(b.undo(id, true)))
	b.holds(home+"/notes", "notes")
	must(t, os.Rename(b.at("away"), trash))
	b.takeBack(id)
	b.holds("photo", "photo")
}

// overwriteAsACommand records what the recorder does for `echo new > name`.
func (b *bed) overwriteAsACommand(name string) (id, slot string) {
	j, err := b.store.Begin(history.Change{Op: history.OpCommand, Retention: history.Command})
	must(b.t, err)
	slot, err = j.Slot(b.put(name, "new"))
	must(b.t, err)
	step := history.Step{Do: history.Put, Path: history.Path(b.at(name)), Kept: history.Path(b.put(slot, "old")), Content: true, Copied: true}
	must(b.t, j.Add(&step))
	must(b.t, j.Close())
	return j.ID, slot
}

func TestTheUndoOfACommandSaysWhenItsCopyIsGone(t *testing.T) {
	b := newBed(t)
	id, slot := b.overwriteAsACommand("f")
	must(t, os.Remove(slot))
	_, err := b.undo(id, false)
	refused(t, err, ErrNoChange, "missing")
}

func TestTheUndoOfACommandTrashesWhatItCannotTellFromTheOwnersWork(t *testing.T) {
	b := bedIn(t, tempDir(t, ""), tempDir(t, ""), 64<<10)
	id, _ := b.overwriteAsACommand("f")
	must(t, os.Chtimes(b.put("f", "moved here by the owner"), longAgo, longAgo))
	undone, err := b.undo(id, false)
	for i := range 5 { // The budget is used up.
		b.write("other", strings.Repeat("x", 30<<10+i))
	}
	b.takeBack(b.id(undone.Result, err))
	b.holds("f", "moved here by the owner")
}

func TestGoingBackInAFolderNamesTheDeleteOfAFolderAroundIt(t *testing.T) {
	b := newBed(t)
	b.put("DCIM/Camera/1.jpg", "photo")
	id := b.id(b.delete("DCIM"))
	_, err := b.since(id, "DCIM/Camera", false)
	refused(t, err, ErrNoChange, "change "+id+" is the delete of the folder "+b.at("DCIM"))
}

// The owner's shell may lack the setting that gave the daemon a larger budget.
func TestAnUndoPushesNothingOut(t *testing.T) {
	b := newBed(t)
	large := strings.Repeat("x", 100<<10)
	first, second := b.write(b.put("a", large), "new").ChangeID, b.write(b.put("b", "old"), "new").ChangeID
	bedIn(t, b.dir, b.undoDir, 16<<10).takeBack(second)
	b.takeBack(first)
	b.holds("a", large)
}

// A power cut during a command can keep a rename into the trash and lose the line that tells of it.
func TestAnUndoLeavesAndNamesWhatACommandsRecordHasLost(t *testing.T) {
	b := newBed(t)
	id, slot := b.overwriteAsACommand("f")
	photo := b.put(filepath.Dir(slot)+"/1-photo.kept", "only copy")
	undone, err := b.undo(id, false)
	if err != nil || !strings.Contains(undone.Note, filepath.Dir(slot)) {
		t.Error(undone.Note, err)
	}
	b.holds("f", "old")
	b.holds(photo, "only copy")
}
