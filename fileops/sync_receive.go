package fileops

import (
	"errors"
	"io"
	"syscall"
	"time"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/internal/base/filesync"
)

var errNotAPush = errors.New("this sync may only read")

// receiver is the state of a push. Files wait under temporary names until a flush, since a thousand take little longer
// to get onto the disk than one.
type receiver struct {
	groups   []*group  // to commit at the next flush
	arriving *arriving // the large file that is being received, or was cut
	puts     int       // since the last flush
	reports  []filesync.Entry
	full     error // the disk is
	changeID string
}

// A group is files that are put in place together or not at all.
type group struct {
	plan  *change.Plan
	files []staged
}

type staged struct {
	filesync.Entry
	step *change.Step
}

// arriving is a file whose content may come over several connections. Have is how much has.
type arriving struct {
	filesync.Entry
	group   *group
	content *io.PipeWriter
	staged  chan error
}

func (s *syncEnd) Put(e filesync.Entry, content io.Reader) (err error) {
	if !s.writable {
		return errNotAPush
	}
	if s.puts++; s.puts > filesync.Batch {
		return errors.New("too many files were sent without a flush")
	}
	switch {
	case s.full != nil:
	case e.Kind == filesync.Folder:
		err = s.engine.MakeDir(s.path(e.Name))
	case e.Size >= filesync.ResumeBytes || e.Have.Bytes != 0:
		err = s.receiveLarge(e, content)
	default:
		g := s.newGroup()
		if err = s.stage(g, e, content); err != nil {
			g.plan.Close()
		} else {
			s.groups = append(s.groups, g)
		}
	}
	if filesync.IsBroken(err) {
		return err
	}
	s.report(e, err)
	return nil
}

func (s *syncEnd) report(e filesync.Entry, err error) {
	err = fail("write", s.path(e.Name), s.engine.withTrashSize(s.ctx, err))
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		s.full = err
	} else if err != nil {
		s.reports = append(s.reports, filesync.Entry{Name: e.Name, Problem: err.Error()})
	}
}

func (s *syncEnd) newGroup() *group { return &group{plan: s.engine.plan(s.ctx, opWrite)} }

// stage writes a file under a temporary name.
func (s *syncEnd) stage(g *group, e filesync.Entry, content io.Reader) error {
	file, err := s.engine.resolveFile(s.path(e.Name))
	if err != nil {
		return err
	}
	old, err := file.Writable()
	if err != nil {
		return err
	}
	step, _, err := g.plan.WriteFrom(file, old, content)
	if err != nil {
		return err
	}
	g.files = append(g.files, staged{e, step})
	return nil
}

// receiveLarge stages a file in a goroutine, which goes on waiting for the rest if the link breaks.
func (s *syncEnd) receiveLarge(e filesync.Entry, content io.Reader) error {
	if e.Have.Bytes == 0 {
		s.dropArriving()
		from, to := io.Pipe()
		a := &arriving{Entry: e, group: s.newGroup(), content: to, staged: make(chan error, 1)}
		a.Have.Of, s.arriving = e.Version, a
		go func() {
			defer from.Close()
			a.staged <- s.stage(a.group, e, &upload{s.ctx, from})
		}()
	}
	a := s.arriving
	if a == nil || a.Name != e.Name || e.Have.Bytes > 0 && a.Have != e.Have {
		s.reports = append(s.reports, filesync.Entry{Name: e.Name, Again: true}) // Its start has been dropped since.
		return nil
	}
	n, err := (&upload{s.ctx, content}).WriteTo(a.content)
	if a.Have.Bytes += n; filesync.IsBroken(err) {
		return err
	}
	s.arriving = nil
	a.content.CloseWithError(err)
	if err := <-a.staged; err != nil {
		a.group.plan.Close()
		return err
	}
	s.groups = append(s.groups, a.group)
	return nil
}

func (s *syncEnd) dropArriving() {
	if a := s.arriving; a != nil {
		a.content.CloseWithError(ErrUpload)
		<-a.staged
		a.group.plan.Close()
	}
	s.arriving = nil
}

func (s *syncEnd) Flush() (reports []filesync.Entry, err error) {
	for _, g := range s.groups {
		s.commit(g)
	}
	reports, s.reports, s.groups, s.puts = s.reports, nil, nil, 0
	return reports, s.full
}

func (s *syncEnd) commit(g *group) {
	defer g.plan.Close()
	f := g.files[0]
	var err error
	f.step.Old, err = lockFile(g.plan, f.step.Place())
	var result Result
	if err == nil {
		result, err = s.engine.commit(g.plan, s.root)
	}
	if result.Note != "" {
		s.reports = append(s.reports, filesync.Entry{Name: f.Name, Note: string(f.Name) + ": " + result.Note})
	}
	_ = s.engine.view.Chtimes(f.step.Place().Path, time.Now(), f.Time())
	s.report(f.Entry, err)
}

func (s *syncEnd) Finish() (changeID string, err error) { return s.changeID, nil }

func (s *syncEnd) Close() {
	s.dropArriving()
	for _, g := range s.groups {
		g.plan.Close()
	}
	s.groups = nil
}
