package undo

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"termux-mcp/fileops/lock"
	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
)

// Work is one operation in progress. It writes down what it begins, so that Sweep can clear up if the process is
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
	w.write("temp", temp)
	return temp
}

// Scratch is Temp in the store's own folder. It is empty where there is none.
func (w *Work) Scratch() string {
	if w.store.dir == "" {
		return ""
	}
	return w.Temp(w.store.dir + "/work")
}

// Note says that the operation is making or taking back the change with that id.
func (w *Work) Note(id string) { w.write("change", id) }

func (w *Work) write(kind, value string) {
	if w.journal == nil && w.store.dir != "" {
		if w.journal, _ = lock.OpenFile(w.store.dir+"/work/"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL); w.journal != nil {
			lock.Try(w.journal)
		}
	}
	if w.journal != nil {
		_, _ = fmt.Fprintf(w.journal, "%s %q\n", kind, value)
	}
}

// Close removes the temporary paths and drops the old changes for which there is no more room.
func (w *Work) Close() {
	for _, temp := range w.temps {
		_ = tree.Remove(temp)
	}
	if w.crowded {
		w.store.trim()
	}
	if w.journal != nil {
		_ = os.Remove(w.journal.Name())
		lock.Close(w.journal)
	}
}

// Sweep clears up after operations whose process was killed. When there were none it only lists an empty folder.
func (s *Store) Sweep() {
	if s.dir == "" {
		return
	}
	entries, _ := os.ReadDir(s.dir + "/work")
	swept := false
	for _, entry := range entries {
		if !atomicfile.IsTemp(entry.Name()) && s.sweep(s.dir+"/work/"+entry.Name()) {
			swept = true
		}
	}
	if swept {
		_ = s.update(func(l *ledger) error { *l = s.rebuild(l.next); return nil })
		if s.budget > 0 {
			s.trim()
		}
	}
}

func (s *Store) sweep(journal string) bool {
	f, err := lock.OpenFile(journal, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer lock.Close(f)
	// An empty journal may be so new that its owner has yet to lock it.
	if info, err := f.Stat(); err != nil || info.Size() == 0 && time.Since(info.ModTime()) < time.Minute || !lock.Try(f) {
		return false
	}
	if _, err := os.Lstat(journal); err != nil { // Its owner has just finished.
		return false
	}
	data, _ := io.ReadAll(io.LimitReader(f, maxRecordBytes))
	for line := range strings.Lines(string(data)) {
		kind, quoted, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch value, _ := strconv.Unquote(quoted); {
		case kind == "temp" && atomicfile.IsTemp(value):
			_ = tree.Remove(value)
		case kind == "change":
			s.settle(value)
		}
	}
	return os.Remove(journal) == nil
}

// settle retires a change that a kill left with nothing to take back: it was not yet made, or already taken back.
func (s *Store) settle(id string) {
	r, err := s.Hold(id)
	if err != nil {
		return
	}
	defer r.Close()
	// A folder's fingerprint does not show that it is the same folder, so what was kept of one stays.
	restored := r.Before != tree.Folder && tree.Sum(string(r.Path)) == r.Before
	if restored && r.From != "" && tree.Sum(string(r.From)) == "" {
		restored = false // A move onto an equal file.
	}
	if restored || !s.Whole(r.Change) {
		r.Undone()
	}
}
