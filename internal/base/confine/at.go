package confine

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Use is what is about to be done with a path.
type Use int

const (
	Read    Use = iota
	Write       // change a file or its times, or make a folder
	Replace     // remove or rename the entry, or put another in its place
)

// Check reports whether the View allows this use of the entry at path, which need not exist. It lets a change of
// many steps be refused before its first. It is no protection: every other method checks again as it acts.
func (v *View) Check(path string, use Use) error {
	if v == nil {
		return nil
	}
	w := walker{view: v}
	defer w.close()
	return pathError("check", path, w.reach(path, use, false))
}

func (w *walker) reach(path string, use Use, follow bool) error {
	if use != Read && w.view.readOnly {
		return ErrReadOnly
	}
	if err := w.walk(path, follow); err != nil {
		return err
	}
	// A granted folder is an entry of the folder above it, which is outside. Replacing an ancestor of a
	// private path would let a client put its own settings there.
	if use == Replace && (len(w.levels) == 1 || slices.ContainsFunc(w.view.ancestors, identity{w.path, w.last().info}.is)) {
		return ErrOutside
	}
	return nil
}

// At calls do with the descriptor of path's folder and path's last name, for one of the system's *at calls.
// That call must not follow a link at name. A nil View passes AT_FDCWD and the whole path.
func (v *View) At(path string, use Use, do func(dir int, name string) error) error {
	return v.at(path, use, false, do)
}

func (v *View) at(path string, use Use, follow bool, do func(dir int, name string) error) error {
	if v == nil {
		return uninterrupted(do, unix.AT_FDCWD, path)
	}
	w := walker{view: v}
	defer w.close()
	if err := w.reach(path, use, follow); err != nil {
		return err
	}
	if w.endsInFile(path) {
		return syscall.ENOTDIR
	}
	parent, name := len(w.levels)-2, filepath.Base(w.path)
	if parent < 0 {
		parent, name = 0, "."
	}
	folder := &w.levels[parent]
	if folder.file == nil {
		root, err := w.open(parent)
		if err == nil {
			folder.file, err = root.Open(".")
		}
		if err != nil {
			return pathError("open", path, err)
		}
	}
	return uninterrupted(do, int(folder.file.Fd()), name)
}

// endsInFile reports whether a path that asks for a folder, with a final slash, has led to something else.
func (w *walker) endsInFile(path string) bool {
	info := w.last().info
	return strings.HasSuffix(path, "/") && info != nil && !info.IsDir()
}

// uninterrupted repeats a call that a signal has cut short, as happens on FUSE.
func uninterrupted(do func(dir int, name string) error, dir int, name string) error {
	for {
		if err := do(dir, name); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// Move calls rename, which has the form of unix.Renameat, on two paths that each have their own View.
// That is how a client's file gets into the trash, which only the nil View reaches, and back.
func Move(fromView *View, from string, toView *View, to string, rename func(int, string, int, string) error) error {
	return fromView.At(from, Replace, func(fromDir int, fromName string) error {
		return toView.At(to, Replace, func(toDir int, toName string) error {
			return rename(fromDir, fromName, toDir, toName)
		})
	})
}
