package fileops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/confine"
)

// TransferOptions adjust Copy and Move.
type TransferOptions struct {
	// Overwrite replaces an existing file or symlink. A folder is never replaced.
	Overwrite bool
}

// Copy copies source to destination, or into it if that is a folder; Result.Path says where. The copy appears whole
// or not at all. A symlink is copied as a symlink, unless a slash ends source.
func (e *Engine) Copy(ctx context.Context, source, destination string, options TransferOptions) (Result, error) {
	return transfer{e, opCopy, options, false}.run(ctx, []string{source}, destination)
}

// Move moves source, a symlink itself, to destination, or into it if that is a folder; Result.Path says where.
func (e *Engine) Move(ctx context.Context, source, destination string, options TransferOptions) (Result, error) {
	return transfer{e, opMove, options, false}.run(ctx, []string{source}, destination)
}

// CopyAll copies the sources into a folder, which it makes if need be, as one change. All are checked before any is copied.
func (e *Engine) CopyAll(ctx context.Context, sources []string, folder string, options TransferOptions) (Result, error) {
	return transfer{e, opCopy, options, true}.run(ctx, sources, folder)
}

// MoveAll is CopyAll for a move.
func (e *Engine) MoveAll(ctx context.Context, sources []string, folder string, options TransferOptions) (Result, error) {
	return transfer{e, opMove, options, true}.run(ctx, sources, folder)
}

// A transfer is a copy or a move.
type transfer struct {
	*Engine
	op string
	TransferOptions
	intoFolder bool // the destination is a folder, whether or not it exists
}

// A route is the two ends of one source's transfer.
type route struct {
	source, destination string // as the caller spelled them
	from, to            disk.Path
	info, old           fs.FileInfo // what is at each
}

func (t transfer) fail(r *route, err error) error {
	return failAs(fmt.Sprintf("%s %s to %s", t.op, r.source, r.destination), r.destination, err)
}

func (t transfer) run(ctx context.Context, sources []string, destination string) (Result, error) {
	if err := checkCount(len(sources), "sources"); err != nil {
		return Result{}, err
	}
	routes, err := t.routes(sources, destination)
	if err != nil {
		return Result{}, err
	}
	if !t.intoFolder {
		destination = routes[0].destination
	}
	p := t.plan(ctx, t.op)
	defer p.Close()
	failed, err := t.prepare(p, routes)
	if err != nil {
		return Result{}, t.fail(failed, t.withTrashSize(ctx, err))
	}
	result, err := t.commit(p, destination)
	if err != nil {
		i := slices.IndexFunc(routes, func(r *route) bool { return r.to.Abs == p.Failed })
		return Result{}, t.fail(routes[max(i, 0)], t.withTrashSize(ctx, err))
	}
	return result, nil
}

// routes works out where each source goes, and refuses the whole transfer if any would lose something.
func (t transfer) routes(sources []string, destination string) ([]*route, error) {
	resolver := t.entries()
	var routes []*route
	var froms, tos []disk.Path
	var destinations []string
	for _, source := range sources {
		r := &route{source: source, destination: destination}
		if err := t.findSource(resolver, r); err != nil {
			return nil, fail(t.op, source, err)
		}
		err := t.findDestination(resolver, r)
		if err == nil {
			err = t.check(r)
		}
		if err != nil {
			return nil, t.fail(r, err)
		}
		routes, destinations = append(routes, r), append(destinations, r.destination)
		froms, tos = append(froms, r.from), append(tos, r.to)
	}
	if i, err := firstClash(froms, sources); err != nil {
		return nil, fail(t.op, sources[i], err)
	}
	if i, err := firstClash(tos, destinations); err != nil {
		return nil, t.fail(routes[i], because(err, "another source goes to the same name"))
	}
	return routes, nil
}

func (t transfer) findSource(resolver entryResolver, r *route) (err error) {
	switch {
	case t.op == opMove:
		r.from, err = resolver.entry(r.source, confine.Replace)
	case strings.HasSuffix(r.source, "/"):
		r.from, err = t.resolve(r.source)
	default:
		r.from, err = resolver.entry(r.source, confine.Read)
	}
	if err != nil {
		return err
	}
	r.info, err = r.from.Lstat()
	return err
}

