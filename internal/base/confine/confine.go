// Package confine is the file system as one client may see it.
//
// A path is never checked first and opened afterwards, since a link could be swapped in between. It is walked one
// name at a time from an os.Root at a granted folder, and the last name is used with a call that follows no link.
package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
)

// TrashName begins the name of each trash folder that lies among the owner's files. It holds what every client
// has deleted, so no View shows it.
const TrashName = ".termux-mcp-trash"

// IsTrash reports whether a folder of this name is a trash.
func IsTrash(name string) bool {
	return len(name) >= len(TrashName) && strings.EqualFold(name[:len(TrashName)], TrashName)
}

var (
	// ErrOutside refuses a path. It is the same whether or not anything is there.
	ErrOutside = errors.New("it is outside what this token may use")
	// ErrReadOnly refuses every change through a read-only View.
	ErrReadOnly = errors.New("this token is read-only")
)

// View reaches only what is below some folders. A nil View is the whole file system, and its methods are those
// of package os. Paths are absolute. A View holds nothing open, and is safe for concurrent use.
type View struct {
	folders   []string
	readOnly  bool
	private   []identity
	ancestors []identity // the folders and links on the way to something private
}

// An identity recognises a file by its inode, which holds under every spelling, and also by its path, because the file may not
// exist yet and because FUSE may give each spelling of a name an inode number of its own.
type identity struct {
	path string
	info fs.FileInfo // nil if nothing is there
}

func identify(path string) identity {
	info, _ := os.Lstat(path)
	return identity{path, info}
}

func (p identity) is(other identity) bool {
	return strings.EqualFold(p.path, other.path) || os.SameFile(p.info, other.info)
}

// New makes a View of folders, without the private files and folders. Make one for each call.
//
// The folders are real paths, as Resolve gave them when they were granted. A client may reach them through links,
// but a link that has since replaced a folder grants nothing.
func New(folders, private []string, readOnly bool) *View {
	v := &View{readOnly: readOnly}
	for _, folder := range folders {
		v.folders = append(v.folders, filepath.Clean(folder))
	}
	for _, path := range private {
		w := walker{onStep: func(step string) { v.ancestors = append(v.ancestors, identify(step)) }}
		if w.walk(path, true) == nil {
			v.private = append(v.private, identify(w.path))
		}
	}
	return v
}

// hides reports whether p is private. What lies below p is covered too, as every walk to it passes p.
func (v *View) hides(p identity) bool {
	return IsTrash(filepath.Base(p.path)) || slices.ContainsFunc(v.private, p.is)
}

// inPrivate reports whether a granted folder lies in a private one.
func (v *View) inPrivate(folder string) bool {
	return slices.ContainsFunc(v.private, func(p identity) bool { return Within(strings.ToLower(folder), strings.ToLower(p.path)) })
}

// folderAt returns the granted folder that path names, if any.
func (v *View) folderAt(path string) (folder string, ok bool) {
	if v == nil {
		return "", false
	}
	for _, folder := range v.folders {
		// Android's shared storage ignores letter case.
		if path == folder || strings.EqualFold(path, folder) && os.SameFile(identify(path).info, identify(folder).info) {
			return folder, true
		}
	}
	return "", false
}

// leadsToFolder reports whether a granted folder lies below dir.
func (v *View) leadsToFolder(dir string) bool {
	return slices.ContainsFunc(v.folders, func(folder string) bool { return Within(folder, dir) })
}

// Within reports whether path is dir or lies below it, by their spelling alone.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// Resolve follows every symlink in path, also one whose target does not exist yet.
// Any other trouble with the path shows when it is used.
func (v *View) Resolve(path string) (string, error) {
	w := walker{view: v}
	defer w.close()
	if err := w.walk(path, true); err != nil {
		return "", pathError("resolve", path, err)
	}
	return w.path, nil
}

// FirstMissing returns path up to its first name that does not exist, or "" if there is none.
// A path that is outside the View, or below a folder that cannot be read, does not count as missing.
func (v *View) FirstMissing(path string) string {
	missing := func(path string) bool {
		_, err := v.Lstat(path)
		return errors.Is(err, fs.ErrNotExist)
	}
	if path == "" || !missing(filepath.Clean(path)) {
		return ""
	}
	// This is a binary search, because in a View each Lstat of a missing path walks all its names.
	names := strings.Split(filepath.Clean(path), "/")
	last := sort.Search(len(names)-1, func(i int) bool { return i > 0 && missing(strings.Join(names[:i+1], "/")) })
	return strings.Join(names[:last+1], "/")
}

// pathError names only the path that the caller gave.
func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
