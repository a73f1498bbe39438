package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryPromiseNamesATestThatExists(t *testing.T) {
	t.Parallel()
	repo := os.DirFS("../../..")
	var source strings.Builder
	must(t, fs.WalkDir(repo, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "node_modules" || entry.Name() == ".git") && entry.IsDir() {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, "_test.go") {
			var text []byte
			text, err = fs.ReadFile(repo, path)
			source.Write(text)
		}
		return err
	}))
	page, err := fs.ReadFile(repo, "docs/reliability.md")
	must(t, err)
	names := regexp.MustCompile("`((?:Test|Fuzz)\\w+)`").FindAllStringSubmatch(string(page), -1)
	equal(t, len(names) > 0, true)
	for _, name := range names {
		if !strings.Contains(source.String(), "func "+name[1]+"(") {
			t.Errorf("docs/reliability.md names %s, which does not exist", name[1])
		}
	}
}
