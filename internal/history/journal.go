package history

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"termux-mcp/fileops/lock"
	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
)

const (
	maxCommandBytes = 1000
	maxUnsynced     = 10_000 // paths that wait for a flush
)

// ErrInUse is the error of Reopen while another has the journal.
var ErrInUse = errors.New("it is in use; try again")

// A Journal is a change that is being written. It is safe for concurrent use, and is not dropped before Close.
type Journal struct {
	Change
	store *Store

	mu          sync.Mutex
	file        *os.File
	row         row
	steps       int               // the next N
	slots       int               // the next slot's number
	size        int               // of the file
	trashes     map[string]string // by the folder whose entries go there
	slotDirs    map[string]bool
	unsynced    map[string]bool
	publishedAt time.Time
}

// Begin stores c under a new id. A command's change is listed from its first step, and any other once it is closed.
func (s *Store) Begin(c Change) (*Journal, error) {
	c.Command = strings.ToValidUTF8(c.Command[:min(len(c.Command), maxCommandBytes)], "")
	c.For = s.For
	j := s.journal(c)
	var err error
	locked := s.update(func(x *index) {
		if err = j.create(x.next()); errors.Is(err, fs.ErrExist) { // A power cut has left the index behind.
			s.rebuild(x)
			err = j.create(x.next())
		}
		if err == nil {
			x.set(j.row)
		}
	})
	if err = errors.Join(locked, err); err != nil {
		return nil, err
	}
	// On ext4 and f2fs, the flush of a new file or folder covers its name. That saves each edit two.
	if j.row.number == 1 {
		j.unsynced[s.Dir+"/changes"] = true
	}
	return j, nil
}

func (s *Store) journal(c Change) *Journal {
	return &Journal{Change: c, store: s, trashes: map[string]string{}, slotDirs: map[string]bool{}, unsynced: map[string]bool{}}
}

func (j *Journal) create(number int64) error {
	j.ID, j.Time = fmt.Sprintf("%d-%s", number, strings.ToLower(rand.Text()[:4])), time.Now()
	j.row = newRow(j.Change, pending)
	if j.Op == OpCommand {
		j.row.state = open
	}
	if exists(j.store.file(number, undoneFile)) || exists(j.store.file(number, goneFile)) {
		return fs.ErrExist
	}
	err := atomicfile.Do(func() (err error) {
		j.file, err = lock.OpenFile(j.store.file(number, liveFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND)
		return err
	})
	if err != nil {
		return err
	}
	lock.Try(j.file)
	if err = j.Rewrite(j.Change); err != nil {
		_ = os.Remove(j.file.Name())
		lock.Close(j.file)
	}
	return err
}

// Rewrite stores the Change again, which counts only for one without steps.
func (j *Journal) Rewrite(c Change) error {
	text, _ := json.Marshal(c)
	return j.write(append(text, '\n'))
}

// Reopen goes on with a change that can still be undone.
func (s *Store) Reopen(id string) (*Journal, error) {
	entry, err := s.Get(id)
	if err != nil {
		return nil, err
	}
	j := s.journal(entry.Change)
	j.file, err = lock.OpenFile(s.file(Number(id), liveFile), os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return nil, ErrUnknown
	}
	free := lock.Try(j.file)
	info, err := os.Stat(j.file.Name()) // It may have been renamed before the lock.
	if !free || err != nil {
		lock.Close(j.file)
		return nil, ErrInUse
	}
	s.withIndex(func(x *index) { j.row = x.get(Number(id)) })
	if state := j.row.state; state != live { // Its writer was killed, so the row is behind.
		j.row = s.recount(Number(id), liveFile)
		j.row.state = state
	}
	if j.Op == OpCommand {
		j.row.state = open
	}
	// No step or slot so far has a number as high as the journal's size. The line break ends a line that was cut short.
	j.steps, j.slots, j.size = int(info.Size()), int(info.Size()), int(info.Size())
	_ = j.write([]byte("\n"))
	return j, nil
}

func (j *Journal) write(text []byte) error {
	if j.size += len(text); j.size > maxJournalBytes {
		return errors.New("the change has too many steps")
	}
	err := atomicfile.Do(func() error {
		_, err := j.file.Write(text)
		return err
	})
	if err != nil {
		_, _ = j.file.WriteString("\n")
	}
	return err
}

// save writes steps, a batch at a time.
func (j *Journal) save(steps ...*Step) error {
	var text bytes.Buffer
	encoder, inside := json.NewEncoder(&text), j.store.Dir+"/"
	for i, step := range steps {
		saved := *step
		for _, path := range []*Path{&saved.Kept, &saved.Origin, &saved.Source, &saved.Aside} {
			*path = Path(strings.TrimPrefix(string(*path), inside)) // so that the state folder can be moved
		}
		if err := encoder.Encode(&saved); err != nil {
			return err
		}
		if text.Len() > 64<<10 || i == len(steps)-1 {
			if err := j.write(text.Bytes()); err != nil {
				return err
			}
			text.Reset()
		}
	}
	return nil
}

// Add numbers the steps and appends them, without a flush. Add a step before making it.
func (j *Journal) Add(steps ...*Step) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	now := time.Now()
	for _, step := range steps {
		step.N, j.steps = j.steps, j.steps+1
		if j.row.state != pending {
			step.At = now.UnixNano()
		}
	}
	if err := j.save(steps...); err != nil {
		return err
	}
	unlisted := j.row.total() == 0
	for _, step := range steps {
		j.row.count(j.store, *step, 1)
		if j.row.state == open {
			j.touched(*step)
		}
	}
	if j.row.state == open && (unlisted || now.Sub(j.publishedAt) > time.Second) {
		j.publish()
	}
	return nil
}

