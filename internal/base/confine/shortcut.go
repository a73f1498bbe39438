package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// shortcut does the walk to a path that has no link on it in a few system calls, however deep the path is. The kernel
// opens the folder, and then says under /proc what it has opened. Where that is not the path as given, or there is no
// /proc, the shortcut fails and leaves the path to the walk.
func (w *walker) shortcut(path string, followLast bool) bool {
	parent := filepath.Dir(path)
	if w.view == nil || path == parent || path != filepath.Clean(path) || !w.view.reachesWithoutLinks(parent) {
		return false
	}
	fd, err := unix.Open(parent, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	opened := "/proc/self/fd/" + strconv.Itoa(fd)
	var found level
	actual := make([]byte, len(parent)+1)
	n, err := unix.Readlink(opened, actual)
	same := err == nil && string(actual[:n]) == parent
	if same {
		found.info, found.err = os.Lstat(opened + "/" + filepath.Base(path))
	}
	isLink := found.info != nil && found.info.Mode()&fs.ModeSymlink != 0
	if !same || isLink && followLast || w.view.hides(identity{path, found.info}) {
		_ = unix.Close(fd)
		return false
	}
	w.path, w.levels = path, []level{{file: os.NewFile(uintptr(fd), parent)}, found}
	return true
}

// reachesWithoutLinks reports whether dir, provided that no link is on its path, is in a granted folder and in nothing private.
func (v *View) reachesWithoutLinks(dir string) bool {
	i := slices.IndexFunc(v.folders, func(folder string) bool { return Within(dir, folder) })
	if i < 0 || v.inPrivate(v.folders[i]) || strings.Contains(strings.ToLower(dir), "/"+TrashName) {
		return false
	}
	// Nothing private lies below the first folder that is not on the way to something private.
	step := identify(v.folders[i])
	for name := range strings.FieldsFuncSeq(dir[len(step.path):], func(r rune) bool { return r == '/' }) {
		if v.hides(step) || !slices.ContainsFunc(v.ancestors, step.is) {
			break
		}
		step = identify(filepath.Join(step.path, name))
	}
	return !v.hides(step)
}
