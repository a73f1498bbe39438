package history

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
)

// Reconcile rebuilds the index if it does not fit the journals, as after a power cut or an upgrade, and closes the
// changes whose writer has gone. Call it at start-up, after Recover.
func (s *Store) Reconcile() {
	var abandoned []row
	s.withIndex(func(x *index) {
		extensions := s.journalFiles()
		if !x.agrees(extensions) || exists(s.Dir+"/trash") {
			s.rebuild(x)
		} else {
			s.allErased.Store(len(extensions) == int(x.stored()))
		}
		for _, r := range x.rows {
			if r.state <= open {
				abandoned = append(abandoned, r)
			}
		}
	})
	unsettled := len(names(s.Dir+"/work")) > 0
	for _, r := range abandoned {
		record, err := s.record(r, true)
		if r.state == pending && unsettled {
			continue
		}
		if err != nil {
			s.drop(r)
		} else if j, err := s.Reopen(record.ID); err == nil && j.Transient {
			j.Drop()
		} else if err == nil {
			s.Warn("change "+j.ID+" could not be closed", j.Close())
		}
	}
	s.background.Go(func() { _ = tree.Remove(s.Dir + "/dropped") }) // Format 2 removed things there.
}

// journalFiles returns the extension of each journal in changes/, by its number.
func (s *Store) journalFiles() map[int64]string {
	names := names(s.Dir + "/changes")
	extensions := make(map[int64]string, len(names))
	for _, name := range names {
		ext := filepath.Ext(name)
		if number := Number(name[:len(name)-len(ext)]); number > 0 && ext != keptFile {
			extensions[number] = ext
		}
	}
	return extensions
}

func names(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return names
}

// agrees reports whether the index has a fitting row for each journal, and no others.
func (x *index) agrees(extensions map[int64]string) bool {
	for number, ext := range extensions {
		r := x.get(number)
		if r.stored() == (ext == goneFile) || (r.state == undone) != (ext == undoneFile) {
			return false
		}
	}
	return !slices.ContainsFunc(x.rows, func(r row) bool { return r.stored() && extensions[r.number] == "" })
}

// rebuild makes the index anew from the journals.
func (s *Store) rebuild(x *index) {
	for _, name := range names(s.Dir + "/trash") {
		_ = os.MkdirAll(s.Dir+"/changes", 0o700)
		s.Warn("a change could not be taken over", atomicfile.Rename(s.Dir+"/trash/"+name, s.Dir+"/changes/"+name))
	}
	_, _ = os.Remove(s.Dir+"/trash"), os.Remove(s.Dir+"/ledger")
	rows := []row{{number: x.next() - 1, state: void}}
	for number, ext := range s.journalFiles() {
		rows = append(rows, s.recount(number, ext))
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.number, b.number) })
	x.rows, x.stale = nil, true
	for _, r := range rows {
		if r.number > 0 {
			x.apply(r)
		}
	}
}

// recount makes a row from a journal. One that is damaged gets the longest retention, by the time of its file.
func (s *Store) recount(number int64, ext string) row {
	record, err := s.read(number, ext, true)
	r := newRow(record.Change, live)
	if info, statErr := os.Stat(s.file(number, ext)); record.ID == "" && statErr == nil {
		r = newRow(Change{Time: info.ModTime(), Retention: Deleted}, live)
	}
	for _, step := range record.Steps {
		r.count(s, step, 1)
	}
	r.number, r.unmeasured = number, true
	switch {
	case ext == goneFile || errors.Is(err, fs.ErrNotExist):
		r.state = void
	case ext == undoneFile:
		r.state, r.bytes, r.unmeasured = undone, 0, false
	case record.Transient:
		r.state = pending
	case record.Op == OpCommand && record.End.IsZero():
		r.state = open
	}
	return r
}
