package guard

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// vitalFolder is a folder that must not be wiped.
type vitalFolder struct {
	rule        Rule
	description string
	parts       []string // its path; a * stands for an Android user's number or a memory card's name
}

// hit is a path whose removal would wipe a vital folder.
type hit struct {
	vitalFolder
	path     string
	above    bool // the path is an ancestor of the vital folder
	contents bool // the path is a glob for all that the vital folder holds
}

func (h hit) String() string {
	switch {
	case h.above:
		return quoteWord(h.path) + ", which holds " + h.description
	case h.contents:
		return quoteWord(h.path) + ", the contents of " + h.description
	}
	return quoteWord(h.path) + ", " + h.description
}

// quoteWord quotes a word for a reason, which must stay one short line.
func quoteWord(word string) string {
	word = strings.ReplaceAll(asTyped(word), unknown, "...")
	if len(word) > 200 {
		word = word[:200] + "..."
	}
	return strconv.Quote(word)
}

const sharedStorage = "/storage/emulated/0"

// storageLinks are the links in ~/storage that lead to a vital folder, and where termux-setup-storage points them.
var storageLinks = map[string]string{
	"shared": sharedStorage, "dcim": sharedStorage + "/DCIM", "pictures": sharedStorage + "/Pictures",
	"movies": sharedStorage + "/Movies", "documents": sharedStorage + "/Documents",
}

const photoFolder = "a folder of the owner's photos or documents"

func (j *judge) findVitalFolders() []vitalFolder {
	vital := []vitalFolder{{WipeRoot, "the root folder", nil}}
	add := func(rule Rule, description string, paths ...string) {
		for _, p := range paths {
			for _, form := range slices.Compact([]string{p, j.resolve(p, false), j.resolve(p, true)}) {
				vital = append(vital, vitalFolder{rule, description, components(form)})
			}
		}
	}
	const userFiles = "/data/user/*/com.termux/files" // Termux's folder by its other name, and in a work profile
	add(WipeHome, "the home folder", j.home, termuxHome, userFiles+"/home")
	for _, prefix := range []string{j.prefix, termuxPrefix, userFiles + "/usr"} {
		add(WipePrefix, "the Termux prefix", prefix)
		add(WipePrefix, "a folder that Termux cannot run without", prefix+"/bin", prefix+"/lib")
	}
	add(WipeStorage, "shared storage", sharedStorage, "/sdcard", "/mnt/sdcard", "/storage/self/primary",
		"/storage/emulated/*", "/data/media/*", "/storage/*", j.resolve(j.home+"/storage/shared", true))
	for _, storage := range vital {
		if storage.rule != WipeStorage {
			continue
		}
		for _, folder := range []string{"DCIM", "DCIM/Camera", "Pictures", "Movies", "Documents"} {
			vital = append(vital, vitalFolder{WipePhotos, photoFolder, slices.Concat(storage.parts, components(folder))})
		}
	}
	add(WipeRoot, "a system folder", "/bin", "/boot", "/dev", "/etc", "/lib", "/sbin", "/system", "/usr", "/usr/bin",
		"/usr/lib", "/var", "/vendor")
	return vital
}

// vitalHit returns the vital folder that deleting target, as named from cwd, would wipe. As for any program, a final
// symlink is followed only before a slash.
func (j *judge) vitalHit(cwd, target string) (hit, bool) {
	abs := absolute(cwd, target)
	if target == "" || isUnknown(abs) || !j.spend(4*costNode) {
		return hit{}, false
	}
	if j.vital == nil {
		j.vital = j.findVitalFolders()
	}
	follow := strings.HasSuffix(abs, "/")
	resolved := j.resolve(abs, follow)
	parts := components(resolved)
	if hit, ok := j.matchVital(parts); ok {
		hit.path = resolved
		return hit, true
	}
	if !isGlob(resolved) {
		return hit{}, false
	}
	// A glob can lead through a link in ~/storage, as in ~/storage/*/*.
	for _, name := range []string{"shared", "dcim", "pictures", "movies", "documents"} {
		link := vitalFolder{WipePhotos, photoFolder, components(j.resolve(j.home+"/storage/"+name, false))}
		if name == "shared" {
			link.rule, link.description = WipeStorage, "shared storage"
		}
		if n := len(link.parts); (len(parts) > n || len(parts) == n && follow) && link.covers(parts) {
			return hit{vitalFolder: link, path: resolved, contents: true}, true
		}
	}
	return hit{}, false
}

// matchVital prefers a vital folder that the path names to one that it merely holds.
func (j *judge) matchVital(parts []string) (found hit, ok bool) {
	for _, v := range j.vital {
		if !v.covers(parts) {
			continue
		}
		if len(parts) >= len(v.parts) {
			return hit{vitalFolder: v, contents: len(parts) > len(v.parts)}, true
		}
		if !ok {
			found, ok = hit{vitalFolder: v, above: true}, true
		}
	}
	return found, ok
}

// covers reports whether a path is the folder, is above it, or is a glob for all that is in it.
func (v vitalFolder) covers(parts []string) bool {
	for i, part := range parts {
		if i >= len(v.parts) {
			// The hidden files in a photo folder are only thumbnails and the like.
			if !matchesAll(part) || v.rule == WipePhotos && part[0] == '.' {
				return false
			}
			continue
		}
		name := v.parts[i]
		if v.rule == WipeStorage || v.rule == WipePhotos { // shared storage ignores case
			name, part = strings.ToLower(name), strings.ToLower(part)
		}
		if name == "*" && isVolume(part) || name == part {
			continue
		}
		if !isGlob(part) || name[0] == '.' && part[0] != '.' {
			return false
		}
		if ok, _ := path.Match(strings.ReplaceAll(asTyped(part), "[!", "[^"), name); !ok {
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
	part = strings.TrimPrefix(asTyped(part), ".")
	part = strings.TrimPrefix(strings.TrimPrefix(part, "[!.]"), "[^.]")
	return strings.Trim(part, "*?") == ""
}
