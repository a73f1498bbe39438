package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"termux-mcp/internal/base/atomicfile"
)

const (
	recordSuffix   = ".json"
	maxRecordBytes = 256 << 10
	// pageSize is the most that one write is sure to finish when its process is killed.
	pageSize = 4096
)

// State is the content of ID.json, so a key may be added but never renamed.
// session.Record explains the fields that it shows.
type State struct {
	ID       string    `json:"id"`
	Command  string    `json:"command"`
	Dir      string    `json:"cwd"`
	Client   string    `json:"client,omitempty"`
	Path     string    `json:"path,omitempty"`
	Pid      int       `json:"pid"`
	Terminal bool      `json:"pty,omitempty"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended,omitzero"`
	Running  bool      `json:"running,omitempty"`
	ExitCode *int      `json:"exit_code,omitempty"`
	Signal   string    `json:"signal,omitempty"`
	EndedBy  string    `json:"ended_by,omitempty"`
	Escaped  bool      `json:"escaped,omitempty"`
	Bytes    [2]int64  `json:"bytes"`
	Shown    [2]int64  `json:"shown"`

	Service     string    `json:"service,omitempty"`
	Restarts    int       `json:"restarts,omitempty"`
	RestartAt   time.Time `json:"restart_at,omitzero"`
	LeftRunning string    `json:"left_running,omitempty"`
	FileChanges string    `json:"file_changes,omitempty"`
	NoKeeper    bool      `json:"no_keeper,omitempty"`

	Direct      bool          `json:"direct,omitempty"`      // Pid is the shell. In state format 2 it was a holder, except on a terminal
	Pause       time.Duration `json:"pause,omitempty"`       // before a service's latest start
	RestartedAt time.Time     `json:"restarted_at,omitzero"` // the time of that start
	TailAt      [2]int64      `json:"tail_at,omitzero"`      // where a running service's tail files begin in their streams
	Unlogged    bool          `json:"unlogged,omitempty"`    // it ended with only the keeper there, which writes no log

	Birth    string              `json:"birth,omitempty"`   // tells Pid from a later process with that id
	Deadline time.Time           `json:"deadline,omitzero"` // of its timeout
	Queue    Queue               `json:"shelf,omitempty"`
	Queued   time.Time           `json:"shelved,omitzero"`
	ShownTo  map[string][2]int64 `json:"shown_to,omitempty"` // Shown, for each named client
}

// Position is how much of each stream a client's replies have covered.
func (s *State) Position(client string) [2]int64 {
	if client == "" {
		return s.Shown
	}
	return s.ShownTo[client]
}

// SetPosition moves a client's Position.
func (s *State) SetPosition(client string, position [2]int64) {
	if client == "" {
		s.Shown = position
		return
	}
	// The map is replaced, since copies of the state share it.
	all := map[string][2]int64{}
	maps.Copy(all, s.ShownTo)
	all[client] = position
	s.ShownTo = all
}

// Read reads the states in a folder, oldest first, without changing anything.
// Each damaged one is reported and left out.
func Read(dir string, damaged func(error)) []State {
	entries, _ := os.ReadDir(dir)
	var states []State
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), recordSuffix)
		if !ok {
			continue
		}
		switch state, err := readSettled(dir, id); {
		case err == nil:
			states = append(states, state)
		case !errors.Is(err, fs.ErrNotExist):
			damaged(fmt.Errorf("skipped the damaged session record %s: %w", filepath.Join(dir, entry.Name()), err))
		}
	}
	slices.SortFunc(states, func(a, b State) int { return a.Started.Compare(b.Started) })
	return states
}

// ReadOne is Read for one session.
func ReadOne(dir, id string) (State, error) {
	if !WasIssued(id) {
		return State{}, fs.ErrNotExist
	}
	return readSettled(dir, id)
}

// readSettled tries twice, as the record's owner may be writing it.
func readSettled(dir, id string) (State, error) {
	path := filepath.Join(dir, id+recordSuffix)
	if state, err := readState(path, id); err == nil {
		return state, nil
	}
	return readState(path, id)
}

func readState(path, id string) (state State, err error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return state, err
	case !info.Mode().IsRegular() || info.Size() > maxRecordBytes:
		return state, errors.New("not a small file")
	case info.Size() == 0:
		return state, fs.ErrNotExist // its command was never let start
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return state, err
	}
	if err := json.Unmarshal(data, &state); err != nil {
		return state, err
	}
	for _, counts := range append(slices.Collect(maps.Values(state.ShownTo)), state.Bytes, state.Shown) {
		if state.ID != id || min(counts[0], counts[1]) < 0 {
			return state, errors.New("impossible values")
		}
	}
	return state, nil
}

// writeState replaces a record so that a kill leaves the old one or the new. Every command passes here
// several times, so a small record is overwritten in place, which takes no sync and works on a full disk.
func writeState(path string, state State, create bool) error {
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	flags := os.O_WRONLY
	if create {
		flags |= os.O_CREATE
	}
	f, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	padding := max(0, int(info.Size())-len(data))
	if len(data)+padding > pageSize {
		return atomicfile.WriteFile(path, data, 0o600)
	}
	_, err = f.Write(append(data, bytes.Repeat([]byte{' '}, padding)...))
	return err
}
