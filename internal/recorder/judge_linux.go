package recorder

import (
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/history"
)

// judge keeps what a call would lose, and says how to answer it. It also returns the path that the call named.
func (r *Recording) judge(c call) (verdict, string) {
	flags, ok := c.openFlags()
	if !ok {
		return proceed, ""
	}
	const exclusive = unix.O_CREAT | unix.O_EXCL
	follow := c.action == truncates || c.isOpen() && flags&unix.O_NOFOLLOW == 0 && flags&exclusive != exclusive
	e := r.find(c, c.at, c.path, follow)
	if e == nil {
		return proceed, ""
	}
	defer e.close()
	if r.repeats(c, e) {
		return succeeded, e.path()
	}
	v := proceed
	switch {
	case c.action == removes:
		v = r.remove(c, e)
	case c.action == renames:
		if to := r.find(c, c.toAt, c.to, false); to != nil {
			defer to.close()
			v = r.rename(c, e, to)
		}
	case !e.exists() && (c.action == creates || flags&unix.O_CREAT != 0):
		r.create(e, c.name == "mkdir" || c.name == "mkdirat")
	case c.isOpen() && e.is(unix.S_IFCHR) && e.path() == "/dev/fuse":
		r.unrecorded = mounting
	case c.action == creates, flags&exclusive == exclusive, !e.is(unix.S_IFREG), e.slash: // It fails, or loses nothing.
	case c.action == allocates && c.args[1]&^unix.FALLOC_FL_KEEP_SIZE == 0:
		r.makeRoom(e, c.allocation())
	case !c.isOpen() || flags&(writingFlags&^unix.O_CREAT) != 0:
		v = r.overwrite(c, e, flags)
	}
	if v == succeeded {
		e.spelling = ""
		return v, e.path()
	}
	return v, ""
}

func (c call) isOpen() bool { return c.action == opens || c.action == opensHow }

// openFlags returns the flags of an open, and 0 for any other call. It reports false for an open that changes no name's file.
func (c call) openFlags() (uint64, bool) {
	flags := c.flagBits()
	switch c.action {
	case opens:
	case opensHow:
		var how [24]byte // struct open_how: flags, mode, and how to resolve
		if c.read(c.args[2], how[:]) != nil || binary.LittleEndian.Uint64(how[16:])&unix.RESOLVE_IN_ROOT != 0 {
			return 0, false
		}
		flags = binary.LittleEndian.Uint64(how[:])
	default:
		return 0, true
	}
	return flags, flags&writingFlags != 0 && flags&(unix.O_PATH|unix.O_DIRECTORY) == 0
}

// allocation is the length that fallocate asks for, which takes two arguments in a 32-bit program.
func (c call) allocation() int64 {
	if c.wide() {
		return int64(c.args[3])
	}
	return int64(c.args[5]<<32 | uint64(uint32(c.args[4])))
}

// find resolves and locates a path of the call. It returns nil where the call must be left to the kernel.
func (r *Recording) find(c call, at, path int, follow bool) *entry {
	e, err := c.resolve(at, path, follow)
	if err == nil {
		if err = r.locate(e); err == nil && r.waits(c) {
			return e
		}
		e.close()
	}
	errno, _ := errors.AsType[unix.Errno](err)
	switch {
	case errno == unix.EINTR:
		return r.find(c, at, path, follow)
	case err == nil, slices.Contains(callersErrors, errno), !r.waits(c):
	case !errors.Is(err, errUnnamed):
		r.unrecorded = max(r.unrecorded, unreadable)
	case e != nil && e.holdsData() && c.action != creates:
		r.missed(Miss{history.Path(e.name), err.Error()})
	}
	return nil
}

// callersErrors are those that the kernel will give the caller too, so that nothing is lost.
var callersErrors = []unix.Errno{unix.ENOENT, unix.ENOTDIR, unix.EISDIR, unix.EACCES, unix.ELOOP, unix.ENAMETOOLONG, unix.EFAULT, unix.ESRCH}

// refuse answers a call that would change the history.
func (r *Recording) refuse() verdict {
	r.result.Refused = true
	return verdict(unix.EPERM)
}

// isOwn reports whether losing e's file loses nothing but the command's own work. A link that it made may lead to more.
func (r *Recording) isOwn(e *entry) bool { return r.markOf(e) == created }

// markOf forgets the marks first if the change has been undone meanwhile, as the files are then the owner's again.
func (r *Recording) markOf(e *entry) mark {
	m := r.marks.of(e)
	if m != unmarked && e.location == owned && r.wasUndone() {
		return unmarked
	}
	return m
}

