// Package trash finds, for a file, a folder that it can be renamed into: the trash of its file system.
//
// That is the home trash in the state folder where a rename reaches it, and else a hidden folder as near to the top of the
// file system as this user may write. A trash has one entry for each change, a folder named after the change's id.
// Package undo keeps the records, and knows when an entry's time is over.
package trash

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/internal/base/confine"
)

// HomeName is the name of the home trash. Searches know a trash by how its name begins.
const HomeName = confine.TrashName + "-home"

// noMedia keeps Android's galleries from showing deleted photos.
const noMedia = ".nomedia"

// For returns the trash for the entries of the folder dir, which it makes if need be, or "" if there can be none.
func For(dir, home string) string {
	if os.MkdirAll(home, 0o700) == nil && disk.SameMount(disk.At(dir), disk.At(home)) {
		return home
	}
	for _, top := range slices.Backward(ancestors(dir)) {
		// The second name is for a file system on which another user has taken the first.
		for _, name := range []string{confine.TrashName, fmt.Sprint(confine.TrashName, "-", os.Geteuid())} {
			trash := filepath.Join(top, name)
			if create(trash) == nil {
				return trash
			}
		}
	}
	return ""
}

// ancestors lists dir and the folders above it that could hold its trash.
func ancestors(dir string) []string {
	found := []string{dir}
	for dir != "/" {
		parent := filepath.Dir(dir)
		// Other apps cannot read Android/data/APP, so what is deleted there must stay there.
		lower := strings.ToLower(parent)
		private := strings.HasSuffix(lower, "/android/data") || strings.HasSuffix(lower, "/android/obb")
		if private || !disk.SameMount(disk.At(dir), disk.At(parent)) {
			break
		}
		dir = parent
		found = append(found, dir)
	}
	return found
}

// create makes a trash outside the state folder, or checks that the one that is there is ours alone.
func create(trash string) error {
	err := os.Mkdir(trash, 0o700)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := disk.At(trash).Open(os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	private := int(disk.Stat(info).Uid) == os.Geteuid() && info.Mode().Perm() == 0o700
	if !info.IsDir() || !private && disk.HasOwners(dir) {
		return fs.ErrPermission
	}
	marker, err := disk.At(trash).Join(noMedia).Open(os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return marker.Close()
}

// MakeEntry makes a change's folder in a trash.
func MakeEntry(entry string) error {
	err := os.Mkdir(entry, 0o700)
	trash := filepath.Dir(entry)
	// Tidy may have removed the trash since For found it.
	for try := 0; try < 3 && errors.Is(err, fs.ErrNotExist) && isOutside(trash); try++ {
		err = create(trash)
		if err == nil {
			err = os.Mkdir(entry, 0o700)
		}
	}
	return err
}

// ItemName names the nth thing in an entry, so that a person who looks into the trash can tell what it was.
func ItemName(n int, name string) string {
	const longest = 240
	if len(name) > longest {
		return strconv.Itoa(n)
	}
	return strconv.Itoa(n) + "-" + name
}

// RemoveEntry removes a change's folder for good.
func RemoveEntry(entry string) error {
	err := disk.At(entry).Remove()
	Tidy(filepath.Dir(entry))
	return err
}

// Tidy removes a trash outside the state folder if it has no entries, so that nothing of ours stays among the owner's files.
func Tidy(trash string) {
	if !isOutside(trash) {
		return
	}
	dir, err := os.Open(trash)
	if err != nil {
		return
	}
	names, _ := dir.Readdirnames(2)
	_ = dir.Close()
	if len(names) > 1 || len(names) == 1 && names[0] != noMedia {
		return
	}
	_ = os.Remove(filepath.Join(trash, noMedia))
	if errors.Is(os.Remove(trash), fs.ErrExist) { // An entry has just come.
		_ = create(trash)
	}
}

func isOutside(trash string) bool {
	return confine.IsTrash(filepath.Base(trash)) && filepath.Base(trash) != HomeName
}

// Holds reports whether path is a trash, or lies in one.
func Holds(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if confine.IsTrash(name) {
			return true
		}
	}
	return false
}
