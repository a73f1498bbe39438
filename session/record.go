package session

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	recordSuffix   = ".json"
	maxRecordBytes = 64 << 10
	maxCommandKept = 2000
)

// Record is what is known of a session. It is stored as ID.json, beside ID.stdout and
// ID.stderr and their .tail files, so a field may be added but never renamed.
type Record struct {
	ID       string    `json:"id"`
	Command  string    `json:"command"` // its first 2000 bytes
	Dir      string    `json:"cwd"`
	Pid      int       `json:"pid"`
	Terminal bool      `json:"pty,omitempty"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended,omitzero"`
	Running  bool      `json:"running,omitempty"`   // the shell, or a child that holds its output
	ExitCode *int      `json:"exit_code,omitempty"` // the shell's, once it is known
	Signal   string    `json:"signal,omitempty"`
	EndedBy  Cause     `json:"ended_by,omitempty"`
	Escaped  bool      `json:"escaped,omitempty"` // a process that no signal reached held the output to the end
	Bytes    [2]int64  `json:"bytes"`             // written, by Stream
	Shown    [2]int64  `json:"shown"`             // covered by replies so far, by Stream
}

// Cause is why a command did not run to its own end.
type Cause string

// The causes.
const (
	TimedOut  Cause = "timeout"
	Killed    Cause = "kill"
	Cancelled Cause = "cancel"
	Stopped   Cause = "stop"  // the daemon shut down
	Lost      Cause = "crash" // the daemon died first
)

// CutOff reports whether the daemon ended before the command did.
func (r Record) CutOff() bool { return r.EndedBy == Stopped || r.EndedBy == Lost }

// Stream is one of a command's two outputs.
type Stream int

// The streams.
const (
	Stdout Stream = iota
	Stderr
)

func (s Stream) String() string { return [...]string{"stdout", "stderr"}[s] }

// Records reads a ring's records, oldest first, without changing anything.
// Each damaged one is reported and left out.
func Records(dir string, damaged func(error)) []Record {
	entries, _ := os.ReadDir(dir)
	var records []Record
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), recordSuffix)
		if !ok {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if record, err := readRecord(path, id); err == nil {
			records = append(records, record)
		} else {
			damaged(fmt.Errorf("skipped the damaged session record %s: %w", path, err))
		}
	}
	slices.SortFunc(records, byStart)
	return records
}

func byStart(a, b Record) int { return a.Started.Compare(b.Started) }

func readRecord(path, id string) (record Record, err error) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxRecordBytes {
		return record, errors.New("not a small file")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return record, err
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return record, err
	}
	if record.ID != id || min(record.Bytes[0], record.Bytes[1], record.Shown[0], record.Shown[1]) < 0 {
		return record, errors.New("impossible values")
	}
	return record, nil
}

const idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"

// newID makes six random characters and two that check them. The check tells an evicted id
// from a mistyped one, with no list of old ids to keep.
func newID() string {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // never fails
	for i := range id {
		id[i] = idAlphabet[id[i]%32]
	}
	id[0] = 'a' + id[0]%8 // a letter, so that no client takes the id for a number
	return withCheck(string(id))
}

func withCheck(random string) string {
	sum := crc32.ChecksumIEEE([]byte(random))
	return random + string([]byte{idAlphabet[sum%32], idAlphabet[sum/32%32]})
}

func wasIssued(id string) bool { return len(id) == 8 && withCheck(id[:6]) == id }
