package recorder

import (
	"crypto/rand"
	"errors"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/history"
)

// rename records a move, and keeps what it replaces.
func (r *Recording) rename(c call, from, to *entry) verdict {
	flags, isFolder := c.flagBits(), from.is(unix.S_IFDIR)
	swaps := flags == unix.RENAME_EXCHANGE
	switch {
	case !from.exists(), from.parent.Dev != to.parent.Dev, (from.slash || to.slash) && !isFolder && !swaps:
		return proceed // to its error
	case swaps && (!to.exists() || from.slash && !isFolder || to.slash && !to.is(unix.S_IFDIR)):
		return proceed
	case !swaps && to.exists() && (flags&unix.RENAME_NOREPLACE != 0 || isFolder != to.is(unix.S_IFDIR)):
		return proceed
	case r.holdsHistory(from), to.location == protected, swaps && r.holdsHistory(to):
		return r.refuse()
	}
	alike := to.exists() && sameFile(&from.parent, &to.parent) && fold(from.name) == fold(to.name)
	if alike {
		r.names = spellings{} // Only a fresh listing tells two spellings of one file from two files.
	}
	r.names.correct(from)
	move := func() error { return asCallers(unix.Renameat2(from.dir, from.name, to.dir, to.name, uint(flags))) }
	if flags == 0 {
		move = func() error { return asCallers(unix.Renameat(from.dir, from.name, to.dir, to.name)) }
	}
	step := history.Step{Do: history.Put, Path: history.Path(to.path()), From: history.Path(from.path())}
	respells := alike && from.spelling != ""
	switch {
	case step.Path == step.From, !respells && sameFile(&from.stat, &to.stat): // The kernel does nothing.
		return proceed
	case respells:
		to.stat, step.Do = unix.Stat_t{}, history.Respell
	}
	matters := r.isOwners(from) || to.location == owned && !r.isOwn(from) || isFolder && r.movedOwners && to.location == owned
	m := r.markOf(to)
	rewrites := !matters && m == contentKept && from.stat.Mode == to.stat.Mode // one more version of a file that is saved already
	displaces := to.exists() && to.location == owned && m != created && !rewrites && (isFolder || to.holdsData())
	if swaps {
		matters = from.location == owned || to.location == owned
	}
	if !matters && !displaces {
		r.renameOwn(from, to, m, swaps)
		return proceed
	}
	if !matters {
		step.From = ""
	}
	r.names.correct(to)
	step.Path = history.Path(to.path())
	r.noteFolder(from)
	r.noteFolder(to)

	var err error
	switch {
	case !c.hasOurRights(from) || !c.hasOurRights(to):
		err = errRights
	case swaps:
		err = r.swap(from, to, move)
	case !displaces:
		err = r.perform(from, &step, r.add(&step), move)
	case isFolder:
		err = r.perform(from, &step, r.keepEmptyFolder(to, &step), move)
	case r.keepCopy(to, &step) == nil: // A copy, so that a reader never finds the name missing.
		err = r.perform(from, &step, nil, move)
	default:
		err = r.perform(from, &step, r.keepAside(to, &step), func() error { return to.displace(&step, move) })
	}
	if err != nil {
		if matters {
			r.watch(from, step, err)
		}
		if displaces {
			r.watch(to, step, err)
		}
		if !errors.Is(err, errCallFails) { // The kernel may yet move a file of the owner's there.
			r.marks.set(to, unmarked)
		}
		return proceed
	}
	r.moved(from, to, matters)
	if swaps {
		r.moved(to, from, matters)
	}
	if !matters && !isFolder {
		r.marks.set(to, contentKept)
		r.watch(to, step, nil)
	}
	return succeeded
}

func (r *Recording) holdsHistory(e *entry) bool {
	return e.location == protected || e.is(unix.S_IFDIR) && r.holds(e.path(), protected)
}

// isOwners reports whether e is a file of the owner's, or a folder that may hold one.
func (r *Recording) isOwners(e *entry) bool {
	if !e.is(unix.S_IFDIR) {
		return e.location == owned && !r.isOwn(e)
	}
	return e.location == owned && (r.movedOwners || !r.isOwn(e)) || r.holds(e.path(), owned)
}

// renameOwn notes a rename that loses nothing, and that the kernel will make. The target had the mark m.
func (r *Recording) renameOwn(from, to *entry, m mark, swaps bool) {
	own := r.isOwn(from) && !swaps
	r.marks.set(from, unmarked)
	if from.is(unix.S_IFDIR) {
		r.forget(from.path())
		r.forget(to.path())
	}
	switch {
	case !own:
		r.marks.set(to, unmarked)
	case !to.exists():
		r.create(to, false)
	case m != contentKept && m != created:
		r.marks.set(to, created)
	}
}

// moved forgets what a move has made wrong. If it took a file of the owner's, the folder where that went is watched from now on.
func (r *Recording) moved(from, to *entry, owners bool) {
	atRisk := r.unwatch(from)
	r.vacated(from)
	if r.vacated(to); atRisk != nil {
		r.watched[to.path()] = atRisk
	}
	if from.is(unix.S_IFDIR) {
		r.forget(from.path())
		r.forget(to.path())
		r.unwatchKept(from.path())
	}
	r.movedOwners = r.movedOwners || owners
	switch {
	case !owners:
	case to.folder.location == elsewhere:
		r.adopt(to.folder.path)
	case from.is(unix.S_IFDIR) && from.location == owned && r.folder(to.path()).location == elsewhere:
		r.adopt(to.path())
	}
}

// swap exchanges two names, which the history knows as three moves. They are added afterwards, since an undo could not
// tell from the disk whether they came about.
func (r *Recording) swap(a, b *entry, exchange func() error) error {
	r.current.acting = a.stat.Ino + 1
	if err := exchange(); err != nil {
		r.current.acting = 0
		return err
	}
	first, second, between := history.Path(a.path()), history.Path(b.path()), history.Path(a.folder.path+"/swapping-"+rand.Text()[:8])
	err := errors.Join(r.add(&history.Step{Do: history.Put, From: first, Path: between}),
		r.add(&history.Step{Do: history.Put, From: second, Path: first}), r.add(&history.Step{Do: history.Put, From: between, Path: second}))
	if err != nil {
		r.missed(Miss{first, reason(err)})
	}
	return nil
}
