package disk

import (
	"crypto/rand"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"termux-mcp/internal/base/atomicfile"
)

// CaseOnly reports whether a and b are two spellings of one entry, as on Android's shared storage, which ignores case.
// It asks the folder, because FUSE may give the two spellings different inode numbers.
func CaseOnly(a, b Path) bool {
	if a.Abs == b.Abs || !strings.EqualFold(a.Abs, b.Abs) || a.Dir().Abs != b.Dir().Abs {
		return false
	}
	return a.Exists() && b.Exists() && (!a.Listed() || !b.Listed())
}

// IgnoresCase reports whether the folder p is on a kind of file system that usually ignores letter case.
func (p Path) IgnoresCase() bool { return runtime.GOOS == "darwin" || !atomicfile.HasOwners(p.Abs) }

// SpellLike gives p the spelling of model for as long as the two name the same entries.
func (p Path) SpellLike(model string) Path {
	parts, modelParts := strings.Split(p.Abs, "/"), strings.Split(model, "/")
	upTo := func(parts []string, i int) Path { return Path{p.View, strings.Join(parts[:i+1], "/")} }
	for i := 1; i < min(len(parts), len(modelParts)); i++ {
		if parts[i] != modelParts[i] && !CaseOnly(upTo(parts, i), upTo(modelParts, i)) {
			break
		}
		parts[i] = modelParts[i]
	}
	return upTo(parts, len(parts)-1)
}

// Is reports whether path is a spelling of p.
func (p Path) Is(path string) bool {
	return p.Abs == path || strings.EqualFold(p.Abs, path) && p.SpellLike(path).Abs == path
}

// Listed reports whether p's folder has an entry of exactly that spelling, or cannot tell.
func (p Path) Listed() bool {
	names, err := p.Dir().Names()
	return err != nil || slices.Contains(names, p.Name())
}

// Respell changes only the case of a name. It goes by way of a third name where the kernel takes the rename for one
// onto itself and does nothing. That name is no temporary one, so a kill in between leaves the file in sight.
func Respell(from, to Path) error {
	if Rename(from, to) == nil && to.Listed() {
		return nil
	}
	between := to.Dir().Join("renaming-" + rand.Text()[:8] + filepath.Ext(to.Abs))
	if err := RenameNew(from, between); err != nil {
		return err
	}
	err := Rename(between, to)
	if err != nil {
		_ = Rename(between, from)
	}
	return err
}
