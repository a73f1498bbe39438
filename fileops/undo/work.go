package undo

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/lock"
	"termux-mcp/internal/base/atomicfile"
)

// Work is one operation in progress. It writes down what it begins, so that the next start can clear up if the process is
// killed. Where the folder cannot be written the operation goes on without that.
type Work struct {
	store   *Store
	journal *os.File
	temps   []string
	crowded bool // a change was begun that leaves the store over its limits
}

// Work starts an operation, which must end with Close.
func (s *Store) Work() *Work { return &Work{store: s} }

// Temp returns a name in dir. Whatever has that name when the operation ends, or is killed, is removed.
func (w *Work) Temp(dir string) string {
	temp := atomicfile.TempName(dir)
	w.temps = append(w.temps, temp)
	w.NoteTemp(temp)
	return temp
}

// Scratch is Temp in the store's own folder. It is empty where there is none.
func (w *Work) Scratch() string {
	if w.store.dir == "" {
		return ""
	}
	return w.Temp(w.store.dir + "/work")
}

// NoteTemp has a temporary path removed after a kill. Otherwise that is up to the caller.
func (w *Work) NoteTemp(path string) { w.write("temp", path) }

// NoteMade has a new folder removed after a kill, if it is empty then.
func (w *Work) NoteMade(dir string) { w.write("made", dir) }

// Note says that the operation is making or taking back the change with that id.
func (w *Work) Note(id string) { w.write("change", id) }

// NoteDone says that every step has been made. From here on a kill no longer takes the change back.
func (w *Work) NoteDone() { w.write("done", "") }

func (w *Work) write(kind, value string) {
	if w.journal == nil && w.store.dir != "" {
		f, err := lock.OpenFile(w.store.dir+"/work/"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
		if err != nil {
			return
		}
		lock.Try(f)
		w.journal = f
	}
	if w.journal != nil {
		fmt.Fprintf(w.journal, "%s %q\n", kind, value)
	}
}

// Trim drops the old changes for which there is no more room, and returns them.
func (w *Work) Trim() []Change {
	if !w.crowded {
		return nil
	}
	w.crowded = false
	return w.store.trim()
}

// Close removes the temporary paths, and trims the history.
func (w *Work) Close() {
	for _, temp := range w.temps {
		_ = disk.At(temp).Remove()
	}
	w.Trim()
	if w.journal != nil {
		_ = os.Remove(w.journal.Name())
		lock.Close(w.journal)
	}
}

// Sweep clears up after operations whose process was killed. When there were none it only lists an empty folder.
// It leaves a change that has steps to Recover.
func (s *Store) Sweep() { s.Recover(nil) }

// Recover is Sweep that hands each unfinished change with steps to settle, which must complete it or take it back.
// done says that all the steps had been made. If settle reports false, the next Recover tries again.
func (s *Store) Recover(settle func(r *Record, done bool) bool) {
	if s.dir == "" {
		return
	}
	dropped, _ := os.ReadDir(s.dir + "/dropped")
	for _, entry := range dropped {
		s.background.Go(func() { s.remove(s.dir + "/dropped/" + entry.Name()) })
	}
	entries, _ := os.ReadDir(s.dir + "/work")
	swept := false
	for _, entry := range entries {
		if !atomicfile.IsTemp(entry.Name()) && s.sweep(s.dir+"/work/"+entry.Name(), settle) {
			swept = true
		}
	}
	if !swept {
		return
	}
	s.Warn("the undo history cannot be counted", s.update(func(l *ledger) error {
		*l = s.rebuild(l.next)
		return nil
	}))
	if s.budget > 0 {
		s.trim()
	}
}

func (s *Store) sweep(journal string, settle func(*Record, bool) bool) bool {
	f, err := lock.OpenFile(journal, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer lock.Close(f)
	info, err := f.Stat()
	// An empty journal may be so new that its owner has yet to lock it.
	if err != nil || info.Size() == 0 && time.Since(info.ModTime()) < time.Minute || !lock.Try(f) {
		return false
	}
	if !disk.At(journal).Exists() { // Its owner has just finished.
		return false
	}
	noted := map[string][]string{}
	for line := range lines(f) {
		kind, quoted, _ := strings.Cut(string(line), " ")
		value, err := strconv.Unquote(quoted)
		if err == nil {
			noted[kind] = append(noted[kind], value)
		}
	}
	// Changes come first, since taking one back may need what waits under a temporary name.
	for _, id := range noted["change"] {
		if !s.settle(id, len(noted["done"]) > 0, settle) {
			return false
		}
	}
	for _, temp := range noted["temp"] {
		if atomicfile.IsTemp(temp) {
			s.Warn("a temporary file could not be removed", disk.At(temp).Remove())
		}
	}
	for _, dir := range slices.Backward(noted["made"]) {
		_ = syscall.Rmdir(dir)
	}
	return os.Remove(journal) == nil
}

func (s *Store) settle(id string, done bool, settle func(*Record, bool) bool) bool {
	r, err := s.Hold(id)
	if err != nil {
		_, err = s.Get(id)
		return err != nil // Otherwise it is only in use.
	}
	defer r.Close()
	if r.Steps > 0 {
		return settle != nil && settle(r, done)
	}
	// A change without steps is retired if there is nothing to take back: it was not yet made, or already taken back.
	// A folder's fingerprint does not show that it is the same folder, so what was kept of one stays.
	restored := r.Before != disk.Folder && disk.At(string(r.Path)).Sum() == r.Before
	if restored && r.From != "" && !disk.At(string(r.From)).Exists() {
		restored = false // A move onto an equal file.
	}
	if restored || !s.Whole(r.Change) {
		r.Undone()
	}
	return true
}
