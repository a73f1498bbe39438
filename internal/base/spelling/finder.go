package spelling

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/unicode/norm"

	"termux-mcp/internal/base/confine"
)

const (
	// maxPathBytes is the system's own limit, beyond which no spelling can be opened.
	maxPathBytes = 4096
	// maxSiblings is how much of a folder is read to find a name.
	maxSiblings = 50_000
)

// Finder looks for the files that paths were meant to name, for one call. Paths are absolute.
type Finder struct {
	ctx  context.Context
	view *confine.View

	// The folder that was last asked for equivalents, since a call may name thousands of files in one.
	dir      string
	composed map[string][]string // its names by their NFC form
}

// NewFinder makes a Finder that sees, and so names, only what is in view.
func NewFinder(ctx context.Context, view *confine.View) *Finder { return &Finder{ctx: ctx, view: view} }

func (f *Finder) exists(path string) bool {
	_, err := f.view.Lstat(path)
	return err == nil
}

// FirstMissing is that of the Finder's view.
func (f *Finder) FirstMissing(path string) string { return f.view.FirstMissing(path) }

// Meant returns the path with each name that does not exist as spelled replaced by the one file that it surely
// stands for: a name as a reply showed it, or the same text in another of Unicode's forms.
func (f *Finder) Meant(path string) string {
	if len(path) > 4*maxPathBytes || unshow(path) == path && f.exists(path) {
		return path
	}
	done, rest := "", path
	for len(rest) > 1 {
		name, _, _ := strings.Cut(rest[1:], "/")
		inside, after, ok := cutQuoted(rest[1:])
		if ok && !f.exists(done+"/"+name) && f.exists(done+"/"+unshow(inside)) {
			done, rest = done+"/"+unshow(inside), after
			continue
		}
		done, rest = done+"/"+f.name(done+"/", name), rest[1+len(name):]
	}
	return done + rest
}

// Unshown is the reverse of Show, unless only the path as it stands exists.
func (f *Finder) Unshown(path string) string {
	if raw := unshow(path); f.exists(raw) || !f.exists(path) {
		return raw
	}
	return path
}

// name is Meant for one name in dir, which ends in a slash.
func (f *Finder) name(dir, given string) string {
	if Plain(given) {
		return given
	}
	name := unshow(given)
	// A model may copy the escapes from between a reply's quotes without reading them.
	var unescaped string
	if json.Unmarshal([]byte(`"`+given+`"`), &unescaped) != nil || Quote(unescaped) != `"`+given+`"` {
		unescaped = given
	}
	for _, candidate := range []string{name, given, unshow(unescaped)} {
		if f.exists(dir + candidate) {
			return candidate
		}
	}
	if same := f.equivalents(dir)[norm.NFC.String(name)]; len(same) == 1 {
		return same[0]
	}
	return name
}

func (f *Finder) equivalents(dir string) map[string][]string {
	if dir == f.dir {
		return f.composed
	}
	f.dir, f.composed = dir, map[string][]string{}
	for _, name := range f.siblings(dir, maxSiblings) {
		if !Plain(name) {
			key := norm.NFC.String(name)
			f.composed[key] = append(f.composed[key], name)
		}
	}
	return f.composed
}

// siblings returns about the first limit names in dir, in no order. A folder that cannot be read has none.
func (f *Finder) siblings(dir string, limit int) (names []string) {
	folder, err := f.view.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer folder.Close()
	for err == nil && len(names) < limit && f.ctx.Err() == nil {
		var batch []fs.DirEntry
		batch, err = folder.ReadDir(512)
		for _, entry := range f.view.Visible(dir, batch) {
			names = append(names, entry.Name())
		}
	}
	return names
}
