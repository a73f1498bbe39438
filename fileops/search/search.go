// Package search finds files by name and lines by content. It works in parallel, yet its results always
// come in one order: depth first, names sorted by their bytes, lines ascending.
package search

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"termux-mcp/fileops/tree"
)

const (
	maxWorkers = 4   // a phone's further cores are its slow ones
	queueLen   = 256 // how far the walk may run ahead of the results
	// stopGrace is how long a stopped search waits for its readers, which a stalled mount can hold for ever.
	stopGrace = 250 * time.Millisecond
)

// Match is one entry, or with Query.Text one line of a file.
type Match struct {
	Path     string // Query.Root as given, joined with the path below it
	Type     string // file, dir, symlink or other
	Size     int64  // 0 for a folder
	Modified time.Time

	Line int    // 1-based; 0 in a search by name alone
	Text string // valid UTF-8 without the line ending; "…" marks where a long line is cut
	// Before and After are the lines next to Line, in order. No line is given twice, so they are
	// shorter than Query.Context where matches are close.
	Before, After []string
}

// Result is what a search found.
type Result struct {
	Matches  []Match
	Capped   bool // at least one more match exists
	TimedOut bool // the deadline passed first, so Matches may be incomplete
	Skipped  int  // files, folders and ignore files that could not be read
}

// job is one place in the order of results.
type job struct {
	path    string
	done    chan struct{} // closed once the fields below are final; nil if they were from the start
	matches []Match
	skipped int
}

type search struct {
	*plan
	ordered chan *job    // every job, for the collector
	unread  chan *job    // the files to read, in the same order, for the workers
	found   atomic.Int64 // matches in the files that are finished
	ahead   int          // folders being listed before their turn; the walk's alone
}

// Run searches. When ctx's deadline passes it returns what it has, and no error.
func Run(ctx context.Context, q Query) (Result, error) {
	p, err := newPlan(q)
	if err != nil {
		return Result{}, err
	}
	root, err := statRoot(p)
	if err != nil {
		return Result{}, fmt.Errorf("cannot search: %w", err)
	}
	work, stop := context.WithCancel(ctx)
	defer stop()
	s := &search{plan: p, ordered: make(chan *job, queueLen), unread: make(chan *job, queueLen)}
	go s.walkRoot(work, root)
	if p.pattern != nil {
		for range min(runtime.GOMAXPROCS(0), maxWorkers) {
			go s.readFiles(work, !root.IsDir())
		}
	}
	res := s.collect(work)
	if err := ctx.Err(); err != nil {
		if !errors.Is(err, context.DeadlineExceeded) {
			return Result{}, err
		}
		res.TimedOut = true
	}
	return res, nil
}

// statRoot fails for a root that cannot be read, as "no matches" would be a false answer.
func statRoot(p *plan) (fs.FileInfo, error) {
	info, err := os.Stat(p.Root)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir(), info.Mode().IsRegular() && p.pattern != nil:
		f, err := os.OpenFile(p.Root, openFlags, 0)
		if err != nil {
			return nil, err
		}
		return info, f.Close()
	case p.pattern != nil:
		return nil, fmt.Errorf("%s is a FIFO, socket or device; give a file or a folder", p.Root)
	}
	return info, nil
}

// collect takes the jobs in the walk's order, whichever finishes first.
func (s *search) collect(ctx context.Context) (res Result) {
	stalled := make(chan struct{})
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, func() { close(stalled) }) })()
	for {
		var j *job
		select {
		case j = <-s.ordered:
		case <-stalled:
		}
		if j == nil {
			return res
		}
		if j.done != nil {
			select {
			case <-j.done:
			case <-stalled:
				return res
			}
		}
		res.Skipped += j.skipped
		res.Matches = append(res.Matches, j.matches...)
		if len(res.Matches) > s.MaxResults {
			res.Matches, res.Capped = res.Matches[:s.MaxResults], true
			return res
		}
	}
}

// readFiles is one worker. A root that is a file was asked for by name, so it may be binary or a link.
func (s *search) readFiles(ctx context.Context, named bool) {
	sc := newScanner(ctx, s.plan, named)
	for {
		// Counted before the job is taken, so that only files earlier in the order use up its share.
		want := s.MaxResults + 1 - int(s.found.Load())
		j, ok := <-s.unread
		if !ok {
			return
		}
		if want > 0 && ctx.Err() == nil {
			var err error
			if j.matches, err = sc.file(j.path, want); err != nil && ctx.Err() == nil {
				j.skipped = 1
			}
			s.found.Add(int64(len(j.matches)))
		}
		close(j.done)
	}
}

func (m *Match) describe(path string, info fs.FileInfo) {
	m.Path, m.Type, m.Modified = path, tree.TypeName(info.Mode()), info.ModTime()
	if !info.IsDir() {
		m.Size = info.Size()
	}
}

// join is filepath.Join without the cleaning, which costs time and misreads "link/..".
func join(dir, name string) string {
	if dir == "" || dir[len(dir)-1] == filepath.Separator {
		return dir + name
	}
	return dir + "/" + name
}
