// Package recorder keeps what a command deletes, replaces or moves, as one change in the history.
//
// A command is forked under a seccomp filter that stops each call that can change a file, and hands it to us. We work out which
// file it means, as the caller would; keep that file; and then let the kernel go on, or make the call ourselves.
//
// The first rule is to do no harm. A call is only ever answered with a success that we have brought about, or left to the kernel,
// so every error is the kernel's own. There are two exceptions: a change to the history itself, and a filter for a tracer.
// This guards against accidents. It is no sandbox: a program that wants to can get around it.
//
// A call goes through the files in this order: filter traps it, listener receives it, recording hands it on, resolve finds its file,
// scope says whose that is, judge or rename decides, keep saves the file, and change adds the step to the history. marks spare a
// second copy, watch finds out later whether an opened file has changed, and room keeps the disk from filling.
package recorder

import (
	"encoding/json"
	"sync"

	"termux-mcp/internal/history"
)

// Recorder starts the recordings of one keeper. The zero value is ready, and holds nothing until a command changes a file.
type Recorder struct {
	stores sync.Map // by their Options, so that each index is in memory once
}

func (r *Recorder) store(options history.Options) *history.Store {
	store, _ := r.stores.LoadOrStore(options, history.Open(options))
	return store.(*history.Store)
}

// Spec says what to record for one command. It travels from the daemon to the keeper as JSON.
type Spec struct {
	History history.Options
	Client  string
	Command string

	// Of these folders, the nearest above a file decides whether it is the owner's. They may be links.
	Owned   []string
	Ignored []string
	Links   string // a folder of links to more that are owned: Termux's ~/storage
}

// Result is what a command has done to the owner's files so far.
type Result struct {
	ChangeID string `json:",omitempty"`
	Deleted  int    `json:",omitempty"`
	Replaced int    `json:",omitempty"`
	Moved    int    `json:",omitempty"`
	Bytes    int64  `json:",omitempty"` // of what is kept

	Missed     []Miss   `json:",omitempty"` // the first few
	MissedMore int      `json:",omitempty"`
	Unrecorded string   `json:",omitempty"` // why the command, or a part of it, was not watched
	Dropped    []string `json:",omitempty"` // the changes that were dropped for lack of room
	Refused    bool     `json:",omitempty"` // it tried to change the history or a trash

	Shared []history.Path `json:",omitempty"` // what it has changed on shared storage, for the gallery: files, or after many their folders
}

// Miss is a file that was changed without being kept.
type Miss struct {
	Path history.Path
	Why  string
}

// ParseResult reads what Recording.Result returned. No text is the Result of a command that lost nothing.
func ParseResult(text string) Result {
	var r Result
	_ = json.Unmarshal([]byte(text), &r) // a damaged one says nothing
	return r
}

// SharedPaths is Shared as plain strings.
func (r Result) SharedPaths() (paths []string) {
	for _, path := range r.Shared {
		paths = append(paths, string(path))
	}
	return paths
}

func (r Result) encode() []byte {
	text, _ := json.Marshal(r)
	if string(text) == "{}" {
		return nil
	}
	return text
}
