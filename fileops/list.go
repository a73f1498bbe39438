package fileops

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"termux-mcp/fileops/internal/ignore"
	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/confine"
)

const (
	maxListDepth = 32
	// maxRankedOffset bounds a listing by time or size, which holds every entry before its page.
	maxRankedOffset = 50_000
	maxNamedIgnored = 3
)

// ListOptions choose a page of a listing.
type ListOptions struct {
	Depth  int    // 1, the default, is the folder's own entries; 32 at most
	Offset int    // entries to skip
	Sort   string // name, the default; or modified or size, which rank the entries of all depths together, largest first
	// SkipIgnored keeps out of .git and of the folders that .gitignore files name. Each is still an entry.
	SkipIgnored bool
	// MaxEntries is required. MaxBytes, if set, caps the names and link targets together with EntryOverhead for each.
	MaxEntries, MaxBytes, EntryOverhead int
}

// Entry is one name in a listing.
type Entry struct {
	Name     string // relative to the listed folder
	Type     string // file, dir, symlink or other
	Size     int64  // of a file
	Modified time.Time
	Target   string // of a symlink, unless it leads out of the engine's view
}

// ListResult is a page of entries. Sorted by name, each folder is followed by what it holds.
type ListResult struct {
	Entries    []Entry
	NextOffset int      // 0 at the end
	Unreadable int      // folders on this page that could not be listed
	Ignored    []string // the first few folders that SkipIgnored kept out of
}

// List follows a symlink at path, but none inside it. It does not enter a trash.
func (e *Engine) List(ctx context.Context, path string, options ListOptions) (ListResult, error) {
	options.MaxEntries = min(max(options.MaxEntries, 1), math.MaxInt32/8)
	l := lister{ListOptions: options, ctx: ctx, view: e.view, root: strings.TrimSuffix(path, "/") + "/"}
	err := l.list()
	if errors.Is(err, syscall.ENOTDIR) {
		if _, statErr := e.view.Stat(strings.TrimRight(path, "/")); statErr == nil {
			err = because(err, "it is a file, not a folder")
		}
	}
	if err != nil {
		return ListResult{}, fail("list", path, err)
	}
	return l.result, nil
}

type lister struct {
	ListOptions
	ctx         context.Context
	view        *confine.View
	root        string
	skip, bytes int
	result      ListResult
}

func (l *lister) list() error {
	if l.Offset < 0 || l.Depth < 0 || l.Depth > maxListDepth {
		return because(fs.ErrInvalid, "the depth must be 1 to %d, and the offset 0 or more", maxListDepth)
	}
	root := listedDir{depth: l.Depth}
	if l.SkipIgnored && l.Depth > 1 {
		root.rules, _ = ignore.Above(l.view, l.root) // a rule that is missed only makes the listing longer
	}
	switch strings.ToLower(strings.TrimSpace(l.Sort)) {
	case "", "name":
		l.skip = min(l.Offset, math.MaxInt32/4)
		return l.byName(root)
	case "modified", "mtime", "time", "date", "newest":
		return l.ranked(root, func(a, b Entry) int { return b.Modified.Compare(a.Modified) })
	case "size", "largest":
		return l.ranked(root, func(a, b Entry) int { return cmp.Compare(b.Size, a.Size) })
	}
	return because(fs.ErrInvalid, "unknown sort %.40q; give name, modified or size", l.Sort)
}

// byName stats only the entries of its page, since on shared storage each stat is a round trip to another process.
func (l *lister) byName(dir listedDir) error {
	l.readRules(&dir)
	first := topN[fs.DirEntry]{
		size:    l.skip + l.MaxEntries - len(l.result.Entries) + 1,
		compare: func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) },
	}
	if err := l.read(dir.prefix, first.add); err != nil {
		return err
	}
	for _, found := range first.sorted() {
		if l.skip > 0 {
			l.skip--
		} else {
			l.add(listEntry(dir.prefix, found))
		}
		if l.result.NextOffset == 0 && l.enters(dir, found) {
			err := l.byName(dir.below(found))
			if err != nil && len(l.result.Entries) > 0 {
				l.result.Unreadable++
			}
		}
		if l.result.NextOffset > 0 || l.ctx.Err() != nil {
			break
		}
	}
	return l.ctx.Err()
}

