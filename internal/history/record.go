package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"termux-mcp/fileops/lock"
)

const (
	maxLineBytes    = 256 << 10
	maxJournalBytes = 256 << 20
	maxPresized     = 100_000 // steps, since a damaged journal may claim any number
)

// Errors of Get, Read and Reopen.
var (
	ErrUnknown = errors.New("no such change")
	ErrUndone  = errors.New("it has been undone already")

	errDamaged = fmt.Errorf("%w: its record is damaged; what it kept stays for now in the trash, in a folder named by its id", ErrUnknown)
	errDropped = fmt.Errorf("%w: it was dropped, to make room for newer ones or with the old files in the trash", ErrUnknown)
)

// Entry is a change as it is listed.
type Entry struct {
	Change
	Counts
	Bytes  int64 // the disk that its slots take, as far as they have been measured
	Undone bool
}

// Record is a change with its steps, in order and without the void ones.
type Record struct {
	Entry
	Steps []Step
	End   time.Time // when a command's change was closed; zero while it is open

	size int64 // of the journal that was read
}

// A line of a journal, after the first.
type line struct {
	Step
	End time.Time `json:"end,omitzero"`
}

func lines(r io.Reader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		scanner := bufio.NewScanner(io.LimitReader(r, maxJournalBytes))
		scanner.Buffer(nil, maxLineBytes)
		for scanner.Scan() && yield(scanner.Bytes()) {
		}
	}
}

// read reads a journal: all of it, or as much as its listing needs. With errDamaged it returns what could be read.
func (s *Store) read(number int64, ext string, all bool) (r Record, err error) {
	f, err := lock.OpenFile(s.file(number, ext), os.O_RDONLY)
	if err != nil {
		return r, err
	}
	defer f.Close()
	indices := map[int]int{}
	for text := range lines(f) {
		r.size += int64(len(text)) + 1
		if !r.hasSteps() {
			var c Change
			if json.Unmarshal(text, &c) == nil && Number(c.ID) == number {
				r.Change = c
			}
			if all { // Growing the list bit by bit would leave several times its size as garbage.
				r.Steps = make([]Step, 0, min(max(r.Change.Steps, 0), maxPresized))
			}
		} else if l := (line{Step: Step{N: -1}}); json.Unmarshal(text, &l) == nil {
			r.take(l, indices, s.Dir)
		}
		if !all && r.hasSteps() && r.Path != "" {
			return r, nil
		}
	}
	if r.ID != "" && !r.hasSteps() {
		r.Steps = []Step{s.onlyStep(r.Change)}
	}
	if r.ID == "" || len(r.Steps) < r.Change.Steps {
		err = errDamaged
	}
	r.Steps = slices.DeleteFunc(r.Steps, func(step Step) bool { return step.Void })
	return r, err
}

func (c Change) hasSteps() bool { return c.Steps > 0 || c.Op == OpCommand }

func (r *Record) take(l line, indices map[int]int, dir string) {
	for _, path := range []*Path{&l.Kept, &l.Origin, &l.Source, &l.Aside} {
		if *path != "" && (*path)[0] != '/' {
			*path = Path(dir) + "/" + *path
		}
	}
	switch i, known := indices[l.N]; {
	case !l.End.IsZero():
		r.End = l.End
	case known && l.Path == "":
		r.Steps[i].Void, r.Steps[i].Undone = r.Steps[i].Void || l.Void, r.Steps[i].Undone || l.Undone
	case l.N < 0 || !strings.HasPrefix(string(l.Path), "/"):
	case known:
		r.Steps[i] = l.Step
	default:
		indices[l.N], r.Steps, r.End = len(r.Steps), append(r.Steps, l.Step), time.Time{}
		if r.Path == "" && l.Kind() != "" && l.Kind() != "created" { // What a command creates first is often a temporary file.
			r.Path, r.From = l.Path, l.From
		}
	}
}

// onlyStep is the step that a change of format 1 stands for.
func (s *Store) onlyStep(c Change) Step {
	step := Step{
		Do: Put, Path: c.Path, From: c.From, Made: c.Made, Before: c.Before, After: c.After,
		Content: c.Content, Unsynced: c.Unsynced, Size: c.Size, Modified: c.Modified,
	}
	if c.Kept {
		step.Kept = Path(s.OldSlot(c.ID))
	}
	switch {
	case c.Op == "append":
		step.Do = Append
	case c.Kept && c.After == "" && !c.Content:
		step.Do = Remove
	}
	return step
}

func (r row) ext() string {
	if r.state == undone {
		return undoneFile
	}
	return liveFile
}

// record reads the journal of a row.
func (s *Store) record(r row, all bool) (Record, error) {
	record, err := s.read(r.number, r.ext(), all)
	if err != nil {
		err = errDamaged
	}
	record.Counts, record.Bytes, record.Undone, record.Retention = r.Counts, r.bytes, r.state == undone, r.retention
	if record.Count == 0 || r.last != r.first { // Steps were added later.
		record.Count = max(r.total(), 1)
	}
	for i := range record.Steps {
		record.Steps[i].Undone = record.Steps[i].Undone || record.Undone
	}
	return record, err
}

// Get returns the change with that id. With ErrUndone the change is returned too.
func (s *Store) Get(id string) (Entry, error) {
	r, err := s.get(id, false)
	return r.Entry, err
}

// Read is Get with the steps.
func (s *Store) Read(id string) (Record, error) { return s.get(id, true) }

func (s *Store) get(id string, all bool) (Record, error) {
	number, r, next := Number(id), row{state: void}, int64(0)
	s.withIndex(func(x *index) { r, next = x.get(number), x.next() })
	if !r.stored() && number > 0 && number < next {
		return Record{}, errDropped
	}
	if !r.stored() {
		return Record{}, ErrUnknown
	}
	record, err := s.record(r, all)
	switch {
	case err != nil:
		return Record{}, err
	case record.ID != id:
		return Record{}, ErrUnknown
	case record.Undone:
		return record, ErrUndone
	}
	return record, nil
}
