package undo

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/lock"
)

// The two folders of records, and the endings of the files in them.
const (
	inHistory = "changes"
	inTrash   = "trash"

	live   = ".json"
	undone = ".undone"
	gone   = ".gone"
	kept   = ".kept"
)

const (
	maxLineBytes = 256 << 10
	maxFileBytes = 256 << 20
)

// Errors of Get and Hold.
var (
	ErrUnknown = errors.New("no such change")
	ErrUndone  = errors.New("it has been undone already")

	errDamaged = fmt.Errorf("%w: its record is damaged", ErrUnknown)
)

// Record is a change in use, which is safe from being dropped until Close.
type Record struct {
	Change
	store  *Store
	number int64
	file   *os.File
}

func (s *Store) file(folder string, number int64, suffix string) string {
	return s.dir + "/" + folder + "/" + strconv.FormatInt(number, 10) + suffix
}

func (r *Record) name(suffix string) string {
	if r.Trash {
		return r.store.file(inTrash, r.number, suffix)
	}
	return r.store.file(inHistory, r.number, suffix)
}

func numberOf(id string) int64 {
	digits, _, _ := strings.Cut(id, "-")
	number, _ := strconv.ParseInt(digits, 10, 64)
	return number
}

func lines(f *os.File) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		scanner := bufio.NewScanner(io.LimitReader(f, maxFileBytes))
		scanner.Buffer(nil, maxLineBytes)
		for scanner.Scan() && yield(scanner.Bytes()) {
		}
	}
}

func readChange(path string, number int64) (Change, error) {
	f, err := lock.OpenFile(path, os.O_RDONLY)
	if err != nil {
		return Change{}, err
	}
	defer f.Close()
	found, err := Change{}, errDamaged
	for line := range lines(f) {
		var c Change
		if json.Unmarshal(line, &c) == nil && numberOf(c.ID) == number && filepath.IsAbs(string(c.Path)) && c.Bytes >= 0 {
			found, err = c, nil
		}
		if found.Steps > 0 {
			break
		}
	}
	return found, err
}

// read finds a record in the history or in the trash.
func (s *Store) read(number int64, suffix string) (Change, error) {
	c, err := readChange(s.file(inHistory, number, suffix), number)
	if errors.Is(err, fs.ErrNotExist) {
		return readChange(s.file(inTrash, number, suffix), number)
	}
	return c, err
}

// Get returns the change with that id. With ErrUndone the change is returned too.
func (s *Store) Get(id string) (Change, error) {
	number := numberOf(id)
	c, err := s.read(number, live)
	if err == nil && c.ID == id {
		return c, nil
	}
	if errors.Is(err, errDamaged) {
		return Change{}, err
	}
	if err != nil {
		c, err = s.read(number, undone)
	}
	if err == nil && c.ID == id {
		return c, ErrUndone
	}
	if err != nil && number > 0 && number < s.numbers().next {
		return Change{}, fmt.Errorf("%w: it was dropped, to make room for newer ones or with the old files in the trash", ErrUnknown)
	}
	return Change{}, ErrUnknown
}

// Hold is Get for someone who will take the change back.
func (s *Store) Hold(id string) (*Record, error) {
	c, err := s.Get(id)
	if err != nil {
		return nil, err
	}
	r := &Record{Change: c, store: s, number: numberOf(id)}
	// Dropping happens under the ledger's lock, so the record is either gone or safe after this.
	release, err := s.lockLedger()
	if err != nil {
		return nil, err
	}
	r.file, _ = lock.OpenFile(r.name(live), os.O_WRONLY|os.O_APPEND)
	free := r.file != nil && lock.Try(r.file)
	release()
	r.Change, err = s.Get(id)
	if err == nil && !free {
		err = errors.New("it is in use; try again")
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Newest yields the changes that can be taken back, the newest first.
func (s *Store) Newest() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		visit := func(number int64) bool {
			c, err := s.read(number, live)
			return err != nil || c.Transient || !s.Whole(c) || yield(c)
		}
		l := s.numbers()
		for number := l.next - 1; number >= l.oldest; number-- {
			if !visit(number) {
				return
			}
		}
		// The trash outlasts the history.
		for _, number := range slices.Backward(s.listed(inTrash)) {
			if number < l.oldest && !visit(number) {
				return
			}
		}
	}
}

// Whole reports whether N.kept is there, for a change without steps that has one.
func (s *Store) Whole(c Change) bool {
	return !c.Kept || disk.At(s.file(inHistory, numberOf(c.ID), kept)).Exists()
}

// KeptPath is the place for what the change replaces.
func (r *Record) KeptPath() string { return r.store.file(inHistory, r.number, kept) }

// Save stores r.Change again, for a change without steps.
func (r *Record) Save() error {
	return json.NewEncoder(r.file).Encode(r.Change)
}

// Sync flushes the record.
func (r *Record) Sync() { _ = r.file.Sync() }

// Close lets the record be dropped when its turn comes.
func (r *Record) Close() {
	if r.file != nil {
		lock.Close(r.file)
		r.file = nil
	}
}
