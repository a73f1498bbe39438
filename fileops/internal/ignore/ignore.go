// Package ignore says what git would leave out of a folder, without running git.
package ignore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/git-pkgs/gitignore"

	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/base/confine"
)

// These bound all the ignore files that are in force in one folder, since each pattern takes about 300 bytes once compiled.
// A file that would go over them is not applied.
const (
	maxBytes = 256 << 10
	maxLines = 5000
	maxFiles = 16
)

var errTooLarge = errors.New("the ignore files are too large")

// Rules are the ignore files in force in one folder. Copies share nothing that changes.
type Rules struct {
	dir          string // the folder, relative to the top of its repository or else to where the walk began
	files        []file
	bytes, lines int
	matcher      *gitignore.Matcher // all of files together, as a deeper one can overrule; nil if none
}

type file struct {
	dir  string
	data []byte
}

// Names are the entries of a folder that change the rules there, in the order in which Read wants them.
var Names = []string{".git", ".gitignore"}

// Below returns the rules that a subfolder inherits.
func (r Rules) Below(name string) Rules {
	r.dir = path.Join(r.dir, name)
	return r
}

// Hides reports whether an entry of the folder is .git, or is ignored.
func (r Rules) Hides(name string, isDir bool) bool {
	return name == ".git" || r.matcher != nil && r.matcher.MatchPath(path.Join(r.dir, name), isDir)
}

// Read takes in the entry of dir that has one of the Names. Another name, or an entry that is not there, changes nothing.
func (r *Rules) Read(view *confine.View, dir, name string) (err error) {
	switch name {
	case ".git":
		if _, err = view.Lstat(dir + "/.git"); err == nil {
			*r, err = repositoryRules(view, dir)
		}
	case ".gitignore":
		err = r.add(view, dir+"/.gitignore")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (r *Rules) add(view *confine.View, path string) error {
	data, err := readSmall(view, path)
	if len(data) == 0 {
		return err
	}
	lines := bytes.Count(data, []byte{'\n'}) + 1
	if r.bytes+len(data) > maxBytes || r.lines+lines > maxLines || len(r.files) == maxFiles {
		return errTooLarge
	}
	r.files, r.bytes, r.lines = append(slices.Clip(r.files), file{r.dir, data}), r.bytes+len(data), r.lines+lines
	r.matcher = new(gitignore.Matcher) // gitignore.New would run git
	for _, f := range r.files {
		r.matcher.AddPatterns(f.data, f.dir)
	}
	return nil
}

// Above gathers the rules that reach root from the top of its repository, and counts the files that it could not apply.
func Above(view *confine.View, root string) (r Rules, skipped int) {
	top, err := view.Resolve(root)
	if err != nil {
		return Rules{}, 0
	}
	var names []string
	for {
		if _, err := view.Lstat(filepath.Join(top, ".git")); err == nil {
			break
		}
		if top == "/" {
			return Rules{}, 0
		}
		names, top = append(names, filepath.Base(top)), filepath.Dir(top)
	}
	for _, below := range slices.Backward(names) {
		for _, name := range Names {
			if r.Read(view, top, name) != nil {
				skipped++
			}
		}
		if r.Hides(below, true) {
			r = Rules{} // whoever looks inside an ignored folder wants what is in it
		}
		r, top = r.Below(below), filepath.Join(top, below)
	}
	return r, skipped
}

// repositoryRules starts afresh, as no rule from outside reaches into a repository.
func repositoryRules(view *confine.View, top string) (r Rules, err error) {
	gitDir := top + "/.git"
	// In a submodule or a linked worktree, .git is a file that points to the real folder.
	if target, ok := strings.CutPrefix(readLine(view, gitDir), "gitdir: "); ok {
		gitDir = resolve(top, target)
		gitDir = resolve(gitDir, readLine(view, gitDir+"/commondir"))
	}
	if exclude, missing := view.Resolve(gitDir + "/info/exclude"); missing == nil {
		err = r.add(view, exclude)
	}
	return r, err
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

func readLine(view *confine.View, path string) string {
	data, _ := readSmall(view, path) // without the pointer there is only no exclude file to find
	return strings.TrimSpace(string(data))
}

// readSmall reads a regular file. Anything else is empty: git follows no linked .gitignore either.
func readSmall(view *confine.View, path string) ([]byte, error) {
	info, err := view.Lstat(path)
	if errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	if info.Size() > maxBytes {
		return nil, errTooLarge
	}
	f, err := view.OpenFile(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxBytes))
	if err != nil {
		return nil, err
	}
	// Patterns are compared with the bytes of names, so only a BOM or UTF-16, as PowerShell writes it, is decoded.
	decision, err := textenc.Decide(context.Background(), data, nil, textenc.Hints{Legacy: textenc.UTF8})
	if err != nil {
		return nil, err
	}
	return io.ReadAll(decision.Reader(bytes.NewReader(data[decision.BOM:])))
}
