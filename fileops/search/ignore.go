package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/git-pkgs/gitignore"

	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/base/confine"
)

const maxIgnoreBytes = 256 << 10

// rules are the ignore files in force in one folder. Copies share nothing that changes.
type rules struct {
	dir     string // the folder, relative to the top of its repository or else to the root
	files   []ignoreFile
	matcher *gitignore.Matcher // all of files together, as a deeper one can overrule; nil if none
}

type ignoreFile struct {
	dir  string
	data []byte
}

func (r rules) below(name string) rules {
	r.dir = join(r.dir, name)
	return r
}

func (r rules) ignores(name string, isDir bool) bool {
	return r.matcher != nil && r.matcher.MatchPath(join(r.dir, name), isDir)
}

func (r *rules) add(view *confine.View, path string) error {
	data, err := readSmall(view, path)
	if len(data) == 0 {
		return err
	}
	r.files = append(slices.Clip(r.files), ignoreFile{r.dir, data})
	r.matcher = new(gitignore.Matcher) // gitignore.New would run git
	for _, f := range r.files {
		r.matcher.AddPatterns(f.data, f.dir)
	}
	return nil
}

// rulesAbove gathers the rules that reach root from the top of its repository, and counts unreadable ones.
func rulesAbove(view *confine.View, root string) (r rules, skipped int) {
	top, err := view.Resolve(root)
	if err != nil {
		return rules{}, 0
	}
	var names []string
	for {
		if _, err := view.Lstat(join(top, ".git")); err == nil {
			break
		}
		if top == "/" {
			return rules{}, 0
		}
		names, top = append(names, filepath.Base(top)), filepath.Dir(top)
	}
	if len(names) == 0 {
		return rules{}, 0 // the walk will meet this .git itself
	}
	r, err = repositoryRules(view, top)
	skipped = unreadable(err)
	for _, name := range slices.Backward(names) {
		skipped += unreadable(r.add(view, join(top, ".gitignore")))
		if r.ignores(name, true) {
			r = rules{} // whoever searches inside an ignored folder wants what is in it
		}
		r, top = r.below(name), join(top, name)
	}
	return r, skipped
}

// repositoryRules starts afresh, as no rule from outside reaches into a repository.
func repositoryRules(view *confine.View, top string) (r rules, err error) {
	gitDir := join(top, ".git")
	// In a submodule or a linked worktree, .git is a file that points to the real folder.
	if target, ok := strings.CutPrefix(readLine(view, gitDir), "gitdir: "); ok {
		gitDir = resolve(top, target)
		gitDir = resolve(gitDir, readLine(view, join(gitDir, "commondir")))
	}
	if exclude, missing := view.Resolve(join(gitDir, "info/exclude")); missing == nil {
		err = r.add(view, exclude)
	}
	return r, err
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return join(dir, path)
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
	if info.Size() > maxIgnoreBytes {
		return nil, errors.New("ignore file too large")
	}
	f, err := view.OpenFile(path, openFlags|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxIgnoreBytes))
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
