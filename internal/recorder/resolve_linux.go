package recorder

import (
	"cmp"
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const maxLinks = 40 // as in the kernel

// entry is a name in an open folder, and what is there now. Acting on it follows no link, and is safe from the folder being renamed.
type entry struct {
	dir     int
	dirPath string // if it is known already
	name    string
	stat    unix.Stat_t // zero if nothing has the name
	slash   bool        // the path ended in a slash
	wasOpen bool        // it was reached through a descriptor that the caller holds

	// Set by scope.locate:
	folder   *folder
	parent   unix.Stat_t
	location location

	spelling string // of the name in its folder, where case is ignored
}

func (e *entry) close()           { _ = unix.Close(e.dir) }
func (e *entry) enter(next int)   { e.close(); e.dir = next }
func (e *entry) exists() bool     { return e.stat.Mode != 0 }
func (e *entry) is(t uint32) bool { return e.stat.Mode&unix.S_IFMT == t }
func (e *entry) holdsData() bool  { return e.is(unix.S_IFREG) || e.is(unix.S_IFLNK) }

func (e *entry) path() string {
	return strings.TrimSuffix(e.folder.path, "/") + "/" + cmp.Or(e.spelling, e.name)
}

func sameFile(a, b *unix.Stat_t) bool      { return a.Dev == b.Dev && a.Ino == b.Ino }
func modified(stat *unix.Stat_t) time.Time { return time.Unix(stat.Mtim.Unix()) }
func ownDescriptor(fd int) string          { return "/proc/self/fd/" + strconv.Itoa(fd) }

const pathOnly = unix.O_PATH | unix.O_CLOEXEC

// openProc opens one of the caller's links in /proc.
func (c call) openProc(name string, flags int) (int, error) {
	fd, err := unix.Open(c.proc(name), pathOnly|flags, 0)
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) {
		err = errUnreadable
	}
	return fd, err
}

// resolve finds the entry that two of the call's arguments name. With follow, a link at the end is followed too.
func (c call) resolve(atArg, pathArg int, follow bool) (*entry, error) {
	at := c.descriptor(atArg)
	if pathArg == 0 {
		return entryOf(c.openProc("fd/"+strconv.Itoa(at), 0))
	}
	path, err := c.text(c.args[pathArg-1])
	if err != nil {
		return nil, err
	}
	start := "fd/" + strconv.Itoa(at)
	switch {
	case strings.HasPrefix(path, "/"):
		start = "root"
	case at == unix.AT_FDCWD:
		start = "cwd"
	}
	e := &entry{}
	if e.dir, err = c.openProc(start, unix.O_DIRECTORY); err != nil {
		return nil, err
	}
	if e.resolveNewName(path) {
		return e, nil
	}
	if err := c.walk(e, path, follow); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

// resolveNewName is a quicker walk for the commonest call, that which makes a new name deep down. It lets the kernel find the folder, and
// trusts that only if the folder's own path shows that no link was on the way. No file is ever kept or removed on its word.
func (e *entry) resolveNewName(path string) bool {
	parent, name := filepath.Split(path)
	if strings.Count(parent, "/") < 3 || name == "" {
		return false
	}
	dir, err := unix.Openat(e.dir, "./"+parent, pathOnly|unix.O_DIRECTORY, 0)
	if err != nil {
		return false
	}
	found := entry{dir: dir, name: name}
	found.dirPath, _ = readlink(unix.AT_FDCWD, ownDescriptor(dir))
	direct := found.dirPath+"/" == parent || strings.HasSuffix(found.dirPath+"/", "/"+parent)
	if !direct || found.look() != nil || found.exists() {
		found.close()
		return false
	}
	e.close()
	*e = found
	return true
}

// walk moves e along path one name at a time. The kernel cannot do it for us: it would take an absolute link from our root,
// not the caller's, and /proc/self, where /dev/stdout and /dev/fd lead, for ourselves.
func (c call) walk(e *entry, path string, follow bool) error {
	for links := 0; links <= maxLinks; {
		name, rest, slash := strings.Cut(strings.TrimLeft(path, "/"), "/")
		last := strings.Trim(rest, "/") == ""
		if last {
			if name == "" || name == "." || name == ".." {
				return unix.EISDIR // no call that we trap changes anything by such a name
			}
			e.name, e.slash = name, slash
			if err := e.look(); err != nil || !follow || slash || !e.is(unix.S_IFLNK) {
				return err
			}
		} else {
			if name == ".." && c.isRoot(e.dir) {
				name = "."
			}
			next, err := unix.Openat(e.dir, name, pathOnly|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
			if err == nil {
				e.enter(next)
				path = rest
				continue
			}
			if !errors.Is(err, unix.ENOTDIR) {
				return err
			}
		}

		links++
		target, next, err := c.followLink(e.dir, name)
		switch {
		case err != nil:
			return err
		case last && target == "":
			found, err := entryOf(next, nil)
			if err == nil {
				e.close()
				*e = *found
			}
			return err
		case next >= 0:
			e.enter(next)
		}
		if path = target; !last {
			path += "/" + rest
		}
	}
	return unix.ELOOP
}

// followLink reads a link as the caller would. The walk goes on with target, from the descriptor next unless that is -1.
func (c call) followLink(dir int, name string) (target string, next int, err error) {
	const noSymlinkFollowing = 0x2000 // ST_NOSYMFOLLOW
	var fs unix.Statfs_t
	if target, err = readlink(dir, name); err == nil {
		err = unix.Fstatfs(dir, &fs)
	}
	inProc := fs.Type == unix.PROC_SUPER_MAGIC
	next = -1
	switch {
	case errors.Is(err, unix.EINVAL): // It is no link either.
		err = unix.ENOTDIR
	case err != nil:
	case fs.Flags&noSymlinkFollowing != 0:
		err = unix.ELOOP
	case inProc && (name == "self" || name == "thread-self"):
		target = ""
		next, err = c.openProc("", unix.O_DIRECTORY)
	case inProc: // it leads to an open file, whatever its text says
		target = ""
		next, err = unix.Openat(dir, name, pathOnly, 0)
	case strings.HasPrefix(target, "/"):
		next, err = c.openProc("root", unix.O_DIRECTORY)
	}
	return target, next, err
}

func (c call) isRoot(dir int) bool {
	var here, root unix.Stat_t
	return unix.Fstat(dir, &here) == nil && unix.Stat(c.proc("root"), &root) == nil && sameFile(&here, &root)
}

// look fills in what has the entry's name.
func (e *entry) look() error {
	err := unix.Fstatat(e.dir, e.name, &e.stat, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) {
		e.stat, err = unix.Stat_t{}, nil
	}
	return err
}

// entryOf finds the name of the regular file that fd is open on, and closes fd.
func entryOf(fd int, err error) (*entry, error) {
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var open unix.Stat_t
	if unix.Fstat(fd, &open) != nil || open.Mode&unix.S_IFMT != unix.S_IFREG || open.Nlink == 0 {
		return nil, unix.ENOENT
	}
	path, err := readlink(unix.AT_FDCWD, ownDescriptor(fd))
	if err != nil {
		return nil, errUnnamed
	}
	e := &entry{name: filepath.Base(path), wasOpen: true}
	if e.dir, err = unix.Open(filepath.Dir(path), pathOnly|unix.O_DIRECTORY, 0); err != nil {
		return nil, err
	}
	if e.look() != nil || !sameFile(&e.stat, &open) {
		e.close()
		return nil, unix.ENOENT
	}
	return e, nil
}

func readlink(dir int, name string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, buffer[:])
	if err != nil {
		return "", err
	}
	return string(buffer[:n]), nil
}
