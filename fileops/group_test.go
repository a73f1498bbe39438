package fileops

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// many makes count files in a folder.
func (b *bed) many(folder string, count int) (paths []string) {
	for i := range count {
		paths = append(paths, b.put(fmt.Sprintf("%s/%03d.jpg", folder, i), fmt.Sprint("photo ", i)))
	}
	return paths
}

func (b *bed) deleteAll(paths []string) (Result, error) {
	return b.DeleteAll(b.t.Context(), paths, DeleteOptions{Recursive: true})
}

func (b *bed) editAll(edits ...FileEdit) (GroupEditResult, error) {
	for i := range edits {
		edits[i].Path = b.at(edits[i].Path)
	}
	return b.EditAll(b.t.Context(), edits, b.dir, EditOptions{})
}

func editOf(path, old, replacement string) FileEdit {
	return FileEdit{path, Edit{Old: old, New: replacement}}
}

func TestAGroupIsOneChangeThatIsUndoneAndRedone(t *testing.T) {
	far := otherDevice(t)
	b := newBed(t)
	paths := append(b.many("in", 100), b.put("folder/f", "inner"), b.put(far+"/away", "far"))
	paths[100] = b.at("folder")
	b.put("out/007.jpg", "in the way")
	before := snapshot(t, b.dir, far)
	for name, change := range map[string]func() (Result, error){
		"delete": func() (Result, error) { return b.deleteAll(paths) },
		"copy":   func() (Result, error) { return b.CopyAll(t.Context(), paths, b.at("out"), TransferOptions{true}) },
		"move":   func() (Result, error) { return b.MoveAll(t.Context(), paths, b.at("out"), TransferOptions{true}) },
		"new":    func() (Result, error) { return b.MoveAll(t.Context(), paths, b.at("new/deep"), TransferOptions{}) },
	} {
		id := b.id(change())
		after := snapshot(t, b.dir, far)
		changes, _, _ := b.Changes(1)
		if changes[0].ID != id || changes[0].Count != len(paths) || len(after) == len(before) && name != "new" {
			t.Fatal(name, changes)
		}
		for _, want := range []map[string]string{before, after, before} {
			undone, err := b.undo(id, false)
			id = b.id(undone.Result, err)
			sameTree(t, want, b.dir, far)
		}
	}
}

func TestOneBadPathAmongHundredsIsNamedAndNothingChanges(t *testing.T) {
	b := newBed(t)
	good := b.many("in", 200)
	b.put("other/007.jpg", "same name")
	b.put("full/150.jpg", "in the way")
	must(t, syscall.Mkfifo(b.at("pipe"), 0o600))
	b.link("alias", "in")
	before := snapshot(t, b.dir)
	with := func(name string) []string { return slices.Insert(slices.Clone(good), 180, b.at(name)) }
	ctx := t.Context()
	transfers := []func(context.Context, []string, string, TransferOptions) (Result, error){b.CopyAll, b.MoveAll}
	for bad, words := range map[string]string{"none": "no such file", "in/003.jpg": "twice", "alias/003.jpg": "twice", "in": "inside"} {
		_, err := b.deleteAll(with(bad))
		refused(t, err, nil, b.at(bad), words)
		for _, transfer := range transfers {
			_, err := transfer(ctx, with(bad), b.at("new"), TransferOptions{})
			refused(t, err, nil, b.at(bad), words)
		}
	}
	for _, transfer := range transfers {
		_, err := transfer(ctx, with("other/007.jpg"), b.at("new"), TransferOptions{true})
		refused(t, err, fs.ErrInvalid, b.at("other/007.jpg"), "same name")
		_, err = transfer(ctx, good, b.at("full"), TransferOptions{})
		refused(t, err, ErrExists, b.at("full/150.jpg"))
		_, err = transfer(ctx, good, b.at("other/007.jpg"), TransferOptions{true})
		refused(t, err, syscall.ENOTDIR, "must be a folder")
		_, err = transfer(ctx, nil, b.at("new"), TransferOptions{})
		refused(t, err, nil, "empty")
	}
	_, err := b.CopyAll(ctx, with("pipe"), b.at("new"), TransferOptions{})
	refused(t, err, ErrNotRegular, b.at("pipe"))
	_, err = b.deleteAll(make([]string, MaxPaths+1))
	refused(t, err, nil, "at most 5000")
	sameTree(t, before, b.dir)
	if changes, _, _ := b.Changes(1); len(changes) > 0 {
		t.Errorf("failures were recorded: %v", changes)
	}
}

