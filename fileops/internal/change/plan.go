// Package change makes every change to files, of one path or thousands: first a plan is prepared, then it is committed.
//
// Preparing does all that is slow or likely to fail, such as writing new content under temporary names, and changes nothing
// that anyone can see but for making missing folders. Committing writes one record, and then makes each step, nearly always
// by a rename. If a step fails, or the process is killed, the steps so far are taken back from what is on disk.
//
// Paths are resolved: no folder on the way is a symlink.
package change

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/trash"
	"termux-mcp/fileops/lock"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/base/confine"
)

// Keeping is what becomes of the things that a plan deletes or replaces.
type Keeping int

const (
	KeepIfPossible Keeping = iota // for undo; where that fails the change goes ahead, with a note
	KeepOrRefuse                  // for undo; where that fails the change does, with fault.ErrCannotKeep
	KeepNothing
	keepOrLeave  // for undo; where that fails, as leaveInSight
	leaveInSight // beside its path, under a name that the note gives
)

// A Step is what a plan will do to one path.
type Step struct {
	undo.Step // what goes on record; saved fills in the paths

	// Old is what is at the path now, or nil. A caller that adds the step before it locks must set this afterwards.
	Old fs.FileInfo
	// Edited says that the new content was made from Old, so the step fails if another program has written since.
	Edited bool

	path, from, source, kept, aside disk.Place

	text     *io.SectionReader // the content, where no temporary file holds it
	staged   bool              // source is a temporary file of ours
	stamp    uint32            // of from, before it was copied to another file system
	modified time.Time         // the time that a large file must end up with
	begun    bool              // this process has tried to make it
}

// Place is the step's path.
func (s *Step) Place() disk.Place { return s.path }

func (s *Step) saved() undo.Step {
	saved := s.Step
	saved.Path, saved.From, saved.Source = undo.Path(s.path.Path), undo.Path(s.from.Path), undo.Path(s.source.Path)
	saved.Kept, saved.Aside = undo.Path(s.kept.Path), undo.Path(s.aside.Path)
	return saved
}

// A Plan is one change. Add its steps, lock its paths, Commit, and in any case Close.
type Plan struct {
	Keeping Keeping
	// Notes are the remarks for whoever asked for the change.
	Notes []string
	// Failed is the path of the step at which Commit, or Undo, failed.
	Failed string

	ctx    context.Context
	header undo.Change
	steps  []*Step

	store  *undo.Store
	work   *undo.Work
	locks  *lock.Holder
	record *undo.Record
	undoes *undo.Record  // the change that this one takes back
	view   *confine.View // through which its paths are reached

	temps   []disk.Place
	made    []disk.Place      // folders, from the top down
	trashes map[string]string // by the folder whose entries go there
	copied  int64             // the bytes that are kept by copying them into the state folder
	cleanUp []func()
}

// New starts a plan for the operation op of the client with that name.
func New(ctx context.Context, store *undo.Store, op, client string) *Plan {
	return &Plan{
		ctx: ctx, header: undo.Change{Op: op, Client: client}, trashes: map[string]string{},
		store: store, work: store.Work(), locks: store.Locks.Holder(),
	}
}

// SetOp gives the operation another name, for a caller that learns only under the lock what it will do.
func (p *Plan) SetOp(op string) { p.header.Op = op }

// Steps are those that have been added, in order.
func (p *Plan) Steps() []*Step { return p.steps }

// Trashed reports whether the committed plan has put something into the trash.
func (p *Plan) Trashed() bool { return p.record != nil && p.record.Trash }

// Note adds a remark, unless it is empty or has been made already.
func (p *Plan) Note(note string) {
	if note != "" && !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// Lock keeps other changes away from the places until Close. Call it once, so that all plans lock in the same order.
func (p *Plan) Lock(places ...disk.Place) error {
	keys := make([]string, len(places))
	for i, place := range places {
		keys[i] = place.Path
	}
	return p.locks.Lock(p.ctx, keys...)
}

// LockFiles is Lock for files whose content will change, which their other names must wait for too.
func (p *Plan) LockFiles(places ...disk.Place) error {
	if err := p.Lock(places...); err != nil {
		return err
	}
	var inodes []string
	for _, place := range places {
		info, err := place.Lstat()
		if err == nil && disk.HardLinked(info) {
			inodes = append(inodes, fmt.Sprint("inode ", disk.Stat(info).Dev, disk.Stat(info).Ino))
		}
	}
	if len(inodes) == 0 {
		return nil
	}
	return p.locks.Lock(p.ctx, inodes...)
}

// Close removes what is temporary, and the folders of a plan that was not committed. Then it lets others in.
func (p *Plan) Close() {
	if p.record != nil {
		p.record.Close()
	}
	if p.undoes != nil {
		p.undoes.Close()
	}
	p.locks.Release()
	for _, temp := range p.temps {
		_ = temp.Remove() // Nearly all have been renamed.
	}
	for _, cleanUp := range p.cleanUp {
		cleanUp()
	}
	for _, dir := range slices.Backward(p.made) {
		_ = dir.View.Rmdir(dir.Path)
	}
	for _, folder := range p.trashes {
		trash.Tidy(folder)
	}
	p.work.Close()
}

func (p *Plan) add(s *Step) *Step {
	s.N = len(p.steps)
	p.steps = append(p.steps, s)
	return s
}

// temp returns a name in dir. Whatever has that name at Close, or after a kill, is removed.
func (p *Plan) temp(dir disk.Place) disk.Place {
	temp := disk.Place{View: dir.View, Path: atomicfile.TempName(dir.Path)}
	p.work.NoteTemp(temp.Path)
	p.temps = append(p.temps, temp)
	return temp
}

// makeParents makes the folders that the step's path lacks. They go again if the change fails or is undone.
func (p *Plan) makeParents(s *Step) error {
	made, err := s.path.Dir().MakeDirs()
	for _, dir := range made {
		p.work.NoteMade(dir)
		p.made = append(p.made, disk.Place{View: s.path.View, Path: dir})
	}
	if len(made) > 0 {
		s.Made = undo.Path(made[0])
	}
	return err
}
