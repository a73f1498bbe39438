package search

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/git-pkgs/gitignore"

	"termux-mcp/fileops/charset"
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

func (r *rules) add(path string) error {
	data, err := readSmall(path)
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
func rulesAbove(root string) (r rules, skipped int) {
	top, err := filepath.EvalSymlinks(root)
	if err != nil {
		return rules{}, 0
	}
	var names []string
	for {
		if _, err := os.Lstat(join(top, ".git")); err == nil {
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
	r, err = repositoryRules(top)
	skipped = unreadable(err)
	for _, name := range slices.Backward(names) {
		skipped += unreadable(r.add(join(top, ".gitignore")))
		if r.ignores(name, true) {
			r = rules{} // whoever searches inside an ignored folder wants what is in it
		}
		r, top = r.below(name), join(top, name)
	}
	return r, skipped
}

// repositoryRules starts afresh, as no rule from outside reaches into a repository.
func repositoryRules(top string) (r rules, err error) {
	gitDir := join(top, ".git")
	// In a submodule or a linked worktree, .git is a file that points to the real folder.
	if target, ok := strings.CutPrefix(readLine(gitDir), "gitdir: "); ok {
		gitDir = resolve(top, target)
		gitDir = resolve(gitDir, readLine(join(gitDir, "commondir")))
	}
	if exclude, missing := filepath.EvalSymlinks(join(gitDir, "info/exclude")); missing == nil {
		err = r.add(exclude)
	}
	return r, err
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return join(dir, path)
}

func readLine(path string) string {
	data, _ := readSmall(path) // without the pointer there is only no exclude file to find
	return strings.TrimSpace(string(data))
}

// readSmall reads a regular file. Anything else is empty: git follows no linked .gitignore either.
func readSmall(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	if info.Size() > maxIgnoreBytes {
		return nil, errors.New("ignore file too large")
	}
	f, err := os.OpenFile(path, openFlags|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, _, err := decode(f, make([]byte, charset.HeadSize))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(text, maxIgnoreBytes))
}
