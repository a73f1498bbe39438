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
func (e *Engine) at(path string) disk.Place { return disk.Place{View: e.view, Path: path} }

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
func (e *Engine) resolve(path string) (disk.Place, error) {
	if err := checkPath(path); err != nil {
		return disk.Place{}, err
	}
	resolved, err := e.view.Resolve(path)
	return e.at(resolved), err
}

// resolveFile is resolve for a file that will be written.
func (e *Engine) resolveFile(path string) (disk.Place, error) {
	if strings.HasSuffix(path, "/") {
		return disk.Place{}, because(ErrIsFolder, "a path that ends in a slash names a folder, not a file")
	}
	place, err := e.resolve(path)
	if err != nil {
		return place, err
	}
	return place, e.view.Check(place.Path, confine.Write)
}

// An entryResolver follows the symlinks above a path but not one at the path itself. It looks at each folder only once,
// since the paths of a group tend to share a few.
type entryResolver struct {
	*Engine
	folders map[string]disk.Place
}

func (e *Engine) entries() entryResolver { return entryResolver{e, map[string]disk.Place{}} }

// entry resolves path, whatever slashes end it, and refuses one that the client may not use in that way.
func (r entryResolver) entry(path string, use confine.Use) (disk.Place, error) {
	if err := checkPath(path); err != nil {
		return disk.Place{}, err
	}
	for len(path) > 1 && (strings.HasSuffix(path, "/") || strings.HasSuffix(path, "/.")) {
		path = path[:len(path)-1]
	}
	err := r.view.Check(path, use)
	if errors.Is(err, confine.ErrOutside) && r.view.Check(path, confine.Read) == nil {
		err = because(err, "this token may change only what is inside that folder, not the folder itself")
	}
	if err != nil {
		return disk.Place{}, err
	}
	dir, name := filepath.Split(path)
	folder, known := r.folders[dir]
	if !known {
		folder, err = r.resolve(dir)
		if err != nil && r.view != nil { // The view allows path but not its folder, so path is a granted folder.
			return r.resolve(path)
		}
		if err != nil {
			return disk.Place{}, err
		}
		r.folders[dir] = folder
	}
	return folder.Join(name), nil
}

// firstClash finds a path that is in the list twice, or lies inside another. It returns its index and the error, or nil.
func firstClash(places []disk.Place, given []string) (int, error) {
	// Shared storage ignores case, so paths that differ only by it are looked at more closely.
	byPath := make(map[string][]int, len(places))
	find := func(place disk.Place) (int, bool) {
		for _, i := range byPath[strings.ToLower(place.Path)] {
			if place.Is(places[i].Path) {
				return i, true
			}
		}
		return 0, false
	}
	for i, place := range places {
		if _, found := find(place); found {
			return i, because(fs.ErrInvalid, "it is in the list twice")
		}
		key := strings.ToLower(place.Path)
		byPath[key] = append(byPath[key], i)
	}
	checked := map[string]bool{"/": true}
	for i, place := range places {
		for dir := place.Dir(); !checked[dir.Path]; dir = dir.Dir() {
			checked[dir.Path] = true
			if outer, found := find(dir); found {
				return i, because(fs.ErrInvalid, "it lies inside %s, which is in the list too", given[outer])
			}
		}
	}
	return 0, nil
}