func (l *lister) ranked(root listedDir, compare func(a, b Entry) int) error {
	if l.Offset > maxRankedOffset {
		return because(fs.ErrInvalid, "with this sort the offset is %d at most; list a smaller folder", maxRankedOffset)
	}
	best := topN[Entry]{
		size:    l.Offset + l.MaxEntries + 1,
		compare: func(a, b Entry) int { return cmp.Or(compare(a, b), strings.Compare(a.Name, b.Name)) },
	}
	if err := l.collect(&best, root); err != nil {
		return err
	}
	entries := best.sorted()
	for i := l.Offset; i < len(entries) && l.result.NextOffset == 0; i++ {
		l.add(entries[i])
	}
	return nil
}

func (l *lister) collect(best *topN[Entry], dir listedDir) error {
	l.readRules(&dir)
	err := l.read(dir.prefix, func(found fs.DirEntry) {
		best.add(listEntry(dir.prefix, found))
		if l.enters(dir, found) && l.collect(best, dir.below(found)) != nil {
			l.result.Unreadable++
		}
	})
	return cmp.Or(l.ctx.Err(), err)
}

// listedDir is a folder that a listing enters.
type listedDir struct {
	prefix string // of its entries' names
	depth  int    // the levels left, its own included
	rules  ignore.Rules
}

func (d listedDir) below(sub fs.DirEntry) listedDir {
	return listedDir{d.prefix + sub.Name() + "/", d.depth - 1, d.rules.Below(sub.Name())}
}

func (l *lister) readRules(dir *listedDir) {
	if l.SkipIgnored && dir.depth > 1 {
		for _, name := range ignore.Names {
			_ = dir.rules.Read(l.view, l.root+dir.prefix, name)
		}
	}
}

func (l *lister) enters(dir listedDir, found fs.DirEntry) bool {
	if dir.depth <= 1 || !found.IsDir() || confine.IsTrash(found.Name()) {
		return false
	}
	hidden := l.SkipIgnored && dir.rules.Hides(found.Name(), true)
	if hidden && len(l.result.Ignored) < maxNamedIgnored {
		l.result.Ignored = append(l.result.Ignored, dir.prefix+found.Name())
	}
	return !hidden
}

// read visits a folder's entries in no order, and holds only a few at a time.
func (l *lister) read(prefix string, visit func(fs.DirEntry)) error {
	dir, err := l.view.OpenFile(l.root+prefix, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		batch, err := dir.ReadDir(256)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err := cmp.Or(err, l.ctx.Err()); err != nil {
			return err
		}
		for _, found := range l.view.Visible(l.root+prefix, batch) {
			visit(found)
		}
	}
}

func listEntry(prefix string, found fs.DirEntry) Entry {
	entry := Entry{Name: prefix + found.Name(), Type: tree.TypeName(found.Type())}
	info, err := found.Info()
	if err != nil {
		return entry
	}
	entry.Modified = info.ModTime()
	if info.Mode().IsRegular() {
		entry.Size = info.Size()
	}
	return entry
}

// add puts an entry on the page, or sets NextOffset if the page is full.
func (l *lister) add(entry Entry) {
	if entry.Type == "symlink" {
		entry.Target = l.target(l.root + entry.Name)
	}
	l.bytes += len(entry.Name) + len(entry.Target) + l.EntryOverhead
	if n := len(l.result.Entries); n == l.MaxEntries || n > 0 && l.MaxBytes > 0 && l.bytes > l.MaxBytes {
		l.result.NextOffset = l.Offset + n
		return
	}
	l.result.Entries = append(l.result.Entries, entry)
}

// target is what a link holds, unless that would name something outside the view.
func (l *lister) target(link string) string {
	target, _ := l.view.Readlink(link) // a link that is gone has none
	if l.view == nil {
		return target
	}
	// The text is judged, not the link, which may have been swapped since it was read.
	path := target
	if !filepath.IsAbs(target) {
		path = filepath.Dir(link) + "/" + target
	}
	if _, err := l.view.Resolve(path); err != nil {
		return ""
	}
	return target
}

// topN keeps the first size items of all that are added, and holds no more than twice that.
type topN[T any] struct {
	size    int
	compare func(a, b T) int
	items   []T
}

func (t *topN[T]) add(item T) {
	t.items = append(t.items, item)
	if len(t.items) > 2*t.size {
		t.sorted()
	}
}

func (t *topN[T]) sorted() []T {
	slices.SortFunc(t.items, t.compare)
	t.items = t.items[:min(len(t.items), t.size)]
	return t.items
}
