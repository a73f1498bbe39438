package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const maxLinks = 40

// A walker follows one path. It reads links itself: os.Root refuses an absolute one, and would follow a
// relative one into a private folder.
type walker struct {
	view   *View
	onStep func(path string) // if set, is told of each step

	path   string  // where it stands, without links
	levels []level // from the granted folder down to path; empty while it is outside
}

// A level is one name on the way down from a granted folder.
type level struct {
	info fs.FileInfo
	err  error    // why there is no info
	dir  *os.Root // opened when the walk goes below it
	file *os.File // the same folder, for its descriptor
}

func (l *level) close() {
	if l.dir != nil {
		_ = l.dir.Close()
	}
	if l.file != nil {
		_ = l.file.Close()
	}
}

func (w *walker) inside() bool { return len(w.levels) > 0 }

func (w *walker) last() *level { return &w.levels[len(w.levels)-1] }

// walk goes to path. Names that do not exist are no error here: their level records that.
func (w *walker) walk(path string, followLast bool) error {
	if !filepath.IsAbs(path) || strings.ContainsRune(path, 0) {
		return fs.ErrInvalid
	}
	if w.shortcut(path, followLast) {
		return nil
	}
	w.path = "/"
	rest := strings.Split(path, "/")
	given := len(rest) // how many names at the end of rest are the caller's, and not a link's
	for links := 0; len(rest) > 0; {
		name, fromCaller := rest[0], len(rest) <= given
		rest = rest[1:]
		given = min(given, len(rest))
		if name == "" || name == "." {
			continue
		}
		if name == ".." {
			// Where "outside/name/.." ends would tell the client whether that name is a link.
			if w.view != nil && fromCaller && !w.inside() && !w.view.leadsToFolder(w.path) {
				return ErrOutside
			}
			w.up()
			continue
		}
		target, err := w.down(name, followLast || len(rest) > 0)
		if err != nil {
			return err
		}
		if target == "" {
			continue
		}
		links++
		if links > maxLinks {
			return w.unlessOutside(syscall.ELOOP)
		}
		if filepath.IsAbs(target) {
			w.close()
			w.path = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return w.unlessOutside(nil)
}

func (w *walker) unlessOutside(err error) error {
	if w.view != nil && !w.inside() {
		return ErrOutside
	}
	return err
}

// down steps to name. If that is a link to be followed, it stays where it is and returns the target.
func (w *walker) down(name string, follow bool) (target string, err error) {
	next := strings.TrimSuffix(w.path, "/") + "/" + name
	if w.onStep != nil {
		w.onStep(next)
	}
	if !w.inside() {
		return w.downOutside(next, follow)
	}
	var found level
	dir, err := w.open(len(w.levels) - 1)
	if err == nil {
		found.info, err = dir.Lstat(name)
	}
	found.err = err
	if w.view.hides(identity{next, found.info}) {
		return "", ErrOutside
	}
	if err == nil && follow && found.info.Mode()&fs.ModeSymlink != 0 {
		return dir.Readlink(name)
	}
	w.path, w.levels = next, append(w.levels, found)
	return "", nil
}

// downOutside is a step outside the folders, where only links are read: ~/storage/shared leads to the real folder.
func (w *walker) downOutside(next string, follow bool) (target string, err error) {
	target, err = os.Readlink(next)
	if err == nil && follow {
		return target, nil
	}
	w.path = next
	folder, granted := w.view.folderAt(next)
	if !granted {
		return "", nil
	}
	top := level{}
	top.info, top.err = os.Lstat(folder)
	if w.view.hides(identity{folder, top.info}) || w.view.inPrivate(folder) {
		return "", ErrOutside
	}
	w.path, w.levels = folder, []level{top}
	return "", nil
}

// open returns the folder at level i, which is the last level or has been opened before.
func (w *walker) open(i int) (*os.Root, error) {
	l := &w.levels[i]
	switch {
	case l.dir != nil || l.err != nil:
		return l.dir, l.err
	case !l.info.IsDir():
		return nil, syscall.ENOTDIR
	}
	var dir *os.Root
	var err error
	// The final "/." keeps a FIFO that was swapped in from blocking the open.
	if i == 0 {
		dir, err = os.OpenRoot(w.path + "/.")
	} else {
		dir, err = w.levels[i-1].dir.OpenRoot(filepath.Base(w.path) + "/.")
	}
	if err != nil {
		l.err = err
		return nil, err
	}
	// If a link replaced it since it was looked at, something else has been opened.
	opened, err := dir.Stat(".")
	if err != nil || !os.SameFile(opened, l.info) {
		_ = dir.Close()
		l.err = ErrOutside
		return nil, l.err
	}
	l.dir = dir
	return dir, nil
}

func (w *walker) up() {
	w.path = filepath.Dir(w.path)
	if !w.inside() {
		return
	}
	w.last().close()
	w.levels = w.levels[:len(w.levels)-1]
}

func (w *walker) close() {
	for _, l := range w.levels {
		l.close()
	}
	w.levels = nil
}
