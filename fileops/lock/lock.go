// Package lock holds locks on paths, between goroutines and between processes. Each path is one byte of one lock file,
// which lies in the state folder because Android's shared storage has no locks. The kernel frees those of a killed process.
package lock

import (
	"context"
	"errors"
	"hash/fnv"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"
)

const (
	maxWait = time.Minute
	// maxKeys is how many keys are locked one by one. The kernel keeps a file's locks in a list, so thousands would be slow.
	maxKeys = 64
	// everyone is the weight of a holder that locks all keys at once.
	exclusive = 1 << 30
)

var errBusy = errors.New("another change to it has been running for over a minute; try again when that is done")

// Set hands out the locks of one lock file.
type Set struct {
	path    string
	holders *semaphore.Weighted

	mu    sync.Mutex
	taken map[int64]chan struct{} // closed on release
}

// NewSet uses the lock file at path. Where that is empty or cannot be opened, locks hold within this Set only:
// a broken state folder must not stop a write.
func NewSet(path string) *Set {
	return &Set{path: path, holders: semaphore.NewWeighted(exclusive), taken: map[int64]chan struct{}{}}
}

// Holder holds the locks of one operation.
type Holder struct {
	set     *Set
	file    *os.File
	weight  int64 // what it has of set.holders
	offsets []int64
}

// Holder returns one that holds nothing yet.
func (s *Set) Holder() *Holder { return &Holder{set: s} }

// Lock takes the keys, in an order that all holders share. Case is ignored, as shared storage ignores it.
// A first call with very many keys takes every key there is.
func (h *Holder) Lock(ctx context.Context, keys ...string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, errBusy)
	defer cancel()
	if h.weight == 0 {
		if err := h.enter(ctx, len(keys) > maxKeys); err != nil {
			return err
		}
	}
	if h.weight == exclusive {
		return h.lockBytes(ctx, 0, 0)
	}
	var offsets []int64
	for _, key := range keys {
		hash := fnv.New64a()
		hash.Write([]byte(strings.ToLower(key)))
		offsets = append(offsets, int64(hash.Sum64()>>2))
	}
	slices.Sort(offsets)
	for _, offset := range offsets {
		if slices.Contains(h.offsets, offset) {
			continue
		}
		if err := h.set.take(ctx, offset); err != nil {
			return err
		}
		h.offsets = append(h.offsets, offset)
		if err := h.lockBytes(ctx, offset, 1); err != nil {
			return err
		}
	}
	return nil
}

func (h *Holder) enter(ctx context.Context, all bool) error {
	weight := int64(1)
	if all {
		weight = exclusive
	}
	if h.set.holders.Acquire(ctx, weight) != nil {
		return context.Cause(ctx)
	}
	h.weight = weight
	if h.set.path != "" {
		h.file, _ = OpenFile(h.set.path, os.O_RDWR|os.O_CREATE)
	}
	return nil
}

// lockBytes keeps other processes out. A length of 0 means all bytes.
func (h *Holder) lockBytes(ctx context.Context, start, length int64) error {
	if h.file == nil {
		return nil
	}
	return retry(ctx, func() bool {
		err := unix.FcntlFlock(h.file.Fd(), setLock(), &unix.Flock_t{Type: unix.F_WRLCK, Start: start, Len: length})
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
			return false
		}
		// Phones with a kernel before 3.15 lack such locks; one lock for all paths is slower but as safe.
		return err == nil || Try(h.file)
	})
}

// Release frees all that h holds.
func (h *Holder) Release() {
	if h.file != nil {
		// A child between fork and exec shares the descriptor, so closing alone may not unlock at once.
		_ = unix.FcntlFlock(h.file.Fd(), setLock(), &unix.Flock_t{Type: unix.F_UNLCK})
		Close(h.file)
	}
	h.set.mu.Lock()
	defer h.set.mu.Unlock()
	for _, offset := range h.offsets {
		close(h.set.taken[offset])
		delete(h.set.taken, offset)
	}
	h.set.holders.Release(h.weight)
	h.file, h.weight, h.offsets = nil, 0, nil
}

func (s *Set) take(ctx context.Context, offset int64) error {
	for {
		s.mu.Lock()
		released, busy := s.taken[offset]
		if !busy {
			s.taken[offset] = make(chan struct{})
		}
		s.mu.Unlock()
		if !busy {
			return nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// setLock is F_OFD_SETLK, whose locks belong to an open file and not to the whole process.
func setLock() int {
	if runtime.GOOS == "darwin" {
		return 90
	}
	return 37
}

// retry stands in for a blocking lock call, which could be neither cancelled nor timed.
func retry(ctx context.Context, try func() bool) error {
	for pause := 100 * time.Microsecond; !try(); pause = min(2*pause, 10*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Try locks the whole of f and reports false if someone else has. Where there are no locks it reports true.
func Try(f *os.File) bool {
	err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	return !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR)
}

// Close frees the lock of Try and closes f.
func Close(f *os.File) {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_UN)
	_ = f.Close()
}

// OpenFile opens a private file, and makes its private folder if that is missing.
func OpenFile(path string, flag int) (*os.File, error) {
	// With O_NONBLOCK, Go spends four system calls less on finding out that a file cannot be polled.
	f, err := os.OpenFile(path, flag|unix.O_NONBLOCK, 0o600)
	if errors.Is(err, os.ErrNotExist) && flag&os.O_CREATE != 0 {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		return os.OpenFile(path, flag, 0o600)
	}
	return f, err
}
