package recorder

import (
	"context"
	"errors"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/history"
)

// A command's writes are not trapped, so the room for them is made ahead: the disks are looked at again
// before the fastest writer could have used up what is free above the reserve.
const (
	reserve     = 200 << 20
	fastestRate = 2 << 30 // bytes a second
	maxAge      = 24 * time.Hour
	maxCreated  = 100_000
)

var errFull = errors.New("the disk is nearly full")

// disk is a file system on which the command keeps files.
type disk struct {
	path  string // any folder on it
	full  bool
	holds bool // the open change has bytes there
}

func freeSpace(path string) int64 {
	var stat unix.Statfs_t
	if unix.Statfs(history.Existing(path), &stat) != nil || stat.Blocks == 0 {
		return math.MaxInt64 / 2
	}
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // the type differs between processors
}

func (r *Recording) diskOf(e *entry) *disk {
	device := uint64(e.parent.Dev) //nolint:unconvert // the same
	if r.disks[device] == nil {
		r.disks[device] = &disk{path: e.folder.path}
		r.due = time.Time{}
		r.maintain()
	}
	return r.disks[device]
}

// maintain keeps room on the disks, and returns how long that can now wait. It also closes the change of a command that runs
// for days, so that the history can let it expire.
func (r *Recording) maintain() time.Duration {
	if wait := time.Until(r.due); wait > 0 {
		return wait + time.Millisecond
	}
	if r.journal != nil && (time.Since(r.journal.Time) > maxAge || r.journal.Summary().Created > maxCreated) {
		r.finish()
	}
	wait := time.Minute
	for _, d := range r.disks {
		spare := r.evict(d, 0)
		if d.full = spare < 0; d.full { // Nothing more can be dropped, so there is no hurry.
			spare = fastestRate
		}
		wait = min(wait, max(time.Duration(spare/(fastestRate/1000))*time.Millisecond, 20*time.Millisecond))
	}
	r.due = time.Now().Add(wait)
	return wait
}

// evict drops what commands have displaced, the oldest first and this one's last, until need more bytes fit above the reserve.
// It returns by how much they do.
func (r *Recording) evict(d *disk, need int64) (spare int64) {
	if spare = freeSpace(d.path) - reserve - need; spare >= 0 {
		return spare
	}
	for _, c := range r.store.MakeRoom(history.Existing(d.path), need) {
		r.noteDropped(c.ID)
	}
	if freeSpace(d.path) < reserve+need && r.journal != nil && d.holds {
		r.updateResult()
		r.noteDropped(r.journal.ID)
		r.journal.Drop()
		r.reset()
	}
	return freeSpace(d.path) - reserve - need
}

func (r *Recording) noteDropped(id string) {
	if res := &r.result; res.ChangeID == id {
		res.ChangeID, res.Deleted, res.Replaced, res.Moved, res.Bytes = "", 0, 0, 0, 0
	}
	if len(r.result.Dropped) < 100 {
		r.result.Dropped = append(r.result.Dropped, id)
	}
}

// makeRoom is for a command that asks for its room at once. Nothing is dropped for a call that would fail anyway.
func (r *Recording) makeRoom(e *entry, need int64) {
	if room := freeSpace(e.folder.path); need > room {
		if trash, _ := r.store.TrashSize(context.Background()); need <= room+trash {
			r.evict(r.diskOf(e), need)
		}
	}
}
