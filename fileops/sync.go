package fileops

import (
	"context"
	"io"
	"path"

	"termux-mcp/internal/base/filesync"
	"termux-mcp/internal/base/spelling"
)

// SyncEnd is the phone's end of a push or a pull, at the path root. Unless the request Writes, it changes nothing.
// All that it changes is one change. It is for this program's own server: its types are not public.
func (e *Engine) SyncEnd(ctx context.Context, root string, r filesync.Request) filesync.End {
	s := &syncEnd{engine: e, ctx: ctx, root: root, writable: r.Writes(), finder: spelling.NewFinder(ctx, e.view)}
	s.Files, s.batch.ID = s, r.ChangeID
	return s
}

// syncEnd gives the laptop names as a reply would show them, since its disk may take only UTF-8.
type syncEnd struct {
	filesync.Tree
	engine   *Engine
	ctx      context.Context
	root     string
	writable bool
	finder   *spelling.Finder

	receiver
}

func (s *syncEnd) path(name filesync.Name) string {
	joined := path.Join(s.root, string(name))
	if spelling.Plain(joined) {
		return joined
	}
	return s.finder.Unshown(joined)
}

func (s *syncEnd) Stat(name filesync.Name) (filesync.Entry, error) {
	stat := s.engine.view.Lstat
	if name == filesync.Root {
		stat = s.engine.view.Stat
	}
	info, err := stat(s.path(name))
	if err != nil {
		return filesync.Entry{}, fail("use", s.path(name), err)
	}
	return filesync.Describe(name, info), nil
}

func (s *syncEnd) ReadDir(name filesync.Name) ([]filesync.Entry, error) {
	children, err := s.engine.view.ReadDir(s.path(name))
	entries := filesync.DescribeAll(children)
	for i, e := range entries {
		entries[i].Name = filesync.Name(spelling.Show(string(e.Name)))
	}
	return entries, fail("list", s.path(name), err)
}

func (s *syncEnd) Open(wanted filesync.Entry) (filesync.Entry, io.ReadCloser, error) {
	f, err := s.engine.Open(s.path(wanted.Name))
	if err != nil {
		return wanted, nil, err
	}
	return filesync.Resume(f, wanted)
}

func (s *syncEnd) Look(entries []filesync.Entry) ([]filesync.Entry, error) {
	found, err := s.Tree.Look(entries)
	for i := range found {
		if s.incoming != nil && s.incoming.Name == found[i].Name {
			found[i].Have = s.incoming.Have
		}
	}
	return found, err
}
