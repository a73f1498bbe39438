// Package filesync is what the laptop and the phone share for push and pull: the two ends of a sync, and the protocol
// by which one of them is used from the other machine.
//
// A sync lists its Source, asks its Destination what is there under the same names, and sends what differs. Nothing
// here deletes. An error that a method returns stops the sync; the failure of one file travels in Entry.Problem.
package filesync

import (
	"errors"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// Batch is the most entries in one request, and the most that are put between two flushes.
	Batch = 1000
	// ResumeBytes is the size from which a destination keeps the start of a file that was cut.
	ResumeBytes = 1 << 20
)

// Source is where files come from.
type Source interface {
	// List visits the Root and all that is below it and not excluded, each folder before what it holds.
	List(exclude Patterns, visit func(Entry) error) error
	// Send delivers each wanted file in turn, as it is now. It skips the bytes that Have counts, if they still fit.
	Send(wanted []Entry, deliver func(Entry, io.Reader) error) error
}

// Destination is where files go.
type Destination interface {
	// Look tells, for each of the source's entries, what has that name here.
	Look(entries []Entry) ([]Entry, error)
	// Put makes and dates a folder, or takes a file's content from e.Have.Bytes on. A file is replaced whole or not at all.
	Put(e Entry, content io.Reader) error
	// Flush returns once all that was put is in place. It reports the entries that have a Problem, a Note or Again.
	Flush() ([]Entry, error)
}

// End is the phone's side of a sync, which can go either way.
type End interface {
	Source
	Destination
	// Finish ends the sync, and returns the id of the change that takes it back, if there is one.
	Finish() (changeID string, err error)
	// Close drops what is unfinished.
	Close()
}

// Entry describes one name at either end.
type Entry struct {
	Name Name `json:"name"`
	Kind Kind `json:"kind,omitempty"`
	Version
	Have    Partial `json:"have,omitzero"`
	Twin    Name    `json:"twin,omitempty"` // a name beside it in the source that some file systems take for the same
	Problem string  `json:"problem,omitempty"`
	Note    string  `json:"note,omitempty"`
	Again   bool    `json:"again,omitempty"` // it was lost with another file that failed, and should be put again
}

// Kind is a type of file.
type Kind string

// The kinds.
const (
	Missing Kind = ""
	File    Kind = "file"
	Folder  Kind = "folder"
	Special Kind = "link or special file"
)

// Version tells one content of a file from another, without reading it.
type Version struct {
	Size     int64 `json:"size,omitempty"`
	Modified int64 `json:"modified,omitempty"` // in nanoseconds since 1970, so that no time zone comes into it
}

// Partial is the start of a file, which the destination has kept from a try that was cut.
type Partial struct {
	Of    Version `json:"of"`
	Bytes int64   `json:"bytes"`
}

// Describe makes the entry for a file.
func Describe(name Name, info fs.FileInfo) Entry {
	e := Entry{Name: name, Kind: Special, Version: Version{Modified: info.ModTime().UnixNano()}}
	switch {
	case info.IsDir():
		e.Kind = Folder
	case info.Mode().Type()&^fs.ModeIrregular == 0: // Windows calls a file in OneDrive irregular.
		e.Kind, e.Size = File, info.Size()
	}
	return e
}

// Time is the modification time.
func (v Version) Time() time.Time { return time.Unix(0, v.Modified) }

// Same reports whether two files may be taken for equal.
func (v Version) Same(other Version) bool {
	return v.Size == other.Size && !v.Older(other) && !other.Older(v)
}

// Older reports whether v is older by more than a file system's rounding explains. How coarsely a time was stored shows
// in its trailing zeros, so two exact times are told apart however close they are.
func (v Version) Older(other Version) bool {
	const fat, exfat, ntfs = 2 * time.Second, 10 * time.Millisecond, 100 * time.Nanosecond
	for _, step := range []time.Duration{fat, time.Second, exfat, time.Millisecond, time.Microsecond, ntfs} {
		if v.Modified%int64(step) == 0 || other.Modified%int64(step) == 0 {
			return other.Time().Sub(v.Time()) >= step
		}
	}
	return v.Modified < other.Modified
}

// Name is a path below the top of a sync, with slashes. It may hold any bytes.
type Name string

// Root names the top itself, which is a folder or a single file.
const Root Name = "."

// Valid reports whether the name stays below the top, as far as its text can tell.
func (n Name) Valid() bool {
	return n == Root || !slices.ContainsFunc(strings.Split(string(n), "/"), func(part string) bool {
		return part == "" || part == "." || part == ".." || strings.ContainsRune(part, 0)
	})
}

// Parent is the folder that holds n.
func (n Name) Parent() Name { return Name(path.Dir(string(n))) }

// Child names what the folder n holds. It does not clean the path, so that Valid can still refuse it.
func (n Name) Child(base string) Name {
	if n == Root {
		return Name(base)
	}
	return n + "/" + Name(base)
}

// MarshalText escapes the name, since JSON would replace the bytes that are not UTF-8.
func (n Name) MarshalText() ([]byte, error) { return []byte(url.PathEscape(string(n))), nil }

// UnmarshalText is the reverse of MarshalText.
func (n *Name) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*n = Name(name)
	return err
}

// Broken is a failure of the link. The sync may be tried again.
type Broken struct{ Err error }

func (b Broken) Error() string { return b.Err.Error() }
func (b Broken) Unwrap() error { return b.Err }

// Fatal is a failure that every other file would meet too, such as a full disk.
type Fatal struct{ Err error }

func (f Fatal) Error() string { return f.Err.Error() }
func (f Fatal) Unwrap() error { return f.Err }

// IsBroken reports whether the link has failed.
func IsBroken(err error) bool {
	_, is := errors.AsType[Broken](err)
	return is
}

// Fail returns an error that must stop the sync, and records any other as the entry's Problem.
func (e *Entry) Fail(err error) error {
	if _, fatal := errors.AsType[Fatal](err); err == nil || fatal || IsBroken(err) {
		return err
	}
	e.Problem = err.Error()
	return nil
}
