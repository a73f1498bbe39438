package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"termux-mcp/internal/base/atomicfile"
)

const (
	// deletionPause is how long `rm -r` gets to show that it means the whole folder, and not one file.
	deletionPause = 200 * time.Millisecond
	deletionWait  = 2 * time.Second // for it to finish
)

// Restorer puts back the files that decide who gets in when the state folder is deleted under a daemon.
// A file that is deleted alone was meant to go, and is forgotten.
//
// It holds each file open instead of copying it, so that it sees every write made in place, and the mark that replace leaves.
type Restorer struct {
	dir      Dir
	restored func(error)

	mu    sync.Mutex
	paths []string
	held  map[string]*os.File // by path
}

// NewRestorer watches the folder for the daemon that holds sessionDir. It calls restored each time that it has made the folder again.
func (d Dir) NewRestorer(sessionDir *SessionDir, restored func(error)) *Restorer {
	r := &Restorer{dir: d, restored: restored, held: map[string]*os.File{}}
	// The lock is first, so that it is back before any token is. The last two show whether the folder is there.
	for _, name := range []string{lockedFile, tokenFile, clientsFile, certificateFile, formatFile} {
		r.paths = append(r.paths, d.join(name))
	}
	r.paths = append(r.paths, filepath.Join(sessionDir.Path, launchFile))
	// A file that has since been replaced cannot be put back, so each new one is opened at once.
	watch(string(d), r.refresh)
	return r
}

// Await restores the files at once if the folder is being deleted, which the watch would report only a moment later.
func (r *Restorer) Await() {
	r.mu.Lock()
	anyDeleted := slices.ContainsFunc(r.paths, r.deleted)
	r.mu.Unlock()
	if anyDeleted {
		r.refresh()
	}
}

func (r *Restorer) deleted(path string) bool { return r.held[path] != nil && missing(path) }

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// refresh puts the files back if the folder was deleted, and then opens those that are there now.
func (r *Restorer) refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	gone := slices.DeleteFunc(slices.Clone(r.paths), func(path string) bool { return !r.deleted(path) })
	if len(gone) > 0 {
		time.Sleep(deletionPause)
	}
	if slices.ContainsFunc(r.paths[len(r.paths)-2:], r.deleted) {
		r.restored(r.restore())
		gone = nil
	}
	for _, path := range r.paths {
		if f, err := os.Open(path); err == nil || slices.Contains(gone, path) {
			r.held[path].Close()
			r.held[path] = f
		}
	}
}

func (r *Restorer) restore() error {
	for deadline := time.Now().Add(deletionWait); !missing(string(r.dir)) && time.Now().Before(deadline); {
		time.Sleep(deletionPause / 10)
	}
	// Another process may have made a new token meanwhile, but the clients have the old one.
	for _, path := range r.paths {
		if err := putBack(r.held[path]); err != nil {
			return fmt.Errorf("the state folder %s was deleted, and cannot be made again: %w", r.dir, err)
		}
	}
	return nil
}

// outdated is the mode bit that marks a replaced file. On a file it means nothing else, so a read under way still succeeds.
const outdated = fs.ModeSticky

// replace writes a file of tokens. It marks the old one, which a Restorer may still hold, so that a revoked token never comes back.
func replace(path string, data []byte) error {
	old, _ := os.Open(path) // nil if there is none, and then its methods only fail
	defer old.Close()
	if err := atomicfile.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	_ = old.Chmod(0o600 | outdated)
	return nil
}

// putBack writes a deleted file again, unless it is nil or outdated.
func putBack(deleted *os.File) error {
	if deleted == nil {
		return nil
	}
	if info, err := deleted.Stat(); err != nil || info.Mode()&outdated != 0 {
		return err
	}
	data, err := io.ReadAll(io.NewSectionReader(deleted, 0, math.MaxInt64))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(deleted.Name()), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteFile(deleted.Name(), data, 0o600)
}

// poll stands in for watch where the system reports no changes.
func poll(changed func()) {
	changed()
	go func() {
		for range time.Tick(2 * time.Second) {
			changed()
		}
	}()
}
