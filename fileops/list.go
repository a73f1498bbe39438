package fileops

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"termux-mcp/fileops/tree"
)

const maxListDepth = 32

// ListOptions choose a page of a listing.
type ListOptions struct {
	Depth  int // 1, the default, is the folder's own entries; 32 at most
	Offset int // entries to skip
	// MaxEntries is required. MaxBytes, if set, caps the names and link targets together with EntryOverhead for each.
	MaxEntries, MaxBytes, EntryOverhead int
}

// Entry is one name in a listing.
type Entry struct {
	Name     string // relative to the listed folder
	Type     string // file, dir, symlink or other
	Size     int64  // of a file
	Modified time.Time
	Target   string // of a symlink
}

// ListResult is a page of entries, sorted by name, each folder followed by what it holds.
type ListResult struct {
	Entries    []Entry
	NextOffset int // 0 at the end
	Unreadable int // folders on this page that could not be listed
}

// List follows a symlink at path, but none inside it.
func (e *Engine) List(ctx context.Context, path string, options ListOptions) (ListResult, error) {
	if options.Offset < 0 || options.Depth < 0 || options.Depth > maxListDepth {
		return ListResult{}, fail("list", path, because(fs.ErrInvalid, "the depth must be 1 to %d, and the offset 0 or more", maxListDepth))
	}
	options.MaxEntries = min(max(options.MaxEntries, 1), math.MaxInt32/8)
	l := lister{ctx: ctx, ListOptions: options, root: strings.TrimSuffix(path, "/") + "/", skip: min(options.Offset, math.MaxInt32/4)}
	err := l.folder("", options.Depth)
	if errors.Is(err, syscall.ENOTDIR) {
		if _, statErr := os.Stat(strings.TrimRight(path, "/")); statErr == nil {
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
	root        string
	skip, bytes int
	result      ListResult
}

func (l *lister) folder(prefix string, depth int) error {
	entries, err := firstEntries(l.ctx, l.root+prefix, l.skip+l.MaxEntries-len(l.result.Entries)+1)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if l.skip > 0 {
			l.skip--
		} else {
			l.add(prefix+entry.Name(), entry)
		}
		if l.result.NextOffset == 0 && entry.IsDir() && depth > 1 {
			err := l.folder(prefix+entry.Name()+"/", depth-1)
			if l.ctx.Err() != nil {
				return l.ctx.Err()
			}
			if err != nil && len(l.result.Entries) > 0 {
				l.result.Unreadable++
			}
		}
		if l.result.NextOffset > 0 {
			break
		}
	}
	return nil
}

func (l *lister) add(name string, found fs.DirEntry) {
	entry := Entry{Name: name, Type: tree.TypeName(found.Type())}
	if found.Type() == fs.ModeSymlink {
		entry.Target, _ = os.Readlink(l.root + name)
	}
	l.bytes += len(name) + len(entry.Target) + l.EntryOverhead
	if n := len(l.result.Entries); n == l.MaxEntries || n > 0 && l.MaxBytes > 0 && l.bytes > l.MaxBytes {
		l.result.NextOffset = l.Offset + n
		return
	}
	if info, err := found.Info(); err == nil {
		if entry.Modified = info.ModTime(); info.Mode().IsRegular() {
			entry.Size = info.Size()
		}
	}
	l.result.Entries = append(l.result.Entries, entry)
}

// firstEntries returns the first n entries by name, and holds little more than twice that, however large the folder.
func firstEntries(ctx context.Context, dir string, n int) ([]fs.DirEntry, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var entries []fs.DirEntry
	for {
		batch, err := f.ReadDir(1024)
		done := errors.Is(err, io.EOF)
		if err == nil {
			err = ctx.Err()
		}
		if err != nil && !done {
			return nil, err
		}
		if entries = append(entries, batch...); done || len(entries) > 2*n {
			slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
			entries = entries[:min(len(entries), n)]
		}
		if done {
			return entries, nil
		}
	}
}
