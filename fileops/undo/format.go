package undo

import (
	"encoding/json"
	"time"

	"termux-mcp/internal/history"
)

// convert goes between this package's types and the store's, which are stored alike.
func convert[To, From any](from From) (to To) {
	text, _ := json.Marshal(from)
	_ = json.Unmarshal(text, &to)
	return to
}

// Path is a path that survives JSON even where it is not UTF-8.
type Path string

// MarshalText percent-encodes p.
func (p Path) MarshalText() ([]byte, error) { return history.Path(p).MarshalText() }

// UnmarshalText is the reverse of MarshalText.
func (p *Path) UnmarshalText(text []byte) error { return (*history.Path)(p).UnmarshalText(text) }

// Change describes one operation.
type Change struct {
	ID        string    `json:"id"`
	Op        string    `json:"op"`
	Time      time.Time `json:"time"`
	Client    string    `json:"client,omitempty"`
	Path      Path      `json:"path"` // the first, where there are several
	From      Path      `json:"from,omitempty"`
	Count     int       `json:"count,omitempty"`
	Undoes    string    `json:"undoes,omitempty"`
	Steps     int       `json:"steps,omitempty"`
	Trash     bool      `json:"trash,omitempty"` // it is in the trash, not in the history
	Transient bool      `json:"transient,omitempty"`
	Bytes     int64     `json:"bytes,omitempty"` // the disk that it takes in the history, beyond one block
	Made      Path      `json:"made,omitempty"`
	Before    string    `json:"before,omitempty"`
	After     string    `json:"after,omitempty"`
	Kept      bool      `json:"kept,omitempty"`
	Content   bool      `json:"content,omitempty"`
	Unsynced  bool      `json:"unsynced,omitempty"`
	Size      int64     `json:"size,omitempty"`
	Modified  time.Time `json:"modified,omitzero"`
}

// Action is what a step does to its path.
type Action string

// The actions.
const (
	Put     Action = "put"
	Remove  Action = "remove"
	Append  Action = "append"
	Cut     Action = "cut"
	Respell Action = "respell"
)

// Step is what a change does to one path.
type Step struct {
	N        int       `json:"n"`
	Do       Action    `json:"do"`
	Path     Path      `json:"path"`
	From     Path      `json:"from,omitempty"`
	Made     Path      `json:"made,omitempty"`
	Source   Path      `json:"source,omitempty"`
	Kept     Path      `json:"keep,omitempty"`  // where what was at Path goes
	Aside    Path      `json:"aside,omitempty"` // where an original that is not to be kept waits until the change is complete
	Before   string    `json:"before,omitempty"`
	After    string    `json:"after,omitempty"`
	Content  bool      `json:"content,omitempty"` // only the file's bytes change, so only they go back
	InPlace  bool      `json:"inplace,omitempty"` // they are written into the file
	Copied   bool      `json:"copied,omitempty"`  // Kept is a copy
	Unsynced bool      `json:"unsynced,omitempty"`
	Void     bool      `json:"void,omitempty"` // the change failed, and this step was taken back or never made
	Size     int64     `json:"size,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
}
