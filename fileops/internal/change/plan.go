// Package change makes every change to files, of one path or thousands: first a plan is prepared, then it is committed.
//
// Preparing does all that is slow or likely to fail, such as writing new content under temporary names, and changes nothing
// that anyone can see but for making missing folders. Committing writes one journal and flushes it with the new content,
// makes each step, nearly always by a rename, and flushes the folders. If a step fails, or the process is killed, the steps
// so far are taken back from what is on disk.
//
// Paths are resolved: no folder on the way is a symlink.
package change

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/lock"
	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/history"
)

// Keeping is what becomes of the things that a plan deletes or replaces.
type Keeping int

const (
	KeepIfPossible Keeping = iota // for undo; where that fails the change goes ahead, with a note
	KeepOrRefuse                  // for undo; where that fails the change does, with fault.ErrCannotKeep
	KeepNothing
	leaveInSight // renamed to before-undo-… in the same folder, by an undo that cannot be recorded
)

// A Step is what a plan will do to one path.
type Step struct {
	history.Step // what goes on record; saved fills in the paths

	// Old is what is at the path now, or nil. A caller that adds the step before it locks must set this afterwards.
	Old fs.FileInfo
	// Edited says that the new content was made from Old, so the step fails if another program has written since.
	Edited bool

	path, from, source, kept, aside disk.Path

	text       *io.SectionReader // the content, where no temporary file holds it
	sourceStep *Step             // the earlier step in whose slot the source lies
	below      string            // the source's path from there
	modified   time.Time         // the time that the file must end up with
	stamp      uint32            // of from, before it was copied to another file system
	staged     bool              // source is a temporary file of ours
	begun      bool              // this process has tried to make it
}

// Target is the path that the step changes.
func (s *Step) Target() disk.Path { return s.path }

// SetTime gives the file that the step writes this modification time.
func (s *Step) SetTime(modified time.Time) { s.modified = modified }

func (s *Step) saved() *history.Step {
	s.Path, s.From, s.Source = history.Path(s.path.Abs), history.Path(s.from.Abs), history.Path(s.source.Abs)
	s.Kept, s.Aside = history.Path(s.kept.Abs), history.Path(s.aside.Abs)
	return &s.Step
}

// A Plan is one change. Add its steps, lock its paths, Commit, and in any case Close.
type Plan struct {
	Keeping Keeping
	// Batch, if set, is the change that this one becomes a part of.
	Batch *history.Batch
	// Notes are the remarks for whoever asked for the change.
	Notes []string
	// Failed is the path of the step at which Commit, or Undo, failed.
	Failed string
	// Refused is the step that the disk would not let an undo take back, if Commit failed for that and changed nothing.
	Refused history.Ref

	ctx    context.Context
	header history.Change
	steps  []*Step

	store   *history.Store
	work    *history.Work
	locks   *lock.Holder
	journal *history.Journal
	undone  []*history.UndoneSteps // what an undo takes back

	temps    []disk.Path
	made     []disk.Path // folders, from the top down
	unsynced []string
	names    map[string]map[string]string // of folders that ignore case: each entry's name, by that name in lower case
	copied   int64                        // the bytes that are copied into the store for want of a trash
	cleanUp  []func()
}

// New starts a plan for the operation op of the client with that name.
func New(ctx context.Context, store *history.Store, op, client string) *Plan {
	return &Plan{
		ctx: ctx, header: history.Change{Op: op, Client: client}, names: map[string]map[string]string{},
		store: store, work: store.Work(), locks: store.Locks.Holder(),
	}
}

// SetOp gives the operation another name, for a caller that learns only under the lock what it will do.
func (p *Plan) SetOp(op string) { p.header.Op = op }

// Steps are those that have been added, in order.
func (p *Plan) Steps() []*Step { return p.steps }

// Discard leaves out a step that was added.
func (p *Plan) Discard(step *Step) {
	p.steps = slices.DeleteFunc(p.steps, func(s *Step) bool { return s == step })
}

// Trashed reports whether the committed plan has put something into the trash.
func (p *Plan) Trashed() bool { return p.id() != "" && p.journal.Retention == history.Deleted }

