package store

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"termux-mcp/session/spool"
)

// The files that other processes leave beside a running command's record.
const (
	ExitSuffix  = ".exit"
	CauseSuffix = ".cause"
)

// Entry is one session's record and output.
type Entry struct {
	ID     string
	Output [2]*spool.Buffer // stdout and stderr

	store      *Store
	service    bool
	overflowed [2]bool   // each is used only by its stream's one writer
	mirrors    [2]mirror // the same

	mu      sync.Mutex
	state   State
	onDisk  bool
	removed bool
}

// State returns what is known now.
func (e *Entry) State() State {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.current()
}

func (e *Entry) current() State {
	state := e.state
	for stream, buffer := range e.Output {
		state.Bytes[stream] = buffer.Total()
	}
	return state
}

// Stored reports whether another process could find the entry, which a full disk may prevent.
func (e *Entry) Stored() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.onDisk
}

// Update changes the state, and has it on disk before anyone sees it.
func (e *Entry) Update(change func(*State)) {
	e.mu.Lock()
	change(&e.state)
	deleted := e.save()
	e.mu.Unlock()
	if deleted {
		e.store.Repair()
	}
}

// save writes the record, and reports whether someone had deleted it or its folder.
func (e *Entry) save() (deleted bool) {
	if e.removed || e.store.released.Load() {
		return false
	}
	path, state := e.store.path(e.ID, recordSuffix), e.current()
	err := writeState(path, state, !e.onDisk)
	deleted = errors.Is(err, fs.ErrNotExist)
	if deleted {
		err = errors.Join(os.MkdirAll(e.store.opts.Dir, 0o700), writeState(path, state, true))
	}
	e.onDisk = err == nil
	if err != nil {
		e.store.warnUnsaved(err)
	}
	return deleted && err == nil
}

// Append adds output that has been read.
func (e *Entry) Append(stream int, data []byte) {
	e.Output[stream].Append(data)
	// The next daemon takes the size of the file for the total, unless the record has a larger one.
	if !e.overflowed[stream] && e.Output[stream].Overflowed() {
		e.overflowed[stream] = true
		e.Update(func(*State) {})
	}
	if e.overflowed[stream] && e.service {
		e.mirrorTail(stream)
	}
}

// Finish closes the output and makes the record final. The entry is then in no queue, and counts as Unseen if we die.
func (e *Entry) Finish(change func(*State)) {
	for _, buffer := range e.Output {
		buffer.Close()
		buffer.Save()
	}
	e.Update(func(s *State) {
		change(s)
		s.Running, s.Ended, s.Queue, s.TailAt = false, time.Now(), Unseen, [2]int64{}
	})
}

// Suspend saves all of a running command's output for the next process.
func (e *Entry) Suspend() {
	for _, buffer := range e.Output {
		buffer.Suspend()
	}
	e.Update(func(s *State) { s.TailAt = [2]int64{} })
}

// Remove deletes a finished session. Its record goes first, so a kill leaves only files for sweep.
func (e *Entry) Remove() {
	e.store.forget(e)
	e.mu.Lock()
	e.removed = true
	for _, suffix := range []string{recordSuffix, ExitSuffix, CauseSuffix} {
		_ = syscall.Unlink(e.store.path(e.ID, suffix)) // the last two are rarely there
	}
	e.mu.Unlock()
	e.dropOutput()
}

func (e *Entry) dropOutput() {
	for _, buffer := range e.Output {
		buffer.Remove()
	}
}