func (t transfer) findDestination(resolver entryResolver, r *route) error {
	locate := func() error {
		to, err := resolver.entry(r.destination, confine.Write)
		r.to = to.Dir().SpellLike(r.from.Abs).Join(to.Name())
		return err
	}
	info, err := t.view.Stat(r.destination)
	isFolder := err == nil && info.IsDir()
	if errors.Is(err, confine.ErrOutside) {
		return err
	}
	if t.intoFolder && err == nil && !isFolder {
		return because(syscall.ENOTDIR, "the destination of several sources must be a folder")
	}
	if !t.intoFolder {
		// The error is only one if this is where the source goes: a link to a granted folder may itself lie outside.
		err = locate()
		if err == nil && t.respells(r) || !isFolder && (r.info.IsDir() || !strings.HasSuffix(r.destination, "/")) {
			return err
		}
	}
	r.destination = strings.TrimRight(r.destination, "/") + "/" + filepath.Base(r.source)
	return locate()
}

// respells reports whether the route changes only the case of a name.
func (t transfer) respells(r *route) bool { return t.op == opMove && disk.CaseOnly(r.from, r.to) }

// check refuses a route that would lose something, and sets what is at its end now.
func (t transfer) check(r *route) (err error) {
	if t.respells(r) {
		return nil
	}
	if t.op == opCopy && !r.info.IsDir() && !disk.IsLink(r.info) && !r.info.Mode().IsRegular() {
		return notRegular(r.info.Mode())
	}
	if err := t.view.Check(r.to.Abs, confine.Replace); err != nil {
		return err
	}
	r.old, err = r.to.Look()
	if err != nil {
		return err
	}
	if r.old != nil && (os.SameFile(r.info, r.old) || disk.CaseOnly(r.from, r.to) || linksTo(r.from, r.old) || linksTo(r.to, r.info)) {
		return because(fs.ErrInvalid, "they are the same file")
	}
	if r.info.IsDir() && isBelow(r.to, r.info) {
		return because(fs.ErrInvalid, "a folder cannot go into itself")
	}
	switch {
	case r.old == nil:
		return nil
	case r.old.IsDir():
		return fault.New("a folder of that name already exists, and a folder is never replaced", ErrIsFolder, fs.ErrExist)
	case r.info.IsDir():
		return because(fs.ErrExist, "the destination exists and is not a folder; delete it first")
	case !t.Overwrite:
		return fault.New("the destination already exists", ErrExists, fs.ErrExist)
	case !disk.IsLink(r.old):
		if _, err := r.to.Writable(); err != nil {
			return because(err, "the destination cannot be replaced: %s", cause(err))
		}
	case t.op == opCopy && r.info.Mode().IsRegular(): // Like any write, it changes a symlink's target.
		r.to, err = t.resolve(r.to.Abs)
		if err != nil {
			return err
		}
		return t.check(r)
	}
	return nil
}

func linksTo(path disk.Path, target fs.FileInfo) bool {
	info, err := path.View.Stat(path.Abs)
	return err == nil && os.SameFile(info, target)
}

// isBelow compares folders and not their names, since a mount can give one folder two.
func isBelow(path disk.Path, folder fs.FileInfo) bool {
	for path.Abs != "/" {
		path = path.Dir()
		info, err := path.Lstat()
		if err == nil && os.SameFile(info, folder) {
			return true
		}
	}
	return false
}

// prepare copies what must be copied, and locks only then, so that a long copy holds up no other change.
// With an error it returns the route at fault.
func (t transfer) prepare(p *change.Plan, routes []*route) (failed *route, err error) {
	var paths []disk.Path
	for _, r := range routes {
		paths = append(paths, r.to)
		if t.op == opCopy {
			_, err = p.Copy(r.from, r.info, r.to, r.old)
		} else {
			paths = append(paths, r.from)
			_, err = p.Move(r.from, r.to, r.old)
		}
		if err != nil {
			return r, err
		}
	}
	if err := p.LockFiles(paths...); err != nil {
		return routes[0], err
	}
	for i, r := range routes {
		step := p.Steps()[i]
		if t.op == opMove {
			r.info, err = r.from.Lstat()
		}
		if err == nil {
			err = t.check(r)
		}
		if err == nil && r.to != step.Target() {
			err = fault.ErrMeanwhile
		}
		if err != nil {
			return r, err
		}
		step.Old = r.old
	}
	return nil, nil
}
