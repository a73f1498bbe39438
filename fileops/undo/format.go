// Package undo stores changes and what they replaced, for any number of processes at once.
// It keeps the books; fileops makes and takes back the changes.
//
// A change is either in the history, which has a budget and drops the oldest first, or in the trash, where it stays until its
// time is over.
//
// # Format
//
// Later releases must open this. All of it is private to the user.
//
//	changes/N.json    change number N: a line with its Change, then a line for each Step. A later line for a step replaces the
//	                  earlier. In format 1 there are no steps, each line is a Change, and the last sound one holds
//	changes/N.undone  the same, renamed once the change was taken back
//	changes/N.kept    what the change replaced, as it was; for a change of several steps, a folder of such
//	trash/N.json      and N.undone: the same for a change in the trash. It is N.gone while its files are being removed
//	.termux-mcp-trash-home/ID/  what that change deleted or replaced. Files of other file systems are in the trash of theirs
//	dropped/          what is being removed in the background
//	ledger            "OLDEST NEXT BYTES": the history's numbers and their cost; rebuilt when missing or wrong; locked like locks
//	work/NAME         an operation in progress, with a line `WORD "VALUE"` (quoted as in Go) for each temporary path (temp),
//	                  each folder that it has made (made), the change that it has begun (change) and its end (done)
//	*/.termux-mcp-*.tmp  data on its way
//	locks             empty; package lock locks its bytes
//
// A change's id is N, a dash and four random characters, so that an id from a wiped folder finds nothing. Paths are
// percent-encoded, and a step's Kept is relative where it lies in this folder. A record or a work file is in use while it is
// under flock. A record is written before its change is made, and one that cannot be read is skipped until it is dropped.
package undo

import (
	"net/url"
	"time"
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

// Change describes one operation.
type Change struct {
	ID     string    `json:"id"`
	Op     string    `json:"op"` // write, append, edit, copy, move, delete, undo or redo
	Time   time.Time `json:"time"`
	Client string    `json:"client,omitempty"`
	Path   Path      `json:"path"`           // the first, where there are several
	From   Path      `json:"from,omitempty"` // where a move took Path from
	Count  int       `json:"count,omitempty"`
	Undoes string    `json:"undoes,omitempty"` // the id of the change that it takes back

	Steps     int   `json:"steps,omitempty"`
	Trash     bool  `json:"trash,omitempty"`     // it is in the trash, not in the history
	Transient bool  `json:"transient,omitempty"` // it cannot be undone, and is on record only until it is complete
	Bytes     int64 `json:"bytes,omitempty"`     // the disk that it takes in the history, beyond one block

	// A change without steps is its own one step. These are as in Step.
	Made     Path      `json:"made,omitempty"`
	Before   string    `json:"before,omitempty"`
	After    string    `json:"after,omitempty"`
	Kept     bool      `json:"kept,omitempty"` // N.kept belongs to it
	Content  bool      `json:"content,omitempty"`
	Unsynced bool      `json:"unsynced,omitempty"`
	Size     int64     `json:"size,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
}

// Action is what a step does to its path.
type Action string

// The actions.
const (
	Put     Action = "put"     // Source takes its place
	Remove  Action = "remove"  // it goes
	Append  Action = "append"  // it grows from Size
	Cut     Action = "cut"     // it shrinks to Size, and Kept is the end that was cut off
	Respell Action = "respell" // it is From, in another letter case
)

// Step is what a change does to one path.
type Step struct {
	N    int    `json:"n"` // counted from 0
	Do   Action `json:"do"`
	Path Path   `json:"path"`
	From Path   `json:"from,omitempty"` // where a move took it from
	Made Path   `json:"made,omitempty"` // the topmost folder that was made to hold it

	Source Path `json:"source,omitempty"` // what is renamed to Path: a temporary file, From, or what an earlier change kept
	Kept   Path `json:"keep,omitempty"`   // where what was at Path goes
	Aside  Path `json:"aside,omitempty"`  // where an original that is not to be kept waits until the change is complete

	// The fingerprints of Path, empty for nothing there. A removal has neither.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`

	Content  bool `json:"content,omitempty"`  // only the file's bytes change, so only they go back
	InPlace  bool `json:"inplace,omitempty"`  // they are written into the file
	Copied   bool `json:"copied,omitempty"`   // Kept is a copy
	Unsynced bool `json:"unsynced,omitempty"` // that copy was not flushed, so it must be checked against Before
	Void     bool `json:"void,omitempty"`     // the change failed, and this step was taken back or never made

	// The file's size before its content changed, and its time before an append.
	Size     int64     `json:"size,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
}
