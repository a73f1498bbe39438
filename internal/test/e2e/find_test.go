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
	equal(t, d.text("search_files", args{"path": "p", "text": "needle", "context": 1}),
		"count=1\n"+d.path("p/src/Main.go")+"\n1-one\n2:needle\n3-three\n")
	equal(t, d.call("search_files", args{"path": "p", "text": "needle", "all": true, "max_results": 1}).Capped, true)
	equal(t, d.call("search_files", args{"path": "p", "name": "main*"}).Matches[0].Path, d.path("p/src/Main.go"))
}

func TestAProjectsListingShowsTheProject(t *testing.T) {
	d := start(t)
	for _, name := range []string{".git/objects/a", "app/node_modules/left/index.js", "app/src/main.js", "app/debug.log"} {
		d.write("p/"+name, "")
	}
	d.write("p/.gitignore", "node_modules/\n*.log\n")
	for _, listing := range []args{{"path": "p"}, {"path": "p", "sort": "size"}, {"path": "p/app"}} {
		listing["depth"] = 4
		text := d.text("list_dir", listing)
		contains(t, text, "src/main.js\n", "node_modules\n", "debug.log\n", "all=true")
		lacks(t, text, "left", "objects")
		listing["all"] = true
		contains(t, d.text("list_dir", listing), "node_modules/left/index.js\n")
	}
	contains(t, d.text("list_dir", args{"path": "p/app/node_modules", "depth": 2}), "left/index.js")
}

func TestASearchReplyIsBounded(t *testing.T) {
	d := start(t)
	d.write("f", strings.Repeat("needle"+strings.Repeat(".", 280)+"\n", 4900))
	text := d.text("search_files", args{"path": "f", "text": "needle", "max_results": 5000})
	if len(text) > 1<<20 || !strings.Contains(text, "capped=true") {
		t.Errorf("%d bytes: %.100s", len(text), text)
	}
}

func TestSearchesTakeTheirOptionsAsAnyAgentSpellsThem(t *testing.T) {
	d := start(t)
	d.write("p/app.ts", "Foo(1)\nfoo(2)\nbar\n")
	d.write("p/app.tsx", "foo\n")
	d.write("p/gbk.txt", "\xc4\xe3\xba\xc3\n")
	for _, c := range []struct {
		args args
		want string
	}{
		{args{"text": "FOO", "ignore_case": true, "files_only": true}, "count=2\n2 app.ts\n1 app.tsx\n"},
		{args{"pattern": "FOO", "-i": true, "-n": true, "glob": "*.tsx"}, "count=1\napp.tsx\n1:foo\n"},
		{args{"pattern": "ba[rz]|qux", "output_mode": "count"}, "count=1\n1 app.ts\n"},
		{args{"pattern": "foo("}, "count=1\napp.ts\n2:foo(2)\n"},
		{args{"pattern": "foo(2)"}, "count=0\n[With regex=false there is a match (app.ts).]"},
		{args{"pattern": "foo(2)", "regex": false}, "count=1\napp.ts\n2:foo(2)\n"},
		{args{"pattern": "app.{ts,tsx}"}, "count=2\nfile 18 "},
		{args{"pattern": "**/*.tsx"}, "count=1\nfile 4 "},
		{args{"pattern": "gbk"}, "count=1\nfile 5 "},
		{args{"text": "oo", "max_results": 1, "offset": 1}, "count=1 capped=true next_offset=2\napp.ts\n2:foo(2)\n"},
		{args{"text": "你好"}, "count=0\n[Not UTF-8, so read as windows-1252: 1 file (gbk.txt). If that is wrong, give encoding"},
		{args{"text": "你好", "encoding": "gbk"}, "count=1\ngbk.txt\n1:你好\n"},
	} {
		c.args["path"] = "p"
		contains(t, strings.ReplaceAll(d.text("search_files", c.args), d.path("p")+"/", ""), c.want)
	}
	d.fails("search_files", args{"name": "a", "glob": "b"}, "name is given twice")
	contains(t, d.text("list_dir", args{"path": "p", "sort": "size", "limit": 1}), "count=1 next_offset=1\nfile 18 ")

	d = newHome(t, "MCP_LEGACY_ENCODING=gbk").serve()
	d.write("gbk.txt", "\xc4\xe3\xba\xc3\n")
	contains(t, d.text("search_files", args{"text": "你好"}), "1:你好\n", "read as gbk")
}
