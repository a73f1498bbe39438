package recorder

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/history"
)

const (
	maxNoteBytes = 2 << 20
	maxShared    = 100
)

// change is the command's record in the history. It is begun at the first loss, so most commands have none.
type change struct {
	store   *history.Store
	journal *history.Journal

	notes     []note // steps that lose nothing, from before the journal
	noteBytes int
	appends   int // among the journal's steps
	watched   map[string]*watch
	disks     map[uint64]*disk // by device
	due       time.Time        // of the next look at the disks
}

type note struct {
	do       history.Action
	path     string
	modified unix.Timespec
}

// note records a step that loses nothing. If a command makes very many before its first loss, an undo leaves the earliest.
func (r *Recording) note(do history.Action, path string, before *unix.Stat_t) {
	n := note{do: do, path: path}
	if before != nil {
		n.modified = before.Mtim
	}
	if r.noteBytes += len(path) + 48; r.noteBytes > maxNoteBytes {
		r.notes, r.noteBytes = nil, 0
	}
	if r.notes = append(r.notes, n); r.journal != nil {
		_ = r.flushNotes() // An undo would only leave one more file.
	}
}

func (r *Recording) flushNotes() error {
	defer func() { r.notes, r.noteBytes = nil, 0 }()
	for batch := range slices.Chunk(r.notes, 256) {
		steps := make([]*history.Step, len(batch))
		for i, n := range batch {
			if steps[i] = (&history.Step{Do: n.do, Path: history.Path(n.path)}); n.do == history.Touch {
				steps[i].Modified = time.Unix(n.modified.Unix())
			}
		}
		if err := r.journal.Add(steps...); err != nil {
			return err
		}
	}
	return nil
}

// noteFolder notes the time of the folder in which something is about to change, the first time.
func (r *Recording) noteFolder(e *entry) {
	if f := e.folder; f.location == owned && !f.dated {
		f.dated = true
		r.note(history.Touch, f.path, &e.parent)
	}
	r.listShared(e)
}

// listShared lists a path in Result.Shared, if it belongs there.
func (r *Recording) listShared(e *entry) {
	if !e.folder.shared || len(r.result.Shared) >= 2*maxShared {
		return
	}
	path := history.Path(e.path())
	if len(r.result.Shared) >= maxShared {
		path = history.Path(e.folder.path)
	}
	if !slices.Contains(r.result.Shared, path) {
		r.result.Shared = append(r.result.Shared, path)
	}
}

func (r *Recording) begin() (err error) {
	if r.wasUndone(); r.journal != nil {
		return nil
	}
	r.journal, err = r.store.Begin(history.Change{Op: history.OpCommand, Client: r.spec.Client, Command: r.spec.Command, Retention: history.Command})
	if err != nil {
		return err
	}
	r.changeID = [64]byte{}
	copy(r.changeID[:], r.journal.ID)
	return r.flushNotes()
}

// reopen goes on with the change of a keeper that was killed, maybe between adding a step and making it.
func (r *Recording) reopen(id string) {
	if r.journal, _ = r.store.Reopen(id); r.journal == nil {
		return // The next loss begins another.
	}
	if record, _ := r.store.Read(id); len(record.Steps) > 0 {
		last := record.Steps[len(record.Steps)-1]
		if _, err := os.Lstat(string(last.Kept)); last.Kept != "" && !last.Undone && errors.Is(err, fs.ErrNotExist) {
			r.journal.Void(last)
		}
	}
}

func (r *Recording) add(step *history.Step) error {
	if step.Kept == "" { // or else its slot is in the open change
		if err := r.begin(); err != nil {
			return err
		}
	}
	return r.journal.Add(step)
}

func (r *Recording) void(step history.Step) {
	if step.Path != "" {
		r.journal.Void(step)
	}
}

// slot finds the step a free name in the trash of e's file system, if there is room to write that many bytes.
func (r *Recording) slot(e *entry, step *history.Step, writes int64) error {
	d := r.diskOf(e)
	if d.full || writes > 1<<20 && freeSpace(d.path) < reserve+writes {
		return errFull
	}
	if err := r.begin(); err != nil {
		return err
	}
	slot, err := r.journal.Slot(e.path())
	if step.Kept = history.Path(slot); !e.is(unix.S_IFDIR) {
		step.Bytes, d.holds = e.stat.Size, true
	}
	return err
}

// wasUndone ends a change that has been undone while its command runs. The next loss begins another.
func (r *Recording) wasUndone() bool {
	if r.journal == nil || r.journal.Err() == nil {
		return false
	}
	r.unwatchKept("/") // Their slots are the undo's now.
	r.finish()
	return true
}

// updateResult looks at the watched files and brings the result up to date. It returns the steps that have proved needless,
// and whether the change has any that are not.
func (r *Recording) updateResult() (needless []history.Step, worthKeeping bool) {
	trivials := 0
	for _, path := range slices.Sorted(maps.Keys(r.watched)) {
		switch w := r.watched[path]; w.outcome(path) {
		case altered:
			if delete(r.watched, path); w.failed != nil {
				r.missed(Miss{history.Path(path), reason(w.failed)})
			}
		case trivial:
			trivials++
		case untouched:
			if w.failed == nil {
				needless = append(needless, w.step)
			}
		}
	}
	if r.journal == nil {
		return nil, false
	}
	s := r.journal.Summary()
	others := int(s.Deleted + s.Emptied + s.Moved)
	// An append can be undone, but loses nothing, so it is no news for the reply.
	replaced := int(s.Replaced) - r.appends
	for _, w := range r.watched {
		if w.step.Kept != "" && w.failed == nil {
			replaced, s.Bytes = replaced-1, s.Bytes-w.step.Bytes
		}
	}
	if others+replaced > 0 {
		r.result.ChangeID, r.result.Bytes = s.ID, s.Bytes
		r.result.Deleted, r.result.Replaced, r.result.Moved = int(cmp.Or(s.Deleted, s.Emptied)), replaced, int(s.Moved)
	}
	return needless, others+int(s.Replaced) > len(needless)+trivials
}

// report makes the result that of a change that is on disk.
func (r *Recording) report() {
	if _, keep := r.updateResult(); keep {
		_ = r.journal.Sync() // The command has run, whatever the disk says.
	}
}

// finish completes the change, or drops it if nothing was lost after all.
func (r *Recording) finish() {
	needless, keep := r.updateResult()
	if keep {
		for _, step := range needless {
			r.journal.Void(step)
		}
		_ = r.journal.Close()
		for _, c := range r.store.Trim() {
			if time.Since(c.Time) < time.Hour { // as the file tools do
				r.noteDropped(c.ID)
			}
		}
	} else if r.journal != nil {
		r.journal.Drop()
	}
	r.reset()
}

// reset forgets all that was known by way of the journal.
func (r *Recording) reset() {
	r.journal, r.changeID, r.marks, r.appends = nil, [64]byte{}, marks{}, 0
	r.unwatchKept("/")
	for _, f := range r.folders {
		f.dated = false
	}
	for _, d := range r.disks {
		d.holds = false
	}
}
