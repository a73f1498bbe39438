package undo

import (
	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/history"
)

// Record is a change in use, which is safe from being dropped until Close.
type Record struct {
	Change
	store   *history.Store
	journal *history.Journal
}

// Hold is Get for someone who will take the change back.
func (s *Store) Hold(id string) (*Record, error) {
	j, err := s.store.Reopen(id)
	if err != nil {
		return nil, err
	}
	return &Record{changeOf(j.Summary()), s.store, j}, nil
}

// KeptPath is the path for what the change replaces.
func (r *Record) KeptPath() string { return r.store.OldSlot(r.ID) }

// Save stores r.Change again, for a change without steps.
func (r *Record) Save() error { return r.journal.Rewrite(convert[history.Change](r.Change)) }

// SaveSteps stores steps, or stores them again.
func (r *Record) SaveSteps(steps ...Step) error {
	return r.journal.Save(convert[[]*history.Step](steps)...)
}

// Sync flushes the record.
func (r *Record) Sync() { _ = r.journal.Sync() }

// Close lets the record be dropped when its turn comes.
func (r *Record) Close() { _ = r.journal.Close() }

// Drop forgets a change that was not made.
func (r *Record) Drop() { r.journal.Drop() }

// Undone marks the change as taken back and frees what it kept.
func (r *Record) Undone() {
	r.Close()
	record, _ := r.store.Read(r.ID)
	taken := r.store.NewUndoneSteps(record)
	for _, step := range record.Steps {
		taken.Add(step)
	}
	r.store.Warn("change "+r.ID+" could not be cleared away", r.store.MarkUndone(taken))
}

// Work is one operation in progress. It writes down what it begins, so that the next start can clear up after a kill.
type Work struct {
	store *history.Store
	work  *history.Work
	temps []string
}

// Work starts an operation, which must end with Close.
func (s *Store) Work() *Work { return &Work{store: s.store, work: s.store.Work()} }

// Begin stores c under a new id.
func (w *Work) Begin(c Change) (*Record, error) {
	j, err := w.store.Begin(convert[history.Change](c))
	if err != nil {
		return nil, err
	}
	w.Note(j.ID)
	return &Record{convert[Change](j.Change), w.store, j}, nil
}

// Temp returns a name in dir. Whatever has that name when the operation ends, or is killed, is removed.
func (w *Work) Temp(dir string) string {
	temp := atomicfile.TempName(dir)
	w.temps = append(w.temps, temp)
	w.NoteTemp(temp)
	return temp
}

// Scratch is Temp in the store's own folder. It is empty where there is none.
func (w *Work) Scratch() string {
	if w.store.Dir == "" {
		return ""
	}
	return w.Temp(w.store.Dir + "/work")
}

// NoteTemp has a temporary path removed after a kill. Otherwise that is up to the caller.
func (w *Work) NoteTemp(path string) { w.work.Note(history.NoteTemp, path) }

// NoteMade has a new folder removed after a kill, if it is empty then.
func (w *Work) NoteMade(dir string) { w.work.Note(history.NoteMade, dir) }

// Note says that the operation is making or taking back the change with that id.
func (w *Work) Note(id string) { w.work.Note(history.NoteChange, id) }

// NoteDone says that every step has been made. From here on a kill no longer takes the change back.
func (w *Work) NoteDone() { w.work.Note(history.NoteDone, "") }

// Trim drops the old changes for which there is no more room, and returns them.
func (w *Work) Trim() []Change { return convert[[]Change](w.store.Trim()) }

// Close removes the temporary paths, and trims the history.
func (w *Work) Close() {
	for _, temp := range w.temps {
		_ = tree.Remove(temp)
	}
	w.Trim()
	w.work.Close()
}
