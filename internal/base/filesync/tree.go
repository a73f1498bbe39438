package filesync

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The limits of one sync.
const (
	MaxEntries = 200_000
	maxDepth   = 64
)

// ErrTooMany refuses a source that is beyond the limits.
var ErrTooMany = fmt.Errorf("the folder holds over %d files and folders, or is over %d deep; copy it in parts", MaxEntries, maxDepth)

// Files reads the files at one end. Only the Root is followed if it is a link.
type Files interface {
	Stat(name Name) (Entry, error)
	// ReadDir describes what a folder holds, under the base names.
	ReadDir(name Name) ([]Entry, error)
	// Open describes the file as it is now, and reads it from the Have.Bytes of that description.
	Open(wanted Entry) (Entry, io.ReadCloser, error)
}

// Tree is a Source, and the half of a Destination that only reads.
type Tree struct{ Files }

// List implements Source.
func (t Tree) List(exclude Patterns, visit func(Entry) error) error {
	count := 0
	var walk func(e Entry, depth int) error
	walk = func(e Entry, depth int) (err error) {
		if count++; count > MaxEntries || depth > maxDepth {
			return ErrTooMany
		}
		var children []Entry
		if e.Kind == Folder && e.Problem == "" {
			children, err = t.ReadDir(e.Name)
		}
		if err := e.Fail(err); err != nil {
			return err
		}
		if err := visit(e); err != nil {
			return err
		}
		for _, child := range children {
			child.Name = e.Name.Child(string(child.Name))
			if isScratch(child.Name) || exclude.match(child) {
				continue
			}
			if err := walk(child, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	root, err := t.Stat(Root)
	if err != nil {
		return err
	}
	return walk(root, 0)
}

// ScratchPrefix starts the name of every file that termux-mcp itself keeps among the user's.
const ScratchPrefix = ".termux-mcp-"

// isScratch picks out the trash, and files that are still being written.
func isScratch(name Name) bool {
	rest, ours := strings.CutPrefix(path.Base(string(name)), ScratchPrefix)
	return ours && (strings.HasPrefix(rest, "trash") || slices.Contains([]string{".tmp", ".part", ".etag"}, path.Ext(rest)))
}

// Send implements Source.
func (t Tree) Send(wanted []Entry, deliver func(Entry, io.Reader) error) error {
	for _, want := range wanted {
		e, content, err := t.Open(want)
		if err != nil {
			e, content = want, io.NopCloser(strings.NewReader(""))
		}
		err = e.Fail(err)
		if err == nil {
			// A file that is still growing is sent as far as it went.
			err = deliver(e, &exactly{content, e.Size - e.Have.Bytes})
		}
		content.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// Look implements Destination.
func (t Tree) Look(entries []Entry) ([]Entry, error) {
	found := make([]Entry, len(entries))
	missing := map[Name]bool{}
	listed := map[Name][]Entry{}
	for i, e := range entries {
		there, err := Entry{}, fs.ErrNotExist
		if !missing[e.Name.Parent()] {
			there, err = t.Stat(e.Name)
		}
		// Inode numbers cannot tell that two names are one file: FUSE gives each spelling its own.
		if parent := e.Name.Parent(); err == nil && e.Twin != "" {
			if listed[parent] == nil {
				listed[parent], err = t.ReadDir(parent)
			}
			spelledSo := func(child Entry) bool { return parent.Child(string(child.Name)) == e.Name }
			if err == nil && !slices.ContainsFunc(listed[parent], spelledSo) {
				err = fmt.Errorf("the destination cannot tell this name from %s", e.Twin)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			missing[e.Name], err = true, nil
		}
		if err := there.Fail(err); err != nil {
			return nil, err
		}
		there.Name = e.Name
		found[i] = there
	}
	return found, nil
}

// DescribeAll is Files.ReadDir for a folder that has been read.
func DescribeAll(children []fs.DirEntry) []Entry {
	entries := make([]Entry, 0, len(children))
	for _, child := range children {
		switch info, err := child.Info(); {
		case err == nil:
			entries = append(entries, Describe(Name(child.Name()), info))
		case !errors.Is(err, fs.ErrNotExist):
			entries = append(entries, Entry{Name: Name(child.Name()), Problem: err.Error()})
		}
	}
	return entries
}

// Resume is Files.Open for a file that has been opened. It closes f if it fails.
func Resume(f *os.File, wanted Entry) (e Entry, content io.ReadCloser, err error) {
	info, err := f.Stat()
	if err == nil {
		e = Describe(wanted.Name, info)
	}
	if err == nil && e.Version == wanted.Have.Of && wanted.Have.Bytes > 0 {
		e.Have = wanted.Have
		_, err = f.Seek(e.Have.Bytes, io.SeekStart)
	}
	if err != nil {
		f.Close()
		return e, nil, err
	}
	return e, f, nil
}

var errShort = errors.New("it could not be read to its end, or shrank meanwhile")

// exactly reads a number of bytes, and fails if there are fewer.
type exactly struct {
	r    io.Reader
	left int64
}

func (x *exactly) Read(p []byte) (int, error) {
	if x.left <= 0 {
		return 0, io.EOF
	}
	n, err := x.r.Read(p[:min(int64(len(p)), x.left)])
	x.left -= int64(n)
	if errors.Is(err, io.EOF) && x.left > 0 {
		err = errShort
	}
	return n, err
}

// Patterns are globs, read as in a .gitignore file: one without a slash matches a name at any depth, one with a slash
// starts at the top, and one that ends in a slash matches only folders.
type Patterns []string

// Set adds a pattern.
func (p *Patterns) Set(pattern string) error {
	if !doublestar.ValidatePattern(pattern) || strings.Trim(pattern, "/") == "" {
		return errors.New("that is no pattern; try a name, or a glob such as '*.tmp'")
	}
	*p = append(*p, pattern)
	return nil
}

func (p Patterns) match(e Entry) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		pattern, onlyFolders := strings.CutSuffix(pattern, "/")
		name := string(e.Name)
		if !strings.Contains(pattern, "/") {
			name = path.Base(name)
		}
		matches, _ := doublestar.Match(strings.TrimPrefix(path.Clean(pattern), "/"), name) // A bad pattern matches nothing.
		return matches && (e.Kind == Folder || !onlyFolders)
	})
}
