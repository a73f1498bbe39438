package fileops

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/internal/base/confine"
)

// at is a path as the client may reach it.
func (e *Engine) at(path string) disk.Path { return disk.Path{View: e.view, Abs: path} }

func checkPath(path string) error {
	if !filepath.IsAbs(path) {
		return because(fs.ErrInvalid, "the path is not absolute")
	}
	if strings.Contains(path, "\x00") {
		return because(fs.ErrInvalid, "the path holds a NUL character")
	}
	return nil
}

// resolve follows every symlink in path, also one whose target does not exist yet.
func (e *Engine) resolve(path string) (disk.Path, error) {
	if err := checkPath(path); err != nil {
		return disk.Path{}, err
	}
	resolved, err := e.view.Resolve(path)
	return e.at(resolved), err
}

// resolveFile is resolve for a file that will be written.
func (e *Engine) resolveFile(path string) (disk.Path, error) {
	if strings.HasSuffix(path, "/") {
		return disk.Path{}, because(ErrIsFolder, "a path that ends in a slash names a folder, not a file")
	}
	file, err := e.resolve(path)
	if err != nil {
		return file, err
	}
	return file, e.view.Check(file.Abs, confine.Write)
}

// An entryResolver follows the symlinks above a path but not one at the path itself. It looks at each folder only once,
// since the paths of a group tend to share a few.
type entryResolver struct {
	*Engine
	folders map[string]disk.Path
}

func (e *Engine) entries() entryResolver { return entryResolver{e, map[string]disk.Path{}} }

// entry resolves path, whatever slashes end it, and refuses one that the client may not use in that way.
func (r entryResolver) entry(path string, use confine.Use) (disk.Path, error) {
	if err := checkPath(path); err != nil {
		return disk.Path{}, err
	}
	for len(path) > 1 && (strings.HasSuffix(path, "/") || strings.HasSuffix(path, "/.")) {
		path = path[:len(path)-1]
	}
	err := r.view.Check(path, use)
	if errors.Is(err, confine.ErrOutside) && r.view.Check(path, confine.Read) == nil {
		err = because(err, "this token may change only what is inside that folder, not the folder itself")
	}
	if err != nil {
		return disk.Path{}, err
	}
	dir, name := filepath.Split(path)
	folder, known := r.folders[dir]
	if !known {
		folder, err = r.resolve(dir)
		if err != nil && r.view != nil { // The view allows path but not its folder, so path is a granted folder.
			return r.resolve(path)
		}
		if err != nil {
			return disk.Path{}, err
		}
		r.folders[dir] = folder
	}
	return folder.Join(name), nil
}

// firstOverlap finds a path that is in the list twice, or lies inside another. It returns its index and the error, or nil.
func firstOverlap(paths []disk.Path, given []string) (int, error) {
	// Shared storage ignores case, so paths that differ only by it are looked at more closely.
	byPath := make(map[string][]int, len(paths))
	find := func(path disk.Path) (int, bool) {
		for _, i := range byPath[strings.ToLower(path.Abs)] {
			if path.Is(paths[i].Abs) {
				return i, true
			}
		}
		return 0, false
	}
	for i, path := range paths {
		if _, found := find(path); found {
			return i, because(fs.ErrInvalid, "it is in the list twice")
		}
		key := strings.ToLower(path.Abs)
		byPath[key] = append(byPath[key], i)
	}
	checked := map[string]bool{"/": true}
	for i, path := range paths {
		for dir := path.Dir(); !checked[dir.Abs]; dir = dir.Dir() {
			checked[dir.Abs] = true
			if outer, found := find(dir); found {
				return i, because(fs.ErrInvalid, "it lies inside %s, which is in the list too", given[outer])
			}
		}
	}
	return 0, nil
}
