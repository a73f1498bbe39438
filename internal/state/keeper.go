package state

import (
	"errors"
	"fmt"
	"io/fs"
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

// Keeper holds a daemon's copy of the files that decide who gets in, and puts them back when the state
// folder is deleted under it. A file that is deleted alone was meant to go, and is forgotten.
type Keeper struct {
	dir      Dir
	restored func(error)

	mu     sync.Mutex
	paths  []string
	copies map[string][]byte // by path
}

// Keep starts to keep the folder of the daemon that holds ring. It calls restored each time that it has made the folder again.
func (d Dir) Keep(ring *Ring, restored func(error)) *Keeper {
	k := &Keeper{dir: d, restored: restored, copies: map[string][]byte{}}
	// The lock is first, so that it is back before any token is. The last two show whether the folder is there.
	for _, name := range []string{lockedFile, tokenFile, clientsFile, certificateFile, formatFile} {
		k.paths = append(k.paths, d.join(name))
	}
	k.paths = append(k.paths, filepath.Join(ring.Path, launchFile))
	// A stale copy could bring a revoked token back, so the copies follow every change.
	watch(string(d), k.sync)
	return k
}

// Await returns once the files are as they should be. A deletion may be under way,
// which the watch reports only a moment later.
func (k *Keeper) Await() {
	k.mu.Lock()
	lost := slices.ContainsFunc(k.paths, k.lost)
	k.mu.Unlock()
	if lost {
		k.sync()
	}
}

func (k *Keeper) lost(path string) bool {
	_, kept := k.copies[path]
	return kept && missing(path)
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// sync puts the files back if the folder was deleted, and otherwise brings the copies up to date.
func (k *Keeper) sync() {
	k.mu.Lock()
	defer k.mu.Unlock()
	gone := slices.DeleteFunc(slices.Clone(k.paths), func(path string) bool { return !k.lost(path) })
	if len(gone) > 0 {
		time.Sleep(deletionPause)
	}
	if slices.ContainsFunc(k.paths[len(k.paths)-2:], k.lost) {
		k.restored(k.restore())
		return
	}
	for _, path := range gone {
		delete(k.copies, path)
	}
	for _, path := range k.paths {
		if data, err := os.ReadFile(path); err == nil {
			k.copies[path] = data
		}
	}
}

func (k *Keeper) restore() error {
	for deadline := time.Now().Add(deletionWait); !missing(string(k.dir)) && time.Now().Before(deadline); {
		time.Sleep(deletionPause / 10)
	}
	// Another process may have made a new token meanwhile, but the clients have the old one.
	var errs []error
	for _, path := range k.paths {
		if data, kept := k.copies[path]; kept {
			errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o700), atomicfile.WriteFile(path, data, 0o600))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("the state folder %s was deleted, and cannot be made again: %w", k.dir, err)
	}
	return nil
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
