package fileops

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/fileops/tree"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/atomicfile"
)

// caseOnly reports whether a and b are two spellings of one entry, as on Android's shared storage, which ignores case.
// It asks the folder, because FUSE may give the two spellings different inode numbers.
func caseOnly(a, b string) bool {
	if a == b || filepath.Dir(a) != filepath.Dir(b) || !strings.EqualFold(a, b) {
		return false
	}
	_, errA := os.Lstat(a)
	_, errB := os.Lstat(b)
	return errA == nil && errB == nil && (!listed(a) || !listed(b))
}

// spellLike gives path the spelling of model for as long as the two name the same entries.
func spellLike(path, model string) string {
	parts, modelParts := strings.Split(path, "/"), strings.Split(model, "/")
	for i := 1; i < min(len(parts), len(modelParts)); i++ {
		if parts[i] != modelParts[i] && !caseOnly(strings.Join(parts[:i+1], "/"), strings.Join(modelParts[:i+1], "/")) {
			break
		}
		parts[i] = modelParts[i]
	}
	return strings.Join(parts, "/")
}

// listed reports whether path's folder has an entry of exactly that spelling, or cannot tell.
func listed(path string) bool {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return true
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	return err != nil || slices.Contains(names, filepath.Base(path))
}

func (o *operation) changeCase(r route) error {
	if o.kind != "" {
		if err := o.goOnWithout(o.begin(undo.Change{Path: undo.Path(r.to), After: tree.Sum(r.from)})); err != nil {
			return err
		}
	}
	err := respell(r.from, r.to)
	if err != nil {
		o.forget()
	}
	return err
}

// respell goes by way of a third name where the kernel takes the rename for one onto itself and does nothing.
// That name is no temporary one, so that a kill in between leaves the file in sight and safe from Sweep.
func respell(from, to string) error {
	if atomicfile.Rename(from, to) == nil && listed(to) {
		return nil
	}
	between := filepath.Join(filepath.Dir(to), "renaming-"+rand.Text()[:8]+filepath.Ext(to))
	if err := place(from, between); err != nil {
		return err
	}
	err := atomicfile.Rename(between, to)
	if err != nil {
		_ = atomicfile.Rename(between, from)
	}
	return err
}
