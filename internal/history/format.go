// Package history is the one store of changes to files and of what they displaced, for any number of processes at once.
// It only keeps records: fileops and the recorder of commands make the changes, and fileops takes them back.
//
// A change is a list of steps, each on one path, and its journal is the file that lists them. A slot is the path in a
// trash at which one step keeps what it deleted or replaced. A change is open while a command may add steps to it.
//
// # Format
//
// Later releases must open this. All of it is private to the user.
//
//	changes/N.json    the journal of change number N: a line with its Change, then a line for each Step. A later line with
//	                  a step's number replaces that step or, without a path, marks it. {"end":TIME} closes an open change
//	changes/N.undone  the same, renamed once all of it was taken back. It is N.gone while its slots are being removed
//	.termux-mcp-trash-home/ID/  its slots, which hold what it displaced. Files of other file systems are in the trash of theirs
//	index             a summary of each change, in this machine's byte order; rebuilt when it is missing or wrong
//	clock             the times by which a jump of the clock is noticed
//	work/NAME         an operation in progress, with a line `WORD "VALUE"` (quoted as in Go) for each temporary path (temp),
//	                  each folder that it has made (made), the change that it has begun (change) and its end (done)
//	locks             empty; package lock locks its bytes
//
// A change's id is N, a dash and four random characters, so that an id from a wiped folder finds nothing. Paths are
// percent-encoded, and relative where they lie in this folder. A journal or a work file is in use while it is under flock.
// A step is written before it is made, and a journal that cannot be read is skipped until it is dropped.
//
// Formats 1 and 2 had slots at changes/N.kept, where they stay. In format 1 a journal has no steps: each line is a Change,
// and the last valid one holds. Format 2 had some journals in trash/, which are moved when the index is built.
package history

import (
	"cmp"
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

// OpCommand is the Op of what a command did. Its steps have no fingerprints, and any of them may not have come about.
const OpCommand = "command"

// Change describes one operation.
type Change struct {
	ID      string    `json:"id"`
	Op      string    `json:"op"` // write, append, edit, copy, move, delete, mkdir, command, undo or redo
	Time    time.Time `json:"time"`
	Client  string    `json:"client,omitempty"`
	Command string    `json:"command,omitempty"`
	Path    Path      `json:"path"`           // the first, where there are several
	From    Path      `json:"from,omitempty"` // where a move took Path from
	Count   int       `json:"count,omitempty"`
	Undoes  string    `json:"undoes,omitempty"` // the id of the change that it takes back, or of the oldest of several

	Steps     int           `json:"steps,omitempty"` // the journal is damaged if it has fewer
	Retention Retention     `json:"retention,omitempty"`
	For       time.Duration `json:"for,omitempty"`       // Options.For of its writer, which a process with other settings does not shorten
	Transient bool          `json:"transient,omitempty"` // it cannot be undone, and is on record only until it is complete

	// Formats 1 and 2 had these in place of Retention and the index.
	Trash bool  `json:"trash,omitempty"`
	Bytes int64 `json:"bytes,omitempty"`

	// In format 1 a change is its own one step. These are as in Step.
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
	Put     Action = "put"     // Source is renamed to it
	Remove  Action = "remove"  // it goes
	Append  Action = "append"  // it grows from Size
	Cut     Action = "cut"     // it shrinks to Size, and Kept is the end that was cut off
	Respell Action = "respell" // it is From, in another letter case
	Mkdir   Action = "mkdir"   // it is made as a folder
	Touch   Action = "touch"   // only its time changes, from Modified
	Pass    Action = "pass"    // nothing: an undo found nothing to do there, or merged the folder Origin into it
)

// Step is what a change does to one path.
type Step struct {
	N    int    `json:"n"` // tells it from the change's other steps
	Do   Action `json:"do,omitempty"`
	Path Path   `json:"path,omitempty"`
	From Path   `json:"from,omitempty"` // where a move took it from
	Made Path   `json:"made,omitempty"` // the topmost folder that was made to hold it

	Source Path `json:"source,omitempty"` // what is renamed to Path: a temporary file, From or Origin
	Origin Path `json:"origin,omitempty"` // the slot from which an undo brings it back
	Kept   Path `json:"keep,omitempty"`   // the slot for what was at Path
	Aside  Path `json:"aside,omitempty"`  // where an original that is not to be kept waits until the change is complete

	// The fingerprints of Path, empty for nothing there. A removal has neither.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`

	// The file's size before its content changed, and its time before an append, a cut or a touch.
	Size     int64     `json:"size,omitempty"`
	Modified time.Time `json:"modified,omitzero"`

	Bytes int64 `json:"bytes,omitempty"` // the size of what is kept, or -1 for a folder, which is measured later
	At    int64 `json:"at,omitempty"`    // when a step was added to an open change, in Unix nanoseconds
	Back  Ref   `json:"back,omitzero"`   // the step that this one takes back

	Content  bool `json:"content,omitempty"`  // only the file's bytes change, so only they go back
	InPlace  bool `json:"inplace,omitempty"`  // they are written into the file
	Copied   bool `json:"copied,omitempty"`   // Kept is a copy
	Unsynced bool `json:"unsynced,omitempty"` // that copy was not flushed, so it must be checked against Before
	Waiting  bool `json:"waiting,omitempty"`  // it waits for the steps before it, so a recovery must not judge it by the disk
	Void     bool `json:"void,omitempty"`     // it failed, and was taken back or never made
	Undone   bool `json:"undone,omitempty"`
}

// Ref names a step: the number of its change, and its N.
type Ref [2]int64

// Kind is what the step means to a person: deleted, replaced, moved or created. It is empty for what is
// none of these, such as a folder's time.
func (s Step) Kind() string {
	switch {
	case s.Do == Remove:
		return "deleted"
	case s.From != "":
		return "moved"
	case s.Do == Mkdir, s.Do == Put && s.Kept == "":
		return "created"
	case s.Do == Pass, s.Do == Touch && s.After == "":
		return ""
	}
	return "replaced"
}

// Counts are a change's steps by their Kind. A move onto a file counts as a replacement too.
type Counts struct {
	Deleted, Replaced, Moved, Created int32
	// Emptied are the folders that a command removed once they were empty, whose steps have Modified. Deleted leaves them out.
	Emptied int32
}

func (c *Counts) add(s Step, sign int32) {
	switch s.Kind() {
	case "deleted":
		if s.Modified.IsZero() {
			c.Deleted += sign
		} else {
			c.Emptied += sign
		}
	case "replaced":
		c.Replaced += sign
	case "created":
		c.Created += sign
	case "moved":
		c.Moved += sign
		if s.Kept != "" {
			c.Replaced += sign
		}
	}
}

func (c Counts) total() int {
	return int(cmp.Or(c.Deleted, c.Emptied) + c.Replaced + c.Moved + c.Created)
}
