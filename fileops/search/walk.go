package search

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"termux-mcp/fileops/internal/ignore"
	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/confine"
)

// maxAhead is how many folders are listed at once, before their turn: on Android's shared storage
// each listing is a round trip to another process.
const maxAhead = 8

// folder is a listing without what is ignored.
type folder struct {
	path, rel string
	ready     chan struct{} // closed once the fields below are final
	rules     ignore.Rules
	entries   []fs.DirEntry
	skipped   int
	ignored   Some
}

func (s *search) walkRoot(ctx context.Context, root fs.FileInfo) {
	defer close(s.ordered)
	defer close(s.unread)
	if !root.IsDir() {
		s.visit(ctx, s.Root, filepath.Base(s.Root), fs.FileInfoToDirEntry(root))
		return
	}
	top := &folder{path: s.Root}
	if !s.All {
		top.rules, top.skipped = ignore.Above(s.View, s.Root)
	}
	s.list(top)
	s.walk(ctx, top)
}

// walk enters no link, so it cannot loop, and the system's longest path bounds its depth.
func (s *search) walk(ctx context.Context, f *folder) {
	if f.skipped > 0 || f.ignored.Count > 0 {
		s.emit(ctx, &job{skipped: f.skipped, leftOut: LeftOut{Ignored: f.ignored}})
	}
	var started []*folder // the next subfolders, in order
	next := 0             // the first entry not yet considered for started
	for i, e := range f.entries {
		if ctx.Err() != nil {
			return
		}
		for ; next < len(f.entries) && (next <= i || s.ahead < maxAhead); next++ {
			if f.entries[next].IsDir() {
				started = append(started, s.start(f, f.entries[next].Name()))
			}
		}
		s.visit(ctx, join(f.path, e.Name()), join(f.rel, e.Name()), e)
		if e.IsDir() {
			sub := started[0]
			started = slices.Delete(started, 0, 1)
			<-sub.ready
			s.ahead--
			s.walk(ctx, sub)
		}
	}
}

func (s *search) start(parent *folder, name string) *folder {
	f := &folder{
		path: join(parent.path, name), rel: join(parent.rel, name),
		rules: parent.rules.Below(name), ready: make(chan struct{}),
	}
	s.ahead++
	go func() {
		defer close(f.ready)
		s.list(f)
	}()
	return f
}

func (s *search) list(f *folder) {
	var err error
	f.entries, err = s.View.ReadDir(f.path)
	f.skipped += unreadable(err)
	f.entries = slices.DeleteFunc(f.entries, func(e fs.DirEntry) bool { return confine.IsTrash(e.Name()) })
	if s.All {
		return
	}
	for _, e := range f.entries { // sorted, so .git comes before .gitignore
		f.skipped += unreadable(f.rules.Read(s.View, f.path, e.Name()))
	}
	f.entries = slices.DeleteFunc(f.entries, func(e fs.DirEntry) bool {
		if e.IsDir() && join(f.path, e.Name()) == s.Skip {
			return true
		}
		ignored := f.rules.Hides(e.Name(), e.IsDir())
		if ignored && (e.IsDir() || s.wants(join(f.rel, e.Name()), tree.TypeName(e.Type()))) {
			f.ignored.add(one(join(f.path, e.Name())))
		}
		return ignored
	})
}

func (s *search) visit(ctx context.Context, path, rel string, e fs.DirEntry) {
	if e.Type() == fs.ModeSymlink {
		s.emit(ctx, &job{link: path})
	}
	if !s.wants(rel, tree.TypeName(e.Type())) {
		return
	}
	j := &job{path: path}
	if s.pattern != nil {
		j.done = make(chan struct{})
		s.unread <- j // the workers drain this to the end, also after a stop
		s.emit(ctx, j)
		return
	}
	info, err := e.Info()
	j.skipped = unreadable(err)
	if err == nil {
		j.matches = make([]Match, 1)
		j.matches[0].describe(path, info)
	}
	s.emit(ctx, j)
}

func (s *search) emit(ctx context.Context, j *job) {
	select {
	case s.ordered <- j:
	case <-ctx.Done():
	}
}

// unreadable counts an error, unless it only says that the thing is not there.
func unreadable(err error) int {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return 0
	}
	return 1
}
