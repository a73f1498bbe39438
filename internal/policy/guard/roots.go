package guard

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// root is a folder that must not be wiped.
type root struct {
	rule  Rule
	what  string
	parts []string // its path; a * stands for a user's number or a card's name
}

// hit is a path that amounts to a root.
type hit struct {
	root
	path     string
	above    bool // a folder that holds the root
	contents bool // all that the root holds
}

func (h hit) String() string {
	switch {
	case h.above:
		return show(h.path) + ", which holds " + h.what
	case h.contents:
		return show(h.path) + ", the contents of " + h.what
	}
	return show(h.path) + ", " + h.what
}

// show quotes a word for a reason, which must stay one short line.
func show(word string) string {
	word = strings.ReplaceAll(plain(word), unknown, "...")
	if len(word) > 200 {
		word = word[:200] + "..."
	}
	return strconv.Quote(word)
}

const sharedStorage = "/storage/emulated/0"

func (j *judge) storageLink() string { return j.home + "/storage/shared" }

func (j *judge) findRoots() []root {
	roots := []root{{WipeRoot, "the root folder", nil}}
	add := func(rule Rule, what string, paths ...string) {
		for _, p := range paths {
			for _, form := range slices.Compact([]string{p, j.resolve(p, false), j.resolve(p, true)}) {
				roots = append(roots, root{rule, what, components(form)})
			}
		}
	}
	add(WipeHome, "the home folder", j.home, termuxHome)
	add(WipePrefix, "the Termux prefix", j.prefix, termuxPrefix)
	add(WipePrefix, "a folder that Termux cannot run without", j.prefix+"/bin", j.prefix+"/lib")
	add(WipeStorage, "shared storage", sharedStorage, "/sdcard", "/mnt/sdcard", "/storage/self/primary",
		"/storage/emulated/*", "/data/media/*", "/storage/*", j.resolve(j.storageLink(), true))
	add(WipeRoot, "a system folder", "/bin", "/boot", "/dev", "/etc", "/lib", "/sbin", "/system", "/usr", "/usr/bin",
		"/usr/lib", "/var", "/vendor")
	return roots
}

// protected reports whether deleting target, as named from cwd, would wipe a root. As for any program, a final
// symlink is followed only before a slash.
func (j *judge) protected(cwd, target string) (hit, bool) {
	abs := absolute(cwd, target)
	if target == "" || isUnknown(abs) || !j.spend(4*costNode) {
		return hit{}, false
	}
	if j.roots == nil {
		j.roots = j.findRoots()
	}
	follow := strings.HasSuffix(abs, "/")
	resolved := j.resolve(abs, follow)
	parts := components(resolved)
	if hit, ok := j.match(parts); ok {
		hit.path = resolved
		return hit, true
	}
	// A glob can lead through the link to shared storage, as in ~/storage/*/*.
	link := root{WipeStorage, "shared storage", components(j.resolve(j.storageLink(), false))}
	if n := len(link.parts); isGlob(resolved) && (len(parts) > n || len(parts) == n && follow) && link.covers(parts) {
		return hit{root: link, path: resolved, contents: true}, true
	}
	return hit{}, false
}

// match prefers a root that the path names to one that it merely holds.
func (j *judge) match(parts []string) (found hit, ok bool) {
	for _, r := range j.roots {
		if !r.covers(parts) {
			continue
		}
		if len(parts) >= len(r.parts) {
			return hit{root: r, contents: len(parts) > len(r.parts)}, true
		}
		if !ok {
			found, ok = hit{root: r, above: true}, true
		}
	}
	return found, ok
}

// covers reports whether a path is the root, is above it, or is a glob for all that is in it.
func (r root) covers(parts []string) bool {
	for i, part := range parts {
		if i >= len(r.parts) {
			if !matchesAll(part) {
				return false
			}
			continue
		}
		name := r.parts[i]
		if r.rule == WipeStorage { // which ignores case
			name, part = strings.ToLower(name), strings.ToLower(part)
		}
		if name == "*" && isVolume(part) || name == part {
			continue
		}
		if !isGlob(part) || name[0] == '.' && part[0] != '.' {
			return false
		}
		if ok, _ := path.Match(strings.ReplaceAll(plain(part), "[!", "[^"), name); !ok {
			return false
		}
	}
	return true
}

// isVolume recognises a user's number, such as 10, and a card's name, such as 1a2b-3c4d.
func isVolume(name string) bool {
	return strings.Trim(name, "0123456789") == "" ||
		len(name) == 9 && name[4] == '-' && strings.Trim(name, "0123456789abcdef-") == ""
}

// matchesAll recognises the globs for every entry of a folder, or every hidden one.
func matchesAll(part string) bool {
	if !strings.Contains(part, globStar) {
		return false
	}
	part = strings.TrimPrefix(plain(part), ".")
	part = strings.TrimPrefix(strings.TrimPrefix(part, "[!.]"), "[^.]")
	return strings.Trim(part, "*?") == ""
}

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
		if links++; path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(components(target), rest...)
	}
	if len(rest) > 0 {
		return unknown
	}
	return resolved
}

// readlink returns a symlink's target, and "" for any other path.
func (j *judge) readlink(abs string) string {
	target, known := j.links[abs]
	if known {
		return target
	}
	j.spend(costLookup)
	target, err := os.Readlink(abs)
	if errors.Is(err, fs.ErrNotExist) && abs == j.storageLink() {
		target = sharedStorage // as termux-setup-storage will make it
	}
	if j.links == nil {
		j.links = map[string]string{}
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
