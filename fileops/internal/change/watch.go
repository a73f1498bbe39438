package change

import (
	"errors"
	"io"
	"os"
	"time"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/atomicfile"
)

// writerWait is how long an edit waits for another program to close the file.
const writerWait = 500 * time.Millisecond

var errHeldOpen = errors.New("another program has it open for writing, and what that writes next would be lost; stop it first")

// A watch keeps an edit from dropping what another program writes, for the moment in which the file is replaced.
// Other programs do not take our locks. The nil watch, of a step that is no edit, notices nothing.
type watch struct {
	step   *Step
	old    *os.File
	leased bool
}

// watch fails unless the file is still the one that the edit was made from, and nobody has it open for writing.
func (p *Plan) watch(s *Step) (*watch, error) {
	if !s.Edited {
		return nil, nil
	}
	f, _, err := s.path.OpenRegular()
	if err != nil {
		return nil, fault.ErrMeanwhile
	}
	w := &watch{step: s, old: f}
	for deadline := time.Now().Add(writerWait); ; time.Sleep(time.Millisecond) {
		var busy bool
		w.leased, busy = disk.Lease(f)
		if !busy {
			break
		}
		if time.Now().After(deadline) || p.ctx.Err() != nil {
			w.close()
			return nil, errHeldOpen
		}
	}
	if w.disturbed() {
		w.close()
		return nil, fault.ErrMeanwhile
	}
	return w, nil
}

// disturbed reports whether another program has written to the old file, or is about to.
func (w *watch) disturbed() bool {
	if w == nil {
		return false
	}
	now, err := w.old.Stat()
	was := w.step.Old
	// Shared storage may number a file anew, but there are no leases there either.
	return err != nil || now.Size() != was.Size() || !now.ModTime().Equal(was.ModTime()) ||
		w.leased && (!os.SameFile(now, was) || disk.LeaseWanted(w.old))
}

// rescue is for a rename, which cannot be swapped back: what reached the end of the old file in the last moment is added to the new.
func (w *watch) rescue() error {
	if w == nil {
		return nil
	}
	size := w.step.Old.Size()
	now, err := w.old.Stat()
	if err != nil || now.Size() <= size {
		return nil
	}
	return writeInto(w.step.path, os.O_APPEND, func(f *os.File) error {
		return atomicfile.Append(f, io.NewSectionReader(w.old, size, now.Size()-size))
	})
}

func (w *watch) close() {
	if w == nil {
		return
	}
	if w.leased {
		disk.EndLease(w.old)
	}
	_ = w.old.Close()
}
