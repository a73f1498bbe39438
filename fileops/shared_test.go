package fileops

import (
	"io/fs"
	"strings"
	"testing"

	"termux-mcp/fileops/tree"
	"termux-mcp/internal/test/testenv"
)

func sharedBed(t *testing.T) *bed {
	return bedIn(t, tempDir(t, testenv.SharedStorage(t)), tempDir(t, ""), 64<<20)
}

func TestSharedStorageTakesARenameThatOnlyChangesCase(t *testing.T) {
	b := sharedBed(t)
	b.put("dir/file", "x")
	before := snapshot(t, b.dir)
	for _, names := range [][2]string{{"dir/file", "dir/FILE"}, {"dir/file", "DIR/File"}, {"dir", "Dir"}} {
		id := b.id(b.move(names[0], names[1], false))
		if !listed(b.at(names[1])) || listed(b.at(names[0])) {
			t.Fatal(snapshot(t, b.dir))
		}
		b.takeBack(id)
		sameTree(t, before, b.dir)
	}
}

func TestSharedStorageKnowsAFileInAnotherCase(t *testing.T) {
	b := sharedBed(t)
	b.put("dir/file", "x")
	before := snapshot(t, b.dir)
	_, err := b.copy("dir/file", "DIR/FILE", true)
	refused(t, err, fs.ErrInvalid, "same file")
	_, err = b.move("dir/file", "DIR/file", true)
	refused(t, err, fs.ErrInvalid, "same file")
	_, err = b.copy("dir", "DIR/sub", true)
	refused(t, err, fs.ErrInvalid, "into itself")
	_, err = b.move("dir", "DIR/sub", true)
	refused(t, err, fs.ErrInvalid, "into itself")
	b.write("dir/file", "y")
	_, err = b.Undo(t.Context(), UndoOptions{Path: b.at("DIR/FILE")})
	must(t, err)
	sameTree(t, before, b.dir)
}

func TestSharedStorageTakesEveryChangeAndItsUndo(t *testing.T) {
	b, home := sharedBed(t), tempDir(t, "")
	b.put("d/f", "old")
	b.put("large", strings.Repeat("x", tree.Small+1))
	b.put(home+"/plain/f", "x")
	b.put(home+"/linked/f", "x")
	b.link(home+"/linked/link", "f")
	b.put(home+"/cases/f", "x")
	b.put(home+"/cases/F", "X")
	before, atHome := snapshot(t, b.dir), snapshot(t, home)
	_, err := b.move(home+"/linked", "linked", false)
	refused(t, err, nil, "link inside it", "symlink")
	_, err = b.move(home+"/cases", "cases", false)
	refused(t, err, nil, "only by case")
	sameTree(t, atHome, home)

	edited, err := b.edit("d/f", Edit{Old: "old", New: "new"})
	ids := []string{
		b.id(edited.Result, err), b.write("large", "small").ChangeID, b.id(b.copy("d", "e", false)),
		b.id(b.move(home+"/plain", "d", false)), b.id(b.delete("d")),
	}
	for i := range ids {
		b.takeBack(ids[len(ids)-1-i])
	}
	sameTree(t, before, b.dir)
	b.holds(home+"/plain/f", "x")
}