// touched notes what Sync must flush for a command's step.
func (j *Journal) touched(step Step) {
	if len(j.unsynced) > maxUnsynced {
		_ = j.sync()
	}
	for _, path := range []Path{step.Path, step.From, step.Kept} {
		if path != "" {
			j.unsynced[filepath.Dir(string(path))] = true
		}
	}
	if step.Copied {
		j.unsynced[string(step.Kept)] = true
	}
}

// Save stores steps again that have changed since they were added.
func (j *Journal) Save(steps ...*Step) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.save(steps...)
}

// Void forgets a step that was added and did not come about, and empties its slot.
func (j *Journal) Void(step Step) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.row.count(j.store, step, -1)
	_ = j.save(&Step{N: step.N, Void: true}) // An undo passes over a step that was not made.
	if step.Kept != "" {
		_ = tree.Remove(string(step.Kept))
	}
}

// Err is ErrUndone once another process has taken steps back. The writer should then Close, and Begin a new change.
func (j *Journal) Err() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if info, err := j.file.Stat(); err != nil || info.Size() > int64(j.size) {
		return ErrUndone
	}
	return nil
}

// File is the journal's path.
func (j *Journal) File() string { return j.store.file(j.row.number, liveFile) }

// Summary is the change as it stands.
func (j *Journal) Summary() Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return Entry{Change: j.Change, Counts: j.row.Counts, Bytes: j.row.bytes}
}

func (j *Journal) publish() {
	j.publishedAt = time.Now()
	j.store.withIndex(func(x *index) { x.set(j.row) })
}

// Sync flushes the journal and the folders of its slots, together with the paths. For a command it also flushes the
// copies and the folders of the steps since the last time.
func (j *Journal) Sync(paths ...string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.row.state == open {
		j.publish()
	}
	return j.sync(paths...)
}

func (j *Journal) sync(paths ...string) error {
	paths = slices.AppendSeq(append(paths, j.File()), maps.Keys(j.unsynced))
	clear(j.unsynced)
	return atomicfile.SyncAll(paths...)
}

// Close lists the change, and lets retention drop it. A command's is flushed first, or dropped if it has no steps.
func (j *Journal) Close() error {
	if j.Op == OpCommand && j.Summary().total() == 0 {
		j.Drop()
	} else if j.Op == OpCommand && j.Err() != nil {
		defer j.store.retire(j.ID)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		return nil
	}
	var err error
	if j.Op == OpCommand {
		err = errors.Join(j.write(fmt.Appendf(nil, "{\"end\":%q}\n", time.Now().Format(time.RFC3339Nano))), j.sync())
	}
	if !j.Transient {
		j.row.state = live
		j.publish()
	}
	j.release()
	return err
}

func (j *Journal) release() {
	lock.Close(j.file)
	j.file = nil
	for _, trash := range j.trashes {
		removeIfEmpty(trash)
	}
}

// Drop forgets the change, and removes its slots for good.
func (j *Journal) Drop() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		return
	}
	j.row.state = void
	j.store.Warn("change "+j.ID+" could not be cleared away", j.store.erase(j.row.number, liveFile, slices.Collect(maps.Keys(j.slotDirs))))
	j.publish()
	j.release()
}
