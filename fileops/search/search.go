// Package search finds files by name and lines by content. It works in parallel, yet its results always
// come in one order: depth first, names sorted by their bytes, lines ascending.
package search

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"termux-mcp/fileops/tree"
)

const (
	maxWorkers = 4   // a phone's other cores are slow
	queueLen   = 256 // how far the walk may run ahead of the results
	// stopGrace is how long a stopped search waits for its readers, which a stalled mount can hold for ever.
	stopGrace = 250 * time.Millisecond
	// What a line's number, and an entry's type, size and time, count against Query.MaxBytes.
	lineOverhead, entryOverhead = 8, 40
)

// Match is one entry, or with Query.Text one line of a file.
type Match struct {
	Path     string // Query.Root as given, joined with the path below it
	Type     string // file, dir, symlink or other
	Size     int64  // 0 for a folder
	Modified time.Time

	Count int    // with Query.FilesOnly, the lines that match
	Line  int    // 1-based; 0 in a search by name alone
	Text  string // valid UTF-8 without the line ending; "…" marks where a long line is cut
	// Before and After are the lines next to Line, in order. No line is given twice, so they are
	// shorter than Query.Context where matches are close.
	Before, After []string
}

func (m Match) bytes() int {
	if m.Line == 0 {
		return len(m.Path) + entryOverhead
	}
	n := len(m.Path) + len(m.Text) + lineOverhead
	for _, lines := range [][]string{m.Before, m.After} {
		for _, line := range lines {
			n += len(line) + lineOverhead
		}
	}
	return n
}

// Result is what a search found.
type Result struct {
	Matches  []Match
	Capped   bool // at least one more match exists
	TimedOut bool // the deadline passed first, so Matches may be incomplete
	Skipped  int  // files, folders and ignore files that could not be read
	Passed   int  // matches before Query.Offset
	Files    int  // with Query.Text, the files that were opened
	LeftOut  LeftOut

	noneInAnyCase bool // nothing would match with case ignored either
}

// A job is one entry to search. Results keep the order of their jobs.
type job struct {
	path    string
	link    string        // one that the walk did not follow
	done    chan struct{} // closed once the fields below are final; nil if they were from the start
	counted bool          // its matching lines were only counted
	count   int
	matches []Match
	skipped int
	leftOut LeftOut
}

type search struct {
	*compiledQuery
	named   bool      // the root is a file
	ordered chan *job // every job, for the collector
	unread  chan *job // the files to read, in the same order, for the workers
	ahead   int       // folders being listed in advance; only the walk uses it

	// skipping is set until the collector reaches Query.Offset. The workers meanwhile keep no lines, so a late
	// page takes no more memory than the first.
	skipping atomic.Bool
	// The matches in the files that are finished, and their size.
	found, foundBytes atomic.Int64
}

// Run searches. When ctx's deadline passes it returns what it has, and no error.
func Run(ctx context.Context, q Query) (Result, error) {
	p, err := compileQuery(q)
	if err != nil {
		return Result{}, err
	}
	root, err := statRoot(p)
	if err != nil {
		return Result{}, fmt.Errorf("cannot search: %w", err)
	}
	work, stop := context.WithCancel(ctx)
	defer stop()
	s := &search{compiledQuery: p, named: !root.IsDir(), ordered: make(chan *job, queueLen), unread: make(chan *job, queueLen)}
	s.skipping.Store(p.Offset > 0)
	go s.walkRoot(work, root)
	if p.pattern != nil {
		for range min(runtime.GOMAXPROCS(0), maxWorkers) {
			go s.readFiles(work)
		}
	}
	res := s.collect(work)
	res.noneInAnyCase = !p.mayMatchCase.Load()
	if err := ctx.Err(); err != nil {
		if !errors.Is(err, context.DeadlineExceeded) {
			return Result{}, err
		}
		res.TimedOut = true
	}
	return res, nil
}

// statRoot fails for a root that cannot be read, as "no matches" would be a false answer.
func statRoot(p *compiledQuery) (fs.FileInfo, error) {
	info, err := p.View.Stat(p.Root)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir(), info.Mode().IsRegular() && p.pattern != nil:
		f, err := p.View.OpenFile(p.Root, openFlags, 0)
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
	scanner := sync.OnceValue(func() *scanner { return newScanner(ctx, s.compiledQuery, s.named) })
	room := s.MaxBytes
	for j := s.next(stalled); j != nil; j = s.next(stalled) {
		if j.counted {
			skip := min(j.count, s.Offset-res.Passed)
			res.Passed += skip
			if j.count > skip {
				s.skipping.Store(false)
				scanner().file(j, quota{skip, s.MaxResults + 1 - len(res.Matches), room})
			}
		}
		if j.done != nil {
			res.Files++
		}
		res.Skipped += j.skipped
		res.LeftOut.add(j.leftOut, j.link)
		for _, m := range j.matches {
			if res.Passed < s.Offset {
				res.Passed++
				continue
			}
			s.skipping.Store(false)
			room -= m.bytes()
			if len(res.Matches) == s.MaxResults || room < 0 && len(res.Matches) > 0 {
				res.Capped = true
				return res
			}
			res.Matches = append(res.Matches, m)
		}
	}
	return res
}

// next waits for the next job to be done. It returns nil at the end.
func (s *search) next(stalled <-chan struct{}) (j *job) {
	select {
	case j = <-s.ordered:
	case <-stalled:
	}
	if j == nil || j.done == nil {
		return j
	}
	select {
	case <-j.done:
		return j
	case <-stalled:
		return nil
	}
}

// readFiles is one worker.
func (s *search) readFiles(ctx context.Context) {
	scanner := newScanner(ctx, s.compiledQuery, s.named)
	for {
		// The quota is computed before the job is taken, so that only earlier files reduce it.
		found := int(s.found.Load())
		want := quota{matches: s.MaxResults + 1 - found, bytes: s.MaxBytes - int(s.foundBytes.Load())}
		j, ok := <-s.unread
		if !ok {
			return
		}
		skipping := s.skipping.Load()
		switch {
		case want.matches <= 0 || want.bytes < 0 && found > 1 || ctx.Err() != nil:
		case s.FilesOnly:
			scanner.file(j, quota{skip: math.MaxInt})
		case skipping:
			j.counted = true
			scanner.file(j, quota{skip: s.Offset + 1})
		default:
			scanner.file(j, want)
		}
		if !skipping {
			s.found.Add(int64(len(j.matches)))
			for _, m := range j.matches {
				s.foundBytes.Add(int64(m.bytes()))
			}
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
