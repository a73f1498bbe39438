package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/keeper"
)

const (
	maxSessionDirs = 64 // processes of one kind that share a state folder
	claimWait      = 10 * time.Second
)

// SessionDir is a folder of sessions that this process holds until it ends.
type SessionDir struct {
	Path string

	mu        sync.Mutex
	lock      *os.File // nil once released
	announced []byte
}

// ClaimSessionDir takes the first session folder of a kind ("daemon" or "stdio") that no living process holds,
// so a restart finds its sessions again and a second process gets its own.
func (d Dir) ClaimSessionDir(kind string) (*SessionDir, error) {
	defer d.lockSessionDirs()()
	for n := 1; n <= maxSessionDirs; n++ {
		path := d.sessionDirPath(kind, n)
		lock, err := lockSessionDir(path)
		switch {
		case err == nil:
			os.Remove(filepath.Join(path, daemonFile)) // its writer is gone
			return &SessionDir{Path: path, lock: lock}, nil
		case !errors.Is(err, unix.EWOULDBLOCK):
			return nil, fmt.Errorf("cannot claim %s: %w", path, err)
		}
	}
	return nil, fmt.Errorf("%d %s processes already use the state folder %s", maxSessionDirs, kind, d)
}

// SessionDirs lists the session folders of a kind, or with an empty kind of all.
func (d Dir) SessionDirs(kind string) []string {
	return slices.DeleteFunc(d.sessions().Dirs(), func(dir string) bool { return !strings.HasPrefix(filepath.Base(dir), kind) })
}

func (d Dir) sessions() keeper.Folder { return keeper.FolderIn(string(d)) }

// Borrow runs use if no process holds the session folder. A process that starts meanwhile waits, rather than claim another folder.
func (d Dir) Borrow(sessionDir string, use func()) {
	defer d.lockSessionDirs()()
	f, err := os.Open(sessionDir)
	if err != nil {
		return
	}
	defer f.Close()
	if !isLocked(f) {
		use()
	}
}

// lockSessionDirs lets one process at a time claim or borrow. It gives up on one that is frozen, or on a folder that cannot be locked.
func (d Dir) lockSessionDirs() (unlock func()) {
	f, err := os.Open(string(d.sessions()))
	if err != nil {
		return func() {}
	}
	deadline := time.Now().Add(claimWait)
	for errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
	}
	return func() { f.Close() }
}

func lockSessionDir(path string) (*os.File, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := flockDir(f); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Restore makes, locks and announces the session folder again if someone has deleted it.
func (s *SessionDir) Restore() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		return nil
	}
	held, _ := s.lock.Stat()
	if now, err := os.Stat(s.Path); err != nil || !os.SameFile(held, now) {
		lock, err := lockSessionDir(s.Path)
		if err != nil {
			return fmt.Errorf("cannot claim %s again: %w", s.Path, err)
		}
		s.lock.Close()
		s.lock = lock
	}
	return s.publish()
}

// flockDir locks a session folder. It is flock because a record lock would be lost as soon as a
// tool in this process opened and closed the same file.
func flockDir(sessionDir *os.File) (err error) {
	// isLocked in another process holds a shared lock for a moment, which must not make the folder count as taken.
	for range 100 {
		err = unix.Flock(int(sessionDir.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) || isLocked(sessionDir) {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	return err
}

func isLocked(sessionDir *os.File) bool {
	err := unix.Flock(int(sessionDir.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	_ = unix.Flock(int(sessionDir.Fd()), unix.LOCK_UN) // closing it unlocks too
	return errors.Is(err, unix.EWOULDBLOCK)
}

func (d Dir) sessionDirPath(kind string, n int) string {
	return filepath.Join(string(d.sessions()), fmt.Sprintf("%s-%d", kind, n))
}

// Release lets another process claim the session folder.
func (s *SessionDir) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lock.Close()
	s.lock = nil
}

// ShareLock returns a second descriptor of the session folder's lock. While that is open, also after Release or an exec,
// no other process can claim the session folder, and its daemon stays listed.
func (s *SessionDir) ShareLock() (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fd, err := unix.FcntlInt(s.lock.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), s.Path), nil
}

// ResumeSessionDir is ClaimSessionDir for a process that may have kept a session folder's lock across an exec. held may be nil.
func (d Dir) ResumeSessionDir(kind string, held *os.File) (*SessionDir, error) {
	locked, _ := held.Stat()
	for _, path := range d.SessionDirs(kind) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, locked) {
			return &SessionDir{Path: path, lock: held}, nil
		}
	}
	held.Close() // the settings name another state folder now
	return d.ClaimSessionDir(kind)
}
