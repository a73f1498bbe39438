// Package keeper starts commands, and keeps them through the death of any one process.
//
// One keeper process for each state folder is the parent and subreaper of every command. A daemon
// (here, a stdio process counts as one) is its Client. Both hold each command's pipes or terminal, so either
// replaces the other: a daemon starts a new keeper and hands it what the last one had, and the keeper
// follows the commands of a daemon that has gone until the next one takes them.
//
// To follow a command is to run its Job, which stores the output and the end, enforces the timeout,
// and starts a service again. Exactly one process follows a command at a time.
//
// The owner's functions in outside.go and detached.go need neither process. They use the records and /proc.
package keeper

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"termux-mcp/internal/base/proc"
)

// Options are what a keeper and its clients get from the program around them.
type Options struct {
	// Program starts a keeper process, which must call Serve. Without it, see ServeIfAsked.
	Program []string
	// Allowed says whether a client's service may be started again.
	Allowed func(client string) bool
	// Record returns what the Recorder needs for a command, or nil to leave it unrecorded. It runs in the daemon.
	Record   func(Spec) []byte
	Recorder Recorder
	// Borrow calls use if no process has the session folder, and keeps them out meanwhile. Without it,
	// a session.Manager looks at no session folder but its own, and starts no service as it opens.
	Borrow func(dir string, use func())
}

// Allows reports whether a client's service may be started again.
func (o Options) Allows(client string) bool { return o.Allowed == nil || o.Allowed(client) }

// Recorder keeps what commands destroy.
type Recorder interface {
	// Start calls fork exactly once, with the Recording's Files, and returns its error.
	Start(spec []byte, fork func([]*os.File) error) (Recording, error)
	// Resume goes on with the Files of a Recording whose keeper has died.
	Resume([]*os.File) (Recording, error)
}

// Recording is that of one command and all that it starts.
type Recording interface {
	// Files must outlive the keeper. The first hangs up when they are needed no more.
	Files() []*os.File
	// Result is stored with the command's record.
	Result() []byte
	// Done closes when the last recorded process has gone.
	Done() <-chan struct{}
}

// Spec is a command to start.
type Spec struct {
	ID, Client, Service string
	Run                 string // tells this start from a service's others, and names its recording
	Line                string // only the start of a long one
	Permanent           bool   // it is not to be recorded

	Argv, Env      Words // the first of Argv is a path, and Env is complete
	Dir, Stdin     Raw
	Terminal       bool
	Prefix, Linker string // as in proc.Spawner
	Recording      []byte // from Options.Record

	SessionDir Raw   // the folder of its record
	MaxOutput  int64 // of each stream
}

// Folder is the keeper's folder. It has the session folders, the keeper's socket and the services.
type Folder string

// Kind is "daemon" or "stdio" for a session folder in a state folder, and otherwise empty.
func Kind(dir string) string {
	kind, _, _ := strings.Cut(filepath.Base(dir), "-")
	if filepath.Base(filepath.Dir(dir)) != "sessions" || kind != "daemon" && kind != "stdio" {
		return ""
	}
	return kind
}

// FolderOf returns the Folder that a session folder is in. Another program's session folder, which may be anywhere, is its own.
func FolderOf(dir string) Folder {
	if Kind(dir) != "" {
		return Folder(filepath.Dir(dir))
	}
	return Folder(dir)
}

// FolderIn returns the Folder of a state folder.
func FolderIn(stateDir string) Folder { return Folder(filepath.Join(stateDir, "sessions")) }

// Dirs lists the session folders of every process, living or gone.
func (h Folder) Dirs() (dirs []string) {
	if filepath.Base(string(h)) != "sessions" {
		return []string{string(h)}
	}
	entries, _ := os.ReadDir(string(h))
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, h.join(entry.Name()))
		}
	}
	return dirs
}

func (h Folder) join(name string) string { return filepath.Join(string(h), name) }

// markVariable is in the environment of each command, as its id and the markSuffix, and of the keeper. It is how a process
// is found that has left its session and outlived the keeper.
const (
	markVariable = "TERMUX_MCP_SESSION"
	keeperMark   = "keeper"
)

// markSuffix is the same however the state folder is spelt.
func (h Folder) markSuffix() string {
	parent, _ := filepath.Abs(filepath.Dir(string(h)))
	if resolved, err := filepath.EvalSymlinks(parent); err == nil {
		parent = resolved
	}
	sum := sha256.Sum256([]byte(filepath.Join(parent, filepath.Base(string(h)))))
	return fmt.Sprintf("@%x", sum[:6])
}

func (h Folder) family() *proc.Family { return proc.NewFamily(markVariable, h.markSuffix()) }

// Why a command did not run to its own end. They are stored, and are values of session.Cause.
const (
	causeTimeout = "timeout"
	causeLost    = "crash"
	// CauseRevoked is that of a service whose client is no longer Allowed.
	CauseRevoked = "revoked"
)