// Shared storage refuses a name only when it is made, so these fail in the middle of the commit.
func TestAGroupThatFailsHalfWayIsTakenBack(t *testing.T) {
	for _, budget := range []int64{64 << 20, 0} {
		shared := tempDir(t, testenv.SharedStorage(t))
		b := bedIn(t, tempDir(t, ""), tempDir(t, ""), budget)
		b.put(shared+"/001.jpg", "replaced, and back")
		good := b.many("in", 3)
		b.put("in/10:30.jpg", "colon")
		b.put("in/000.JPG", "case")
		before := snapshot(t, b.dir, shared)
		for bad, words := range map[string]string{"in/10:30.jpg": "':'", "in/000.JPG": "exists"} {
			sources := append(slices.Clone(good), b.at(bad))
			_, err := b.CopyAll(t.Context(), sources, shared, TransferOptions{true})
			refused(t, err, nil, b.at(bad), words)
			_, err = b.MoveAll(t.Context(), sources, shared, TransferOptions{true})
			refused(t, err, nil, b.at(bad), words)
			sameTree(t, before, b.dir, shared)
		}
	}
}

func TestEditsToSeveralFilesAllLandOrNone(t *testing.T) {
	b := newBed(t)
	b.put("src/a.go", "func old() {}\nvar x = 1\n")
	b.put("src/sub/b c.go", "old()\r\n")
	b.link("link", "src/a.go")
	before := snapshot(t, b.dir)
	edits := []FileEdit{editOf("src/a.go", "old", "renamed"), editOf("src/sub/b c.go", "old", "renamed"), editOf("link", "1", "2")}

	_, err := b.editAll(append(slices.Clone(edits), editOf("src/sub/b c.go", "absent", "x"))...)
	refused(t, err, nil, b.at("src/sub/b c.go"), "edit 4")
	_, err = b.editAll(append(slices.Clone(edits), editOf("none", "a", "b"))...)
	refused(t, err, fs.ErrNotExist, b.at("none"))
	sameTree(t, before, b.dir)

	result, err := b.editAll(edits...)
	id := b.id(result.Result, err)
	if result.Files != 2 || result.Replacements != 3 {
		t.Fatalf("%+v", result)
	}
	b.holds("src/a.go", "func renamed() {}\nvar x = 2\n")
	after := snapshot(t, b.dir)
	b.takeBack(id)
	sameTree(t, before, b.dir)

	apply := exec.Command(testenv.Need(t, "git"), "apply", "--whitespace=nowarn")
	apply.Dir, apply.Stdin, apply.Env = b.dir, strings.NewReader(result.Diff), []string{"HOME=" + b.dir}
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, out, result.Diff)
	}
	sameTree(t, after, b.dir)
}

func TestTheDiffOfAGroupKeepsToItsLimit(t *testing.T) {
	b := newBed(t)
	var edits []FileEdit
	for _, path := range b.many("in", 50) {
		edits = append(edits, editOf(path, "photo", "picture"))
	}
	result, err := b.EditAll(t.Context(), edits, "/elsewhere", EditOptions{MaxDiffBytes: 500})
	must(t, err)
	if len(result.Diff) > 501 || !result.DiffCut || !strings.Contains(result.Diff, "a/001.jpg") {
		t.Fatal(result.Diff)
	}
	b.holds("in/049.jpg", "picture 49")
}

func TestTheUndoOfAMoveLeavesAStrangerWhereItIs(t *testing.T) {
	b := newBed(t)
	b.put("a/src/f", "mine")
	id := b.id(b.move("a", "b", false))
	must(t, os.RemoveAll(b.at("b"))) // The next folder is likely to get its inode number.
	b.put("b/src/f", "them")
	_, err := b.undo(id, false)
	refused(t, err, ErrChanged)
	b.holds("b/src/f", "them")
	b.lacks("a")
}

func TestAnUndoDoesNotFollowAFolderThatBecameALink(t *testing.T) {
	b := newBed(t)
	id := b.id(b.delete(b.put("d/f", "x")))
	must(t, os.Remove(b.at("d")))
	b.link("d", tempDir(t, ""))
	_, err := b.undo(id, false)
	refused(t, err, ErrChanged, "symlink")
	b.lacks("d/f")
}
