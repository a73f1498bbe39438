package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/base/confine"
)

// Each file system has a trash, so that a rename can take things there: the home trash in the store, or else a hidden
// folder as near to the top as this user may write. A trash has a folder for each change, which holds its slots.
const (
	homeTrash = confine.TrashName + "-home" // Searches know a trash by how its name begins.
	noMedia   = ".nomedia"                  // It keeps Android's galleries from showing deleted photos.
)

// ErrNoTrash is the error of Slot where no trash can be made.
var ErrNoTrash = errors.New("its file system can have no trash")

// HomeTrash is the trash for the files on the store's own file system.
func (s *Store) HomeTrash() string { return s.Dir + "/" + homeTrash }

// InTrash reports whether path is a trash, or lies in one.
func InTrash(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if confine.IsTrash(name) {
			return true
		}
	}
	return false
}

// Slot returns a free name to which path can be renamed. The path's folder need not exist yet.
func (j *Journal) Slot(path string) (string, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	dir := filepath.Dir(path)
	trash, known := j.trashes[dir]
	if !known {
		if len(j.trashes) > maxUnsynced {
			clear(j.trashes)
		}
		trash = trashFor(Existing(dir), j.store.HomeTrash())
		j.trashes[dir] = trash
	}
	if trash == "" {
		return "", ErrNoTrash
	}
	return j.slot(trash, path)
}

// CopySlot returns a free name in the store, to which path can be copied.
func (j *Journal) CopySlot(path string) (string, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.slot(j.store.HomeTrash(), path)
}

// slot keeps the path's name, so that a person who looks into the trash can tell what it was. Its ending keeps
// a command such as `find ~ -name '*.jpg' -delete` from taking it for one of the owner's files.
func (j *Journal) slot(trash, path string) (string, error) {
	const longest = 230
	slotDir := trash + "/" + j.ID
	if !j.slotDirs[slotDir] {
		if err := atomicfile.Do(func() error { return makeSlotDir(slotDir) }); err != nil {
			return "", err
		}
		if j.slotDirs[slotDir] = true; outsideStore(trash) {
			j.unsynced[trash], j.unsynced[filepath.Dir(trash)] = true, true
		}
	}
	j.slots++
	slot, name := slotDir+"/"+strconv.Itoa(j.slots-1), filepath.Base(path)
	if len(name) > longest || outsideStore(trash) && strings.ContainsAny(name, `"*:<>?\|`) { // Shared storage refuses those.
		return slot, nil
	}
	return slot + "-" + name + keptFile, nil
}

// Existing returns dir, or else the nearest folder above it that exists.
func Existing(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			break
		}
	}
	return dir
}

// trashFor returns the trash for the entries of the folder dir, which it makes if need be, or "" if there can be none.
func trashFor(dir, home string) string {
	if os.MkdirAll(home, 0o700) == nil && atomicfile.SameMount(dir, home) {
		return home
	}
	for _, top := range slices.Backward(ancestors(dir)) {
		// The second name is for a file system on which another user has taken the first.
		for _, name := range []string{confine.TrashName, fmt.Sprint(confine.TrashName, "-", os.Geteuid())} {
			if trash := filepath.Join(top, name); makeTrash(trash) == nil {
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
		if strings.HasSuffix(lower, "/android/data") || strings.HasSuffix(lower, "/android/obb") || !atomicfile.SameMount(dir, parent) {
			break
		}
		dir = parent
		found = append(found, dir)
	}
	return found
}

// makeTrash makes a trash outside the store, or checks that the one that is there is ours alone.
func makeTrash(trash string) error {
	if err := os.Mkdir(trash, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(trash)
	if err != nil {
		return err
	}
	private := int(tree.Stat(info).Uid) == os.Geteuid() && info.Mode().Perm() == 0o700
	if !info.IsDir() || !private && atomicfile.HasOwners(trash) {
		return fs.ErrPermission
	}
	if exists(trash + "/" + noMedia) {
		return nil
	}
	return os.WriteFile(trash+"/"+noMedia, nil, 0o600)
}

func makeSlotDir(slotDir string) error {
	trash := filepath.Dir(slotDir)
	if !outsideStore(trash) {
		return os.MkdirAll(slotDir, 0o700)
	}
	err := os.Mkdir(slotDir, 0o700)
	for try := 0; try < 3 && errors.Is(err, fs.ErrNotExist); try++ { // Another change has just removed the empty trash.
		if err = makeTrash(trash); err == nil {
			err = os.Mkdir(slotDir, 0o700)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// removeIfEmpty removes a trash outside the store if it is empty, so that nothing of ours stays among the owner's files.
func removeIfEmpty(trash string) {
	if !outsideStore(trash) {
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
	_ = os.Remove(trash + "/" + noMedia)
	if errors.Is(os.Remove(trash), fs.ErrExist) { // Another change has just put something there.
		_ = makeTrash(trash)
	}
}

func outsideStore(trash string) bool {
	return confine.IsTrash(filepath.Base(trash)) && filepath.Base(trash) != homeTrash
}

// slotDirs lists the folders that may hold the slots of a change, be its journal damaged or not.
func (s *Store) slotDirs(number int64, r Record) []string {
	slotDirs := []string{s.HomeTrash() + "/" + r.ID}
	if r.ID == "" {
		slotDirs, _ = filepath.Glob(fmt.Sprint(s.HomeTrash(), "/", number, "-????"))
	}
	for _, step := range r.Steps {
		for _, slot := range []Path{step.Kept, step.Aside} {
			slotDir := filepath.Dir(string(slot))
			if confine.IsTrash(filepath.Base(filepath.Dir(slotDir))) && IsID(filepath.Base(slotDir)) && !slices.Contains(slotDirs, slotDir) {
				slotDirs = append(slotDirs, slotDir)
			}
		}
	}
	return append(slotDirs, s.file(number, keptFile))
}

func removeSlotDirs(slotDirs []string) error {
	var failures []error
	for _, slotDir := range slotDirs {
		// The journal must stay while a card is out or the storage permission is withdrawn, or nothing would ever remove this.
		trash := filepath.Dir(slotDir)
		_, err := os.Stat(filepath.Dir(trash))
		if err == nil {
			err = tree.Remove(slotDir)
			removeIfEmpty(trash)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
