package session

import (
	"slices"
	"time"

	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
)

// Record is what is known of a session.
type Record struct {
	ID       string    `json:"id"`
	Command  string    `json:"command"` // its first 2000 bytes
	Dir      string    `json:"cwd"`
	Client   string    `json:"client,omitempty"` // the name of whoever started it
	Path     string    `json:"path,omitempty"`   // the first 2000 bytes of its PATH
	Pid      int       `json:"pid"`              // the id of its process session
	Terminal bool      `json:"pty,omitempty"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended,omitzero"`
	Running  bool      `json:"running,omitempty"`   // the shell, or a child that holds its output
	ExitCode *int      `json:"exit_code,omitempty"` // the shell's, once it is known
	Signal   string    `json:"signal,omitempty"`
	EndedBy  Cause     `json:"ended_by,omitempty"`
	Escaped  bool      `json:"escaped,omitempty"` // a process that no signal reached held the output to the end
	Bytes    [2]int64  `json:"bytes"`             // written, by Stream
	Shown    [2]int64  `json:"shown"`             // covered so far by replies to the client without a name, by Stream

	Service     string    `json:"service,omitempty"`      // its name, if it is one
	Restarts    int       `json:"restarts,omitempty"`     // of a service
	RestartAt   time.Time `json:"restart_at,omitzero"`    // when a service that has exited starts again
	LeftRunning string    `json:"left_running,omitempty"` // the pids of the detached processes that ending it left working
	FileChanges string    `json:"file_changes,omitempty"` // the recorder's result, as JSON
	NoKeeper    bool      `json:"no_keeper,omitempty"`    // it had no keeper, so it ends with this process and is not recorded
}

func recordOf(s store.State) Record {
	return Record{
		ID: s.ID, Command: s.Command, Dir: s.Dir, Client: s.Client, Path: s.Path, Pid: s.Pid, Terminal: s.Terminal,
		Started: s.Started, Ended: s.Ended, Running: s.Running, ExitCode: s.ExitCode, Signal: s.Signal,
		EndedBy: Cause(s.EndedBy), Escaped: s.Escaped, Bytes: s.Bytes, Shown: s.Shown,
		Service: s.Service, Restarts: s.Restarts, RestartAt: s.RestartAt, LeftRunning: s.LeftRunning, FileChanges: s.FileChanges, NoKeeper: s.NoKeeper,
	}
}

// Cause is why a command did not run to its own end. It is stored, so no value may change.
type Cause string

// The causes.
const (
	TimedOut      Cause = "timeout"
	Killed        Cause = "kill" // by a client
	Cancelled     Cause = "cancel"
	Stopped       Cause = "stop"    // the daemon shut down
	Lost          Cause = "crash"   // the daemon and the keeper both died
	Restarted     Cause = "restart" // the daemon restarted, and the command could not outlive it
	Locked        Cause = "lock"
	KilledByOwner Cause = "owner"
	revoked       Cause = keeper.CauseRevoked
)

// CutOff reports whether the command was ended by something other than itself, its timeout or a client.
func (r Record) CutOff() bool {
	return slices.Contains([]Cause{Stopped, Lost, Restarted, Locked, KilledByOwner, revoked}, r.EndedBy)
}

// Stream is one of a command's two outputs.
type Stream int

// The streams.
const (
	Stdout Stream = iota
	Stderr
)

func (s Stream) String() string { return [...]string{"stdout", "stderr"}[s] }
