package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestDotDotAfterALinkMeansWhatItDoesInAShell(t *testing.T) {
	d := start(t)
	d.write("real/inner/x", "")
	must(t, os.Symlink("real/inner", d.path("link")))
	equal(t, d.call("write_file", args{"path": "link/../f", "content": ""}).Path, d.path("real/f"))
	d.call("delete_path", args{"path": "link/"})
	equal(t, fmt.Sprint(exists(d.path("link")), exists(d.path("real/inner/x"))), "false true")
}

func TestFoldersAreListedAndSearched(t *testing.T) {
	d := start(t)
	d.write("p/.gitignore", "built\n")
	d.write("p/built", "needle\n")
	d.write("p/src/Main.go", "one\nneedle\nthree\n")
	d.call("write_file", args{"path": "p/src/Main.go", "content": "one\nneedle\nthree\n"})
	equal(t, len(d.call("search_files", args{"text": "needle"}).Matches), 1) // not the copy kept for undo
	d.write("p/two\nlines", "")
	contains(t, d.text("list_dir", args{"path": "p", "depth": 2}), "count=5\n", " src/Main.go\n", ` "two\nlines"`)
	equal(t, d.text("search_files", args{"path": "p", "text": "needle", "context": 1}), "count=1\n"+d.path("p/src/Main.go")+"\n1-one\n2:needle\n3-three\n")
	equal(t, d.call("search_files", args{"path": "p", "text": "needle", "all": true, "max_results": 1}).Capped, true)
	equal(t, d.call("search_files", args{"path": "p", "name": "main*"}).Matches[0].Path, d.path("p/src/Main.go"))
}

func TestASearchReplyIsBounded(t *testing.T) {
	d := start(t)
	d.write("f", strings.Repeat("needle"+strings.Repeat(".", 280)+"\n", 4900))
	if text := d.text("search_files", args{"path": "f", "text": "needle", "max_results": 5000}); len(text) > 1<<20 || !strings.Contains(text, "capped=true") {
		t.Errorf("%d bytes: %.100s", len(text), text)
	}
}