// Note adds a remark, unless it is empty or has been made already.
func (p *Plan) Note(note string) {
	if note != "" && !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// Lock keeps other changes away from the paths until the commit. Call it once, so that all plans lock in the same order.
func (p *Plan) Lock(paths ...disk.Path) error {
	keys := make([]string, len(paths))
	for i, path := range paths {
		keys[i] = path.Abs
	}
	return p.locks.Lock(p.ctx, keys...)
}

// LockAll keeps all other changes away, by asking for more keys than are locked one by one.
func (p *Plan) LockAll() error { return p.locks.Lock(p.ctx, make([]string, 1000)...) }

// LockFiles is Lock for files whose content will change, which their other names must wait for too.
func (p *Plan) LockFiles(paths ...disk.Path) error {
	if err := p.Lock(paths...); err != nil {
		return err
	}
	var inodes []string
	for _, path := range paths {
		if info, err := path.Lstat(); err == nil && disk.HardLinked(info) {
			inodes = append(inodes, inode(info))
		}
	}
	if len(inodes) == 0 {
		return nil
	}
	return p.locks.Lock(p.ctx, inodes...)
}

func inode(info fs.FileInfo) string {
	return fmt.Sprint("inode ", disk.Stat(info).Dev, disk.Stat(info).Ino)
}

// Close removes what is temporary, and the folders of a plan that was not committed. Then it lets others in.
func (p *Plan) Close() {
	if p.journal != nil {
		_ = p.journal.Close() // Only a command's can fail.
	}
	p.locks.Release()
	for _, temp := range p.temps {
		_ = temp.Remove() // Nearly all have been renamed.
	}
	for _, cleanUp := range p.cleanUp {
		cleanUp()
	}
	for _, dir := range slices.Backward(p.made) {
		_ = dir.View.Rmdir(dir.Abs)
	}
	p.work.Close()
}

func (p *Plan) add(s *Step) *Step {
	p.steps = append(p.steps, s)
	return s
}

// temp returns a temporary name in dir. Whatever has that name at Close, or after a kill, is removed.
func (p *Plan) temp(dir disk.Path) disk.Path {
	temp := disk.Path{View: dir.View, Abs: atomicfile.TempName(dir.Abs)}
	p.work.Note(history.NoteTemp, temp.Abs)
	p.temps = append(p.temps, temp)
	return temp
}

// scratch returns a temporary name in the store. It is the zero Path if there is no store.
func (p *Plan) scratch() disk.Path {
	if p.store.Dir == "" {
		return disk.Path{}
	}
	return p.temp(disk.At(p.store.Dir + "/work"))
}

// makeDirs makes the folders that a step needs. They go again if the change fails or is undone.
func (p *Plan) makeDirs(s *Step, dir disk.Path) error {
	var missing []string
	for path, top := dir.Abs, history.Existing(dir.Abs); len(path) > len(top); path = filepath.Dir(path) {
		missing = append(missing, path)
	}
	for _, path := range slices.Backward(missing) {
		p.work.Note(history.NoteMade, path)
	}
	made, err := dir.MakeDirs()
	for _, path := range made {
		p.made = append(p.made, disk.Path{View: dir.View, Abs: path})
	}
	if len(made) > 0 {
		s.Made = history.Path(made[0])
	}
	return err
}

// copy copies from to the new path to. The plan's next flush covers the copy.
func (p *Plan) copy(from, to disk.Path, owner bool) (skipped []string, err error) {
	copier := disk.Copier{Owner: owner}
	if err := copier.Copy(p.ctx, from, to); err != nil {
		return nil, disk.Explain(from.Abs, err)
	}
	return copier.Skipped, disk.At(to.Abs).Walk(p.ctx, func(entry disk.Path, _ fs.FileInfo) bool {
		p.unsynced = append(p.unsynced, entry.Abs)
		return true
	})
}

// flush syncs what has been written so far, and the paths.
func (p *Plan) flush(paths ...string) error {
	paths, p.unsynced = append(p.unsynced, paths...), nil
	return atomicfile.SyncAll(paths...)
}

// flushJournal is flush with the journal, if there is one.
func (p *Plan) flushJournal(paths ...string) error {
	if p.journal == nil {
		return p.flush(paths...)
	}
	paths, p.unsynced = append(p.unsynced, paths...), nil
	return p.journal.Sync(paths...)
}
