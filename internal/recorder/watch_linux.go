package recorder

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/history"
)

const (
	maxWatched = 2048
	maxMisses  = 10
)

// watch is a file that the command may have changed. Whether it did shows only later: sqlite opens for writing even to read.
type watch struct {
	before unix.Stat_t
	since  time.Time
	step   history.Step // what keeps it, unless that failed
	failed error
}

func (r *Recording) watch(e *entry, step history.Step, failed error) {
	if old := r.watched[e.path()]; errors.Is(failed, errCallFails) || old != nil && old.failed != nil && failed != nil {
		return
	}
	if r.unwatch(e); failed != nil {
		r.lossy = 1
	}
	if len(r.watched) < maxWatched {
		r.watched[e.path()] = &watch{e.stat, time.Now(), step, failed}
	} else if failed != nil {
		r.missed(Miss{history.Path(e.path()), reason(failed)})
	}
}

// unwatch ends the watch on a name, and names its file if that has changed without being kept. If it was not kept and
// still may change, the watch is returned.
func (r *Recording) unwatch(e *entry) (atRisk *watch) {
	w := r.watched[e.path()]
	delete(r.watched, e.path())
	switch {
	case w == nil || w.failed == nil:
	case w.finds(&e.stat):
		return w
	default:
		r.missed(Miss{history.Path(e.path()), reason(w.failed)})
	}
	return nil
}

// unwatchKept ends the watches on the files in a folder that have been kept.
func (r *Recording) unwatchKept(folder string) {
	maps.DeleteFunc(r.watched, func(path string, w *watch) bool { return w.failed == nil && confine.Within(path, folder) })
}

// finds reports whether the file looks as it did.
func (w *watch) finds(now *unix.Stat_t) bool {
	return sameFile(now, &w.before) && now.Size == w.before.Size && now.Mtim == w.before.Mtim
}

// outcome is what became of a watched file.
type outcome int

const (
	untouched outcome = iota
	trivial           // no reason for a change of its own, but undone with one
	altered
)

func (w *watch) outcome(path string) outcome {
	var now unix.Stat_t
	if unix.Lstat(path, &now) != nil {
		return altered
	}
	stayed := w.finds(&now)
	// A file system's clock moves in steps, so a write soon after the last may leave the times as they were.
	certain := now.Ctim == w.before.Ctim && w.since.Sub(time.Unix(now.Ctim.Unix())) > 2*time.Second
	switch {
	case w.failed != nil && (stayed || now.Mode&unix.S_IFMT == unix.S_IFDIR), w.failed == nil && stayed && (certain || w.step.Kept == ""):
		return untouched
	case w.failed != nil:
		return altered
	case strings.HasSuffix(path, "/.git/index"): // `git status` rewrites it
		return trivial
	case now.Size != w.before.Size || now.Mode != w.before.Mode || w.step.Kept != "" && !sameContent(path, string(w.step.Kept)):
		return altered
	case stayed:
		return untouched
	}
	return trivial
}

// sameContent reports whether two regular files have the same bytes.
func sameContent(a, b string) bool {
	var files [2]*os.File
	for i, path := range []string{a, b} {
		f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if err != nil {
			return false
		}
		defer f.Close()
		files[i] = f
	}
	first, second := make([]byte, 16<<10), make([]byte, 16<<10)
	for {
		n, err := io.ReadFull(files[0], first)
		m, _ := io.ReadFull(files[1], second)
		if !bytes.Equal(first[:n], second[:m]) || err != nil {
			return bytes.Equal(first[:n], second[:m]) && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF))
		}
	}
}

func reason(err error) string {
	if failure := (*fs.PathError)(nil); errors.As(err, &failure) {
		err = failure.Err
	}
	return err.Error()
}

func (r *Recording) missed(m Miss) {
	switch r.lossy = 1; {
	case slices.Contains(r.result.Missed, m):
	case len(r.result.Missed) < maxMisses:
		r.result.Missed = append(r.result.Missed, m)
	default:
		r.result.MissedMore++
	}
}
