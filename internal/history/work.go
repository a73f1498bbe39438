package history

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"termux-mcp/fileops/lock"
	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
)

// What a Work notes down.
const (
	NoteTemp   = "temp"   // a temporary path, which is removed after a kill
	NoteMade   = "made"   // a new folder, which is removed after a kill if it is empty
	NoteChange = "change" // the id of the change that it is making
	NoteDone   = "done"   // every step has been made, so a kill no longer takes the change back
)

// Work is one operation in progress. It writes down what it begins, so that the next start can clear up if the process is
// killed. Where the folder cannot be written the operation goes on without that.
type Work struct {
	store *Store
	file  *os.File
}

// Work starts an operation, which must end with Close.
func (s *Store) Work() *Work { return &Work{store: s} }

// Note writes a line.
func (w *Work) Note(kind, value string) {
	if w.file == nil && w.store.Dir != "" {
		if w.file, _ = lock.OpenFile(w.store.Dir+"/work/"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL); w.file != nil {
			lock.Try(w.file)
		}
	}
	if w.file != nil {
		fmt.Fprintf(w.file, "%s %q\n", kind, value)
	}
}

// Paths are what must be flushed for the notes to outlast a power cut.
func (w *Work) Paths() []string {
	if w.file == nil {
		return nil
	}
	return []string{w.file.Name(), w.store.Dir + "/work"}
}

// Done notes that every step has been made, and returns what must be flushed for that to last. If nothing is left to
// clear up it ends the operation, which is cheaper to flush.
func (w *Work) Done(clean bool) []string {
	w.Note(NoteDone, "")
	paths := w.Paths()
	if clean && paths != nil {
		w.Close()
		return paths[1:]
	}
	return paths
}

// Close ends the operation.
func (w *Work) Close() {
	if w.file != nil {
		_ = os.Remove(w.file.Name())
		lock.Close(w.file)
		w.file = nil
	}
}

// Recover clears up after operations whose process was killed. When there were none it only lists an empty folder.
// It hands each unfinished change to settle, which must complete it or take it back; done says that all the steps had
// been made. If settle reports false, the next Recover tries again.
func (s *Store) Recover(settle func(j *Journal, done bool) bool) {
	if s.Dir == "" {
		return
	}
	for _, name := range names(s.Dir + "/work") {
		if !atomicfile.IsTemp(name) {
			s.sweep(s.Dir+"/work/"+name, settle)
		}
	}
}

func (s *Store) sweep(work string, settle func(*Journal, bool) bool) {
	f, err := lock.OpenFile(work, os.O_RDONLY)
	if err != nil {
		return
	}
	defer lock.Close(f)
	info, err := f.Stat()
	// An empty one may be so new that its owner has yet to lock it, and one that has gone has just been finished.
	if err != nil || info.Size() == 0 && time.Since(info.ModTime()) < time.Minute || !lock.Try(f) || !exists(work) {
		return
	}
	noted := map[string][]string{}
	for line := range lines(f) {
		kind, quoted, _ := strings.Cut(string(line), " ")
		if value, err := strconv.Unquote(quoted); err == nil {
			noted[kind] = append(noted[kind], value)
		}
	}
	// Changes come first, since taking one back may need what waits under a temporary name.
	for _, id := range noted[NoteChange] {
		s.withIndex(func(x *index) {
			if !x.get(Number(id)).stored() && exists(s.file(Number(id), liveFile)) {
				s.rebuild(x)
			}
		})
		j, err := s.Reopen(id)
		if errors.Is(err, ErrInUse) {
			return
		}
		if err == nil && !settle(j, len(noted[NoteDone]) > 0) {
			j.release()
			return
		}
		if err == nil {
			_ = j.Close()
		}
	}
	for _, temp := range noted[NoteTemp] {
		if atomicfile.IsTemp(temp) {
			s.Warn("a temporary file could not be removed", tree.Remove(temp))
		}
	}
	for _, dir := range slices.Backward(noted[NoteMade]) {
		if len(noted[NoteDone]) == 0 {
			_ = syscall.Rmdir(dir)
		}
	}
	_ = os.Remove(work)
}
