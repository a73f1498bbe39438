package fileops

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"time"
	"unicode/utf8"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/filesync"
	"termux-mcp/internal/history"
)

const opPush = "push"

// receiver is the state of a push. Files wait under temporary names until a flush, since syncing a thousand takes
// little longer than syncing one.
type receiver struct {
	batch    history.Batch
	groups   []*group  // to commit at the next flush. The first has the folders and most small files.
	incoming *incoming // the large file that is being received, or was cut
	puts     int       // since the last flush
	reports  []filesync.Entry
	diskFull error
}

// A group is entries that are committed together or not at all.
type group struct {
	plan  *change.Plan
	names []filesync.Name
	steps []*change.Step // of the files
}

// incoming is a file whose content may come over several connections. Have counts the bytes so far.
type incoming struct {
	filesync.Entry
	*group
	content *io.PipeWriter
	staged  chan error
}

func (s *syncEnd) Put(e filesync.Entry, content io.Reader) (err error) {
	if !s.writable {
		return errors.New("this sync may only read")
	}
	if s.puts++; s.puts > filesync.Batch {
		return errors.New("too many files were sent without a flush")
	}
	if len(s.groups) == 0 {
		s.groups = []*group{s.newGroup()}
	}
	switch {
	case s.diskFull != nil:
	case e.Kind == filesync.Folder:
		err = s.makeFolder(s.groups[0], e)
	case e.Size >= filesync.ResumeBytes || e.Have.Bytes != 0:
		err = s.receiveLarge(e, content)
	default:
		err = s.receiveSmall(e, content)
	}
	if filesync.IsBroken(err) {
		return err
	}
	s.report(e.Name, err)
	return nil
}

func (s *syncEnd) report(name filesync.Name, err error) {
	if err == nil {
		return
	}
	err = fail("write", s.path(name), s.engine.withTrashSize(s.ctx, err))
	if isDiskFull(err) {
		s.diskFull = err
	} else {
		s.reports = append(s.reports, filesync.Entry{Name: name, Problem: err.Error()})
	}
}

func (s *syncEnd) newGroup() *group {
	g := &group{plan: s.engine.plan(s.ctx, opPush)}
	g.plan.Batch = &s.batch
	return g
}

func (s *syncEnd) makeFolder(g *group, e filesync.Entry) error {
	dir, err := s.engine.resolve(s.path(e.Name))
	if err == nil {
		err = g.plan.MakeDir(dir)
	}
	if err == nil {
		g.names = append(g.names, e.Name)
		_ = s.engine.view.Chtimes(dir.Abs, time.Now(), e.Time()) // Only its owner may.
	}
	return err
}

// stage adds a file to a group, with write to give it its content under a temporary name.
func (s *syncEnd) stage(g *group, e filesync.Entry, write func(disk.Path, fs.FileInfo) (*change.Step, error)) error {
	file, err := s.engine.resolveFile(s.path(e.Name))
	if err != nil {
		return err
	}
	old, err := file.Writable()
	if err != nil {
		return err
	}
	step, err := write(file, old)
	if err != nil {
		steps := g.plan.Steps()
		g.plan.Discard(steps[len(steps)-1])
		return err
	}
	step.SetTime(e.Time())
	g.names, g.steps = append(g.names, e.Name), append(g.steps, step)
	return nil
}

func (s *syncEnd) receiveSmall(e filesync.Entry, content io.Reader) error {
	text := make([]byte, max(e.Size, 0))
	if _, err := io.ReadFull(content, text); err != nil {
		return err
	}
	// A disk refuses a name only at the rename, which would take the whole group with it.
	g := s.groups[0]
	if name := path.Base(s.path(e.Name)); !utf8.ValidString(name) || fault.Forbidden(name) >= 0 {
		g = s.newGroup()
		s.groups = append(s.groups, g)
	}
	return s.stage(g, e, func(file disk.Path, old fs.FileInfo) (*change.Step, error) {
		return g.plan.Write(file, old, string(text))
	})
}

// receiveLarge stages a file in a group of its own and in a goroutine, which goes on waiting if the link breaks.
func (s *syncEnd) receiveLarge(e filesync.Entry, content io.Reader) error {
	if e.Have.Bytes == 0 {
		s.dropIncoming()
		from, to := io.Pipe()
		a := &incoming{Entry: e, group: s.newGroup(), content: to, staged: make(chan error, 1)}
		a.Have.Of, s.incoming = e.Version, a
		go func() {
			defer from.Close()
			a.staged <- s.stage(a.group, e, func(file disk.Path, old fs.FileInfo) (*change.Step, error) {
				step, _, err := a.plan.WriteFrom(file, old, &upload{s.ctx, from})
				return step, err
			})
		}()
	}
	a := s.incoming
	if a == nil || a.Name != e.Name || e.Have.Bytes != 0 && a.Have != e.Have {
		s.reports = append(s.reports, filesync.Entry{Name: e.Name, Again: true}) // Its start has been dropped since.
		return nil
	}
	n, err := (&upload{s.ctx, content}).WriteTo(a.content)
	if a.Have.Bytes += n; filesync.IsBroken(err) {
		return err
	}
	s.incoming = nil
	a.content.CloseWithError(err)
	if err := <-a.staged; err != nil {
		a.plan.Close()
		return err
	}
	s.groups = append(s.groups, a.group)
	return nil
}

func (s *syncEnd) dropIncoming() {
	if a := s.incoming; a != nil {
		a.content.CloseWithError(ErrUpload)
		<-a.staged
		a.plan.Close()
	}
	s.incoming = nil
}

func (s *syncEnd) Flush() (reports []filesync.Entry, err error) {
	for _, g := range s.groups {
		s.commit(g)
	}
	reports, s.reports, s.groups, s.puts = s.reports, nil, nil, 0
	return reports, s.diskFull
}

// commit reports the entry that makes a group fail, and asks for the others again.
func (s *syncEnd) commit(g *group) {
	defer g.plan.Close()
	if len(g.names) == 0 {
		return
	}
	result, err := s.lockAndCommit(g)
	if result.Note != "" {
		s.reports = append(s.reports, filesync.Entry{Name: filesync.Root, Note: result.Note})
	}
	if err == nil {
		return
	}
	culprit := g.names[0]
	for _, name := range g.names {
		if resolved, _ := s.engine.resolve(s.path(name)); resolved.Abs == g.plan.Failed {
			culprit = name
		}
		s.reports = append(s.reports, filesync.Entry{Name: name, Again: true})
	}
	s.report(culprit, err)
}

func (s *syncEnd) lockAndCommit(g *group) (_ Result, err error) {
	files := make([]disk.Path, len(g.steps))
	for i, step := range g.steps {
		files[i] = step.Target()
	}
	if err := g.plan.LockFiles(files...); err != nil {
		return Result{}, err
	}
	for _, step := range g.steps {
		if step.Old, err = step.Target().Writable(); err != nil {
			g.plan.Failed = step.Target().Abs
			return Result{}, err
		}
	}
	return s.engine.commit(g.plan, s.root)
}

func (s *syncEnd) Finish() (changeID string, err error) { return s.batch.ID, nil }

func (s *syncEnd) Close() {
	s.dropIncoming()
	for _, g := range s.groups {
		g.plan.Close()
	}
	s.groups = nil
}