// create notes a name that is about to be made.
func (r *Recording) create(e *entry, isFolder bool) {
	r.marks.set(e, created)
	if e.location != owned {
		return
	}
	r.noteFolder(e)
	if isFolder {
		r.note(history.Mkdir, e.path(), nil)
	} else {
		r.note(history.Put, e.path(), nil)
	}
}

// overwrite keeps a file whose content is about to change.
func (r *Recording) overwrite(c call, e *entry, flags uint64) verdict {
	if e.location == protected && !e.wasOpen {
		return r.refuse()
	}
	if e.location == protected && history.InTrash(e.folder.path) { // The file was deleted while the command had it open.
		if err := e.replaceByCopy(); err != nil {
			r.missed(Miss{history.Path(e.path()), reason(err)})
		}
	}
	// These are the flags of touch, which writes nothing. Setting the dates of a thousand photos must not copy them.
	const touches = unix.O_WRONLY | unix.O_CREAT | unix.O_NOCTTY | unix.O_NONBLOCK
	appends := flags&unix.O_TRUNC == 0 && (flags&unix.O_APPEND != 0 || flags&touches == touches)
	switch m := r.markOf(e); {
	case e.location != owned, m == contentKept, m == created && e.stat.Nlink <= 1, m == lengthKept && appends:
		return proceed
	}
	r.names.correct(e)
	r.noteFolder(e) // An undo will put the copy back by a rename.
	r.wroteLinked = r.wroteLinked || e.stat.Nlink > 1
	step := history.Step{Do: history.Put, Path: history.Path(e.path()), Content: true}
	var err error
	switch {
	case appends:
		step = history.Step{Do: history.Append, Path: step.Path, Size: e.stat.Size, Modified: modified(&e.stat)}
		err = r.add(&step)
	case e.stat.Size > maxCopy && flags&unix.O_TRUNC != 0 && c.action == opens && c.hasOurRights(e):
		err = r.swapForEmpty(e, &step)
	default:
		err = r.keepCopy(e, &step)
	}
	if r.watch(e, step, err); err == nil && appends {
		r.marks.set(e, lengthKept)
		r.appends++
	} else if err == nil {
		r.marks.set(e, contentKept)
	}
	return proceed
}

var errRights = errors.New("the process has other rights than the recorder")

// errCallFails means that the caller's very call failed when we made it. It will fail again, and lose nothing.
var errCallFails = errors.New("the call fails")

// asCallers is for the error of a call that we have made for the caller.
func asCallers(err error) error {
	if err == nil || errors.Is(err, unix.EINTR) {
		return err
	}
	return errCallFails
}

// remove keeps a file or an empty folder that is about to be deleted.
func (r *Recording) remove(c call, e *entry) verdict {
	isFolder := e.is(unix.S_IFDIR)
	switch flags := c.flagBits(); {
	case !e.exists(), flags&^unix.AT_REMOVEDIR != 0, isFolder != (flags != 0), e.slash && !isFolder:
		return proceed // to its error
	case e.location == protected:
		return r.refuse()
	}
	own := r.isOwn(e)
	if own || e.location != owned || !isFolder && !e.holdsData() {
		if !isFolder { // A folder may not be empty, and is then tried again.
			r.marks.set(e, unmarked)
		}
		return proceed
	}
	r.names.correct(e)
	r.noteFolder(e)
	step := history.Step{Do: history.Remove, Path: history.Path(e.path())}
	unlink := func() error { return asCallers(unix.Unlinkat(e.dir, e.name, int(c.flagBits()))) }
	var err error
	switch {
	case !c.hasOurRights(e):
		err = errRights
	case isFolder:
		err = r.perform(e, &step, r.keepEmptyFolder(e, &step), unlink)
	// In the trash it would still count among the other names' links. But only there does it get back what was written through those.
	case e.stat.Nlink > 1 && !r.wroteLinked && r.keepCopy(e, &step) == nil:
		err = r.perform(e, &step, nil, unlink)
	default:
		err = r.perform(e, &step, r.keepAside(e, &step), func() error { return e.moveTo(step.Kept) })
	}
	if err != nil {
		r.watch(e, step, err)
		return proceed
	}
	r.vacated(e)
	return succeeded
}

// perform makes the call for which step was added, unless that failed. If the call fails, the kernel gets to give its own error.
func (r *Recording) perform(e *entry, step *history.Step, failed error, call func() error) error {
	if failed != nil {
		return failed
	}
	r.current.acting = e.stat.Ino + 1
	err := call()
	for errors.Is(err, unix.EINTR) {
		err = call()
	}
	if err != nil {
		r.current.acting = 0
		r.void(*step)
	}
	return err
}

// vacated forgets what was known of a name that its file has left.
func (r *Recording) vacated(e *entry) {
	r.marks.set(e, unmarked)
	r.unwatch(e)
	if e.is(unix.S_IFDIR) {
		delete(r.folders, e.path())
	}
}
