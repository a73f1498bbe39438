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

// A transferItem is one source with its destination.
type transferItem struct {
	source, destination string // as the caller spelled them
	from, to            disk.Path
	info, old           fs.FileInfo // what is at each
}

func (t transfer) fail(item *transferItem, err error) error {
	return failAs(fmt.Sprintf("%s %s to %s", t.op, item.source, item.destination), item.destination, err)
}

func (t transfer) run(ctx context.Context, sources []string, destination string) (Result, error) {
	if err := checkCount(len(sources), "sources"); err != nil {
		return Result{}, err
	}
	items, err := t.items(sources, destination)
	if err != nil {
		return Result{}, err
	}
	if !t.intoFolder {
		destination = items[0].destination
	}
	p := t.plan(ctx, t.op)
	defer p.Close()
	failed, err := t.prepare(p, items)
	if err != nil {
		return Result{}, t.fail(failed, t.withTrashSize(ctx, err))
	}
	result, err := t.commit(p, destination)
	if err != nil {
		i := slices.IndexFunc(items, func(item *transferItem) bool { return item.to.Abs == p.Failed })
		return Result{}, t.fail(items[max(i, 0)], t.withTrashSize(ctx, err))
	}
	return result, nil
}

// items works out where each source goes, and refuses the whole transfer if any would lose something.
func (t transfer) items(sources []string, destination string) ([]*transferItem, error) {
	resolver := t.entries()
	var items []*transferItem
	var froms, tos []disk.Path
	var destinations []string
	for _, source := range sources {
		item := &transferItem{source: source, destination: destination}
		if err := t.findSource(resolver, item); err != nil {
			return nil, fail(t.op, source, err)
		}
		err := t.findDestination(resolver, item)
		if err == nil {
			err = t.check(item)
		}
		if err != nil {
			return nil, t.fail(item, err)
		}
		items, destinations = append(items, item), append(destinations, item.destination)
		froms, tos = append(froms, item.from), append(tos, item.to)
	}
	if i, err := firstOverlap(froms, sources); err != nil {
		return nil, fail(t.op, sources[i], err)
	}
	if i, err := firstOverlap(tos, destinations); err != nil {
		return nil, t.fail(items[i], because(err, "another source goes to the same name"))
	}
	return items, nil
}

func (t transfer) findSource(resolver entryResolver, item *transferItem) (err error) {
	switch {
	case t.op == opMove:
		item.from, err = resolver.entry(item.source, confine.Replace)
	case strings.HasSuffix(item.source, "/"):
		item.from, err = t.resolve(item.source)
	default:
		item.from, err = resolver.entry(item.source, confine.Read)
	}
	if err != nil {
		return err
	}
	item.info, err = item.from.Lstat()
	return err
}

func (t transfer) findDestination(resolver entryResolver, item *transferItem) error {
	locate := func() error {
		to, err := resolver.entry(item.destination, confine.Write)
		item.to = to.Dir().SpellLike(item.from.Abs).Join(to.Name())
		return err
	}
	info, err := t.view.Stat(item.destination)
	isFolder := err == nil && info.IsDir()
	if errors.Is(err, confine.ErrOutside) {
		return err
	}
	if t.intoFolder && err == nil && !isFolder {
		return because(syscall.ENOTDIR, "the destination of several sources must be a folder")
	}
	if !t.intoFolder {
		// The error counts only if the source goes to this very path. A link to a granted folder may itself lie outside the view.
		err = locate()
		if err == nil && t.changesCaseOnly(item) || !isFolder && (item.info.IsDir() || !strings.HasSuffix(item.destination, "/")) {
			return err
		}
	}
	item.destination = strings.TrimRight(item.destination, "/") + "/" + filepath.Base(item.source)
	return locate()
}

// changesCaseOnly reports whether the item changes only the case of a name.
func (t transfer) changesCaseOnly(item *transferItem) bool {
	return t.op == opMove && disk.CaseOnly(item.from, item.to)
}

// check refuses an item that would lose something, and records what is at its destination now.
func (t transfer) check(item *transferItem) (err error) {
	if t.changesCaseOnly(item) {
		return nil
	}
	if t.op == opCopy && !item.info.IsDir() && !disk.IsLink(item.info) && !item.info.Mode().IsRegular() {
		return notRegular(item.info.Mode())
	}
	if err := t.view.Check(item.to.Abs, confine.Replace); err != nil {
		return err
	}
	item.old, err = item.to.LstatOrNil()
	if err != nil {
		return err
	}
	if item.old != nil && (os.SameFile(item.info, item.old) || disk.CaseOnly(item.from, item.to) ||
		linksTo(item.from, item.old) || linksTo(item.to, item.info)) {
		return because(fs.ErrInvalid, "they are the same file")
	}
	if item.info.IsDir() && isBelow(item.to, item.info) {
		return because(fs.ErrInvalid, "a folder cannot go into itself")
	}
	switch {
	case item.old == nil:
		return nil
	case item.old.IsDir():
		return fault.New("a folder of that name already exists, and a folder is never replaced", ErrIsFolder, fs.ErrExist)
	case item.info.IsDir():
		return because(fs.ErrExist, "the destination exists and is not a folder; delete it first")
	case !t.Overwrite:
		return fault.New("the destination already exists", ErrExists, fs.ErrExist)
	case !disk.IsLink(item.old):
		if _, err := item.to.Writable(); err != nil {
			return because(err, "the destination cannot be replaced: %s", cause(err))
		}
	case t.op == opCopy && item.info.Mode().IsRegular(): // Like any write, it changes a symlink's target.
		item.to, err = t.resolve(item.to.Abs)
		if err != nil {
			return err
		}
		return t.check(item)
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
// With an error it returns the item at fault.
func (t transfer) prepare(p *change.Plan, items []*transferItem) (failed *transferItem, err error) {
	var paths []disk.Path
	for _, item := range items {
		paths = append(paths, item.to)
		if t.op == opCopy {
			_, err = p.Copy(item.from, item.info, item.to, item.old)
		} else {
			paths = append(paths, item.from)
			_, err = p.Move(item.from, item.to, item.old)
		}
		if err != nil {
			return item, err
		}
	}
	if err := p.LockFiles(paths...); err != nil {
		return items[0], err
	}
	for i, item := range items {
		step := p.Steps()[i]
		if t.op == opMove {
			item.info, err = item.from.Lstat()
		}
		if err == nil {
			err = t.check(item)
		}
		if err == nil && item.to != step.Target() {
			err = fault.ErrMeanwhile
		}
		if err != nil {
			return item, err
		}
		step.Old = item.old
	}
	return nil, nil
}
