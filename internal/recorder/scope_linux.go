package recorder

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/history"
)

// location says whose files a folder holds.
type location int

const (
	elsewhere location = iota // not the owner's, or files that can be built again
	owned
	protected // the history, or a trash
)

// rebuildable are the endings of folders whose files a tool can make or fetch again.
var rebuildable = []string{
	"/.cache", "/node_modules", "/__pycache__", "/.npm", "/.pnpm-store", "/pnpm/store", "/.yarn/cache", "/.bun/install/cache",
	"/go/pkg/mod", "/go/pkg/sumdb", "/go/telemetry", "/.cargo/registry", "/.cargo/git", "/.gradle/caches", "/.m2/repository", "/.pub-cache",
}

// environment has the names in a virtual environment of Python's. A folder with any other is a project that was made into one.
var environment = []string{"pyvenv.cfg", "bin", "include", "lib", "lib64", "share", "etc", "man", ".gitignore", ".lock"}

const maxFolders = 2048

// folder is what is known of a folder that the command has touched.
type folder struct {
	path     string
	location location
	shared   bool        // it is like shared storage: see mayIgnoreCase
	dated    bool        // the change has its time
	tagged   bool        // a file in it says that it can be rebuilt, and the command may have removed that file since
	stat     unix.Stat_t // from before the command's first change in it; zero if it was only passed on the way to another
}

// scope knows which files are the owner's.
type scope struct {
	spec    Spec
	roots   map[string]location // by real path; nil until a call needs them
	folders map[string]*folder
}

func (s *scope) findRoots() {
	s.roots, s.folders = map[string]location{"/": elsewhere}, map[string]*folder{}
	add := func(l location, paths ...string) {
		for _, path := range paths {
			existing := history.Existing(filepath.Join("/", path))
			if real, err := filepath.EvalSymlinks(existing); err == nil && path != "" {
				s.roots[filepath.Join(real, strings.TrimPrefix(path, existing))] = l
			}
		}
	}
	add(elsewhere, append(s.spec.Ignored, "/proc", "/sys")...)
	add(owned, s.spec.Owned...)
	links, _ := os.ReadDir(s.spec.Links)
	for _, link := range links[:min(len(links), 64)] {
		if link.Type() == os.ModeSymlink {
			add(owned, s.spec.Links+"/"+link.Name())
		}
	}
	add(protected, s.spec.History.Dir)
}

// mayIgnoreCase reports whether a folder is on a file system like those of Android's shared storage and cards.
func mayIgnoreCase(dir int) bool {
	const sdcardfs = 0x5dca2df5
	var fs unix.Statfs_t
	_ = unix.Fstatfs(dir, &fs)
	return slices.Contains([]uint32{unix.FUSE_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC, unix.MSDOS_SUPER_MAGIC, sdcardfs}, uint32(fs.Type))
}

// locate finds the path of an entry's folder, and whose the entry is.
func (s *scope) locate(e *entry) error {
	if err := unix.Fstat(e.dir, &e.parent); err != nil {
		return err
	}
	path := e.dirPath
	if path == "" {
		path, _ = readlink(unix.AT_FDCWD, ownDescriptor(e.dir))
	}
	if len(path)+1+len(e.name) >= unix.PathMax || !filepath.IsAbs(path) {
		return errUnnamed
	}
	if s.roots == nil {
		s.findRoots()
	}
	if len(s.folders) > maxFolders {
		tagged := 0
		maps.DeleteFunc(s.folders, func(_ string, f *folder) bool {
			if f.tagged {
				tagged++
			}
			return !f.tagged || tagged > maxFolders/2
		})
	}
	e.folder = s.folder(path)
	if !sameFile(&e.folder.stat, &e.parent) {
		// The same path may name another folder for us than for a caller with mounts of its own.
		var ours unix.Stat_t
		switch {
		case e.folder.location == elsewhere && e.folder.stat.Mode == 0:
		case e.parent.Nlink == 0:
			return unix.ENOENT
		case unix.Stat(path, &ours) != nil || !sameFile(&ours, &e.parent):
			return errUnnamed
		case e.folder.stat.Mode != 0:
			delete(s.folders, path)
			e.folder = s.folder(path)
		}
		e.folder.stat, e.folder.shared = e.parent, e.folder.location == owned && mayIgnoreCase(e.dir)
	}
	e.location = e.folder.location
	if e.is(unix.S_IFDIR) {
		e.location = s.folder(e.path()).location
	}
	return nil
}

func (s *scope) folder(path string) *folder {
	if f := s.folders[path]; f != nil {
		return f
	}
	f := &folder{path: path}
	var root bool
	if f.location, root = s.roots[path]; !root {
		f.location = s.folder(filepath.Dir(path)).location
	}
	switch {
	case root || f.location != owned:
	case confine.IsTrash(filepath.Base(path)):
		f.location = protected
	case slices.ContainsFunc(rebuildable, func(ending string) bool { return strings.HasSuffix(path, ending) }):
		f.location = elsewhere
	case isCache(path) || isEnvironment(path):
		f.location, f.tagged = elsewhere, true
	}
	s.folders[path] = f
	return f
}

// adopt makes a folder count as the owner's, since a file of theirs has been moved there.
func (s *scope) adopt(path string) {
	if len(s.roots) < maxFolders {
		s.roots[path] = owned
		clear(s.folders)
	}
}

// holds reports whether a folder of that location lies at or below path.
func (s *scope) holds(path string, l location) bool {
	for root, location := range s.roots {
		if location == l && confine.Within(root, path) {
			return true
		}
	}
	return false
}

// forget drops what is known of a folder that has been moved, and of those in it.
func (s *scope) forget(path string) {
	maps.DeleteFunc(s.folders, func(known string, _ *folder) bool { return confine.Within(known, path) })
}

// isCache follows the Cache Directory Tagging Specification.
func isCache(path string) bool {
	const signature = "Signature: 8a477f597d28d172789f06886806bc55"
	fd, err := unix.Open(path+"/CACHEDIR.TAG", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var head [len(signature)]byte
	_, _ = unix.Pread(fd, head[:], 0)
	return string(head[:]) == signature
}

func isEnvironment(path string) bool {
	if _, err := os.Lstat(path + "/pyvenv.cfg"); err != nil {
		return false
	}
	dir, err := os.Open(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(len(environment) + 1)
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(environment, name) })
}
