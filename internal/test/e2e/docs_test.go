package e2e

import (
	"cmp"
	"io/fs"
	"os"
	"path"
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

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	t.Parallel()
	repo := os.DirFS("../../..")
	pages, err := fs.Glob(repo, "docs/*.md")
	must(t, err)
	link, notInAnchor := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`), regexp.MustCompile(`[^\w\n #-]`)
	for _, page := range append(pages, "README.md") {
		text, err := fs.ReadFile(repo, page)
		must(t, err)
		for _, found := range link.FindAllStringSubmatch(string(text), -1) {
			target, err := fs.ReadFile(repo, path.Join(path.Dir(page), cmp.Or(found[1], path.Base(page))))
			anchors := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(target)), ""), " ", "-")
			if err != nil || found[2] != "" && !strings.Contains(anchors, "#-"+found[2]+"\n") {
				t.Errorf("%s links to %s, which does not exist", page, found[0][1:])
			}
		}
	}
}
