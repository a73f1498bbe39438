// Package undo stores changes and what they replaced, within a budget, for any number of processes at once.
// It keeps the books; fileops makes and takes back the changes.
//
// # Format
//
// Later releases must open this. All of it is private to the user.
//
//	changes/N.json    change number N: one Change a line, of which the last sound one holds
//	changes/N.undone  the same, renamed once the change was taken back
//	changes/N.kept    the file, symlink or folder that the change replaced or deleted, as it was
//	ledger            "OLDEST NEXT BYTES": the numbers in use and their cost; rebuilt when missing or wrong; locked like locks
//	work/NAME         an operation in progress: a line `temp "PATH"` or `change "ID"` (quoted as in Go) for each
//	                  temporary path and change that it has begun
//	*/.termux-mcp-*.tmp  data on its way
//	locks             empty; package lock locks its bytes
//
// A change's id is N, a dash and four random characters, so that an id from a wiped folder finds nothing. Paths in a
// Change are percent-encoded, and fingerprints are those of package tree. A record or a work file is in use while it is
// under flock. A record is written before its change is made, and one that cannot be read is skipped until it is dropped.
package undo

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"termux-mcp/fileops/lock"
)

const (
	live   = ".json"
	undone = ".undone"
	kept   = ".kept"

	maxRecordBytes = 256 << 10
)

// Errors of Get and Hold.
var (
	ErrUnknown = errors.New("no such change")
	ErrUndone  = errors.New("it has been undone already")
)

// Path is a path that survives JSON even where it is not UTF-8.
type Path string

// MarshalText percent-encodes p.
func (p Path) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Path: string(p)}).EscapedPath()), nil
}

// UnmarshalText is the reverse of MarshalText.
func (p *Path) UnmarshalText(text []byte) error {
	path, err := url.PathUnescape(string(text))
	*p = Path(path)
	return err
}

// Change says how to take one operation back.
type Change struct {
	ID   string    `json:"id"`
	Op   string    `json:"op"` // write, append, edit, copy, move, delete or undo
	Time time.Time `json:"time"`
	Path Path      `json:"path"`
	From Path      `json:"from,omitempty"` // where a move took Path from
	Made Path      `json:"made,omitempty"` // the topmost folder that was made to hold Path

	// The fingerprints of Path, empty for nothing there.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`

	Kept     bool  `json:"kept,omitempty"`     // N.kept belongs to it
	Content  bool  `json:"content,omitempty"`  // only the file's bytes changed, so only they go back
	Unsynced bool  `json:"unsynced,omitempty"` // N.kept was not flushed, so it must be checked against Before
	Bytes    int64 `json:"bytes,omitempty"`    // the disk that N.kept takes

	// The file's size and time before an append.
	Size     int64     `json:"size,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
}

// Record is a change in use, which is safe from being dropped until Close.
type Record struct {
	Change
	store  *Store
	number int64
	file   *os.File
}

func (s *Store) file(number int64, suffix string) string {
	return s.dir + "/changes/" + strconv.FormatInt(number, 10) + suffix
}

func numberOf(id string) int64 {
	digits, _, _ := strings.Cut(id, "-")
	number, _ := strconv.ParseInt(digits, 10, 64)
	return number
}

func (s *Store) read(number int64, suffix string) (Change, error) {
	f, err := lock.OpenFile(s.file(number, suffix), os.O_RDONLY)
	if err != nil {
		return Change{}, err
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, maxRecordBytes))
	for _, line := range slices.Backward(bytes.Split(bytes.TrimSpace(data), []byte("\n"))) {
		var c Change
		if json.Unmarshal(line, &c) == nil && numberOf(c.ID) == number && filepath.IsAbs(string(c.Path)) && c.Bytes >= 0 {
			return c, nil
		}
	}
	return Change{}, fmt.Errorf("%w: its record is damaged", ErrUnknown)
}

// Get returns the change with that id. With ErrUndone the change is returned too.
func (s *Store) Get(id string) (Change, error) {
	number := numberOf(id)
	c, err := s.read(number, live)
	if err == nil && c.ID == id {
		return c, nil
	}
	if errors.Is(err, ErrUnknown) {
		return Change{}, err
	}
	if c, err := s.read(number, undone); err == nil && c.ID == id {
		return c, ErrUndone
	}
	if l, err := s.numbers(); err == nil && number > 0 && number < l.oldest {
		return Change{}, fmt.Errorf("%w: it was dropped to make room for newer ones", ErrUnknown)
	}
	return Change{}, ErrUnknown
}

// Hold is Get for someone who will take the change back.
func (s *Store) Hold(id string) (*Record, error) {
	r := &Record{store: s, number: numberOf(id)}
	// Dropping happens under the ledger's lock, so the record is either gone or safe after this.
	release, err := s.lockLedger()
	if err != nil {
		return nil, err
	}
	r.file, _ = lock.OpenFile(s.file(r.number, live), os.O_RDONLY)
	free := r.file == nil || lock.Try(r.file)
	release()
	if r.Change, err = s.Get(id); err == nil && (!free || r.file == nil) {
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
		l, err := s.numbers()
		for number := l.next - 1; err == nil && number >= l.oldest; number-- {
			if c, err := s.read(number, live); err == nil && s.Whole(c) && !yield(c) {
				return
			}
		}
	}
}

// Whole reports whether what c replaced is in the store, if it should be.
func (s *Store) Whole(c Change) bool {
	if !c.Kept {
		return true
	}
	_, err := os.Lstat(s.file(numberOf(c.ID), kept))
	return err == nil
}

// KeptPath is the place for what the change replaces.
func (r *Record) KeptPath() string { return r.store.file(r.number, kept) }

// Save stores r.Change again, for a record that came from Begin.
func (r *Record) Save() error {
	line, err := json.Marshal(r.Change)
	if err == nil {
		_, err = r.file.Write(append(line, '\n'))
	}
	return err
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
