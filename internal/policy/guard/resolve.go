package guard

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
)

func components(abs string) []string {
	return strings.FieldsFunc(abs, func(r rune) bool { return r == '/' })
}

// absolute joins without cleaning, because ".." after a symlink is not the link's parent.
func absolute(cwd, name string) string {
	if !path.IsAbs(name) {
		name = cwd + "/" + name
	}
	if len(name) > maxPath {
		return unknown
	}
	return name
}

// resolve follows the symlinks in an absolute path as the kernel would, the last one only if follow is set.
// What does not exist is taken as written.
func (j *judge) resolve(abs string, follow bool) string {
	if isUnknown(abs) {
		return unknown
	}
	const maxLinks = 40
	resolved, rest := "/", components(abs)
	for links := 0; len(rest) > 0 && j.spend(costNode+len(resolved)); {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		target := ""
		if links < maxLinks && (len(rest) > 0 || follow) {
			target = j.readlink(next)
		}
		if target == "" {
			resolved = next
			continue
		}
		links++
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(components(target), rest...)
	}
	if len(rest) > 0 {
		return unknown
	}
	return resolved
}

// readlink returns a symlink's target, and "" for any other path. A missing link in ~/storage counts as made,
// since the command may run termux-setup-storage first.
func (j *judge) readlink(abs string) string {
	target, known := j.links[abs]
	if known {
		return target
	}
	j.spend(costLookup)
	target, err := os.Readlink(abs)
	if name, ok := strings.CutPrefix(abs, j.home+"/storage/"); ok && errors.Is(err, fs.ErrNotExist) {
		target = storageLinks[name]
	}
	if len(j.links) < maxFields {
		j.links[abs] = target
	}
	return target
}

func (j *judge) missing(abs string) bool {
	j.spend(costLookup)
	_, err := os.Stat(abs)
	return errors.Is(err, fs.ErrNotExist)
}
