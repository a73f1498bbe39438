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
