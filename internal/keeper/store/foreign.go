package store

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
)

// These functions work on one session of a folder that the caller has not opened.

// OpenOne loads one running session, for the keeper to go on with while its folder has no owner.
func OpenOne(dir, id string, maxOutput int64) (*Entry, error) {
	state, err := ReadOne(dir, id)
	if err != nil {
		return nil, err
	}
	if !state.Running {
		return nil, errors.New("it has finished")
	}
	return newStore(Options{Dir: dir, MaxOutput: maxOutput, MaxSpool: math.MaxInt64, Warn: func(error) {}}).load(state), nil
}

// Peek gives a session as it is on disk now. Nothing that is done to the entry is stored.
func Peek(dir string, state State) *Entry {
	s := newStore(Options{Dir: dir, MaxSpool: math.MaxInt64})
	s.Release()
	e := &Entry{ID: state.ID, store: s, state: state}
	for stream := range e.Output {
		e.Output[stream], _ = e.loadStream(stream)
	}
	return e
}

// Move moves a session to another folder. The record goes last, so a move that was cut short can be repeated.
func Move(from, to, id string) error {
	for _, suffix := range []string{".stdout", ".stdout.tail", ".stderr", ".stderr.tail", ExitSuffix, CauseSuffix, recordSuffix} {
		err := os.Rename(filepath.Join(from, id+suffix), filepath.Join(to, id+suffix))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Take moves a session here from a folder that has no owner, and loads it as Open would.
func (s *Store) Take(from, id string) (*Entry, error) {
	if err := Move(from, s.opts.Dir, id); err != nil {
		return nil, err
	}
	state, err := ReadOne(s.opts.Dir, id)
	if err != nil {
		return nil, err
	}
	return s.load(state), nil
}
