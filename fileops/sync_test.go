package fileops

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"termux-mcp/internal/base/filesync"
)

func pushed(name filesync.Name) (filesync.Entry, *strings.Reader) {
	return filesync.Entry{Name: name, Kind: filesync.File, Version: filesync.Version{Size: 1}}, strings.NewReader("x")
}

func TestAPushedFileThatFailsAtTheFlushIsNamedAndTheOthersAreAskedForAgain(t *testing.T) {
	root := t.TempDir()
	engine := New(Options{UndoDir: t.TempDir(), UndoBytes: 1 << 20})
	defer engine.Close()
	end := engine.SyncEnd(t.Context(), root, filesync.Request{Push: true})
	defer end.Close()
	_, _ = end.Put(pushed("a")), end.Put(pushed("b"))
	_ = os.Mkdir(filepath.Join(root, "b"), 0o755)
	reports, err := end.Flush()
	failed := slices.DeleteFunc(slices.Clone(reports), func(e filesync.Entry) bool { return e.Problem == "" })
	if err != nil || len(failed) != 1 || failed[0].Name != "b" || !slices.Contains(reports, filesync.Entry{Name: "a", Again: true}) {
		t.Errorf("got %+v and %v", reports, err)
	}
	if left, _ := os.ReadDir(root); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestADryRunCannotWrite(t *testing.T) {
	end := New(Options{UndoDir: t.TempDir()}).SyncEnd(t.Context(), t.TempDir(), filesync.Request{Push: true, DryRun: true})
	if end.Put(pushed("a")) == nil {
		t.Error("it was allowed to")
	}
}
