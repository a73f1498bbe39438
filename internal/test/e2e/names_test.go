package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestEveryListedNameCanBeUsedAsItIsShown(t *testing.T) {
	d := start(t)
	names := []string{"bad\xff", `bad\xff`, "bad\xfe", "bad\ufffd", "two\nlines", " space ", `"q"`, "a\u202fb", "a -> b",
		"~", "$HOME", " ", "é", "e\u0301"}
	for _, name := range names {
		d.write(name, "needle")
	}
	var listed, rows, found []string
	for _, e := range d.call("list_dir", args{"sort": "size", "limit": len(names)}).Entries {
		listed = append(listed, e.Name)
	}
	for _, row := range strings.Split(d.text("list_dir", args{"sort": "size", "limit": len(names)}), "\n")[1:] {
		rows = append(rows, strings.SplitN(row, " ", 4)[3])
	}
	for _, m := range d.call("search_files", args{"text": "needle"}).Matches {
		found = append(found, m.Path)
	}
	inText := strings.Split(strings.TrimSuffix(d.text("search_files", args{"text": "needle"}), "\n1:needle\n"), "\n1:needle\n")
	_, inText[0], _ = strings.Cut(inText[0], "\n")
	for _, shown := range [][]string{listed, rows, found, inText} {
		for _, name := range shown {
			written := d.call("write_file", args{"path": name, "content": "+", "append": true})
			contains(t, d.call("read_file", args{"path": written.Path}).Content, "needle")
		}
	}
	for _, name := range names {
		equal(t, d.read(name), "needle++++")
	}
	d.call("delete_path", args{"path": `bad\xfe`})
	d.fails("read_file", args{"path": `bad\xfe`}, `bad\xfe: no such file`)
	d.call("undo", args{"path": d.call("undo", args{}).Changes[0].Path})
	equal(t, d.read("bad\xfe"), "needle++++")
	equal(t, d.request("GET", "/files"+d.dir+"/bad%5Cxfe", "", d.bearer()).body, "needle++++")
}

func TestPathsMayBeSpelledAsModelsAndPhonesDo(t *testing.T) {
	d := start(t)
	d.write("cafe\u0301/a #1%.txt", "found")
	for _, path := range []string{
		"café/a #1%.txt", "file://" + d.dir + "/caf%C3%A9/a%20%231%25.txt", "FILE://localhost" + d.dir + "/café/a #1%.txt",
		"file:" + d.dir + "/café/a #1%.txt", `"` + d.dir + `/café/a #1%.txt"`,
	} {
		contains(t, d.text("read_file", args{"path": path}), "found")
	}
	d.call("write_file", args{"path": "café/b", "content": "b"})
	equal(t, d.read("cafe\u0301/b"), "b")
	d.call("move_path", args{"source": "cafe\u0301", "destination": "café"})
	equal(t, d.read("café/b"), "b")
	contains(t, d.call("write_file", args{"path": "café/cafe\u0301", "content": "1"}).Path, "cafe\u0301")
	contains(t, d.call("write_file", args{"path": "café/café", "content": "2"}).Note, "existing", "another Unicode form")
	equal(t, d.call("write_file", args{"path": "café/cafe\u0301", "content": "3"}).Note, "")
	d.fails("write_file", args{"path": "content://media/1", "content": ""}, "content:// URL")
	d.fails("write_file", args{"path": "file://laptop/x", "content": ""}, `host "laptop"`)
}

func TestANearMissIsSuggestedAndADoubtfulNewNameGetsARemark(t *testing.T) {
	d := start(t)
	d.write("Shot 9.41\u202fAM.png", "")
	d.write("Notes/a.md", "")
	d.write("sdcard/Download/bill.pdf", "")
	d.write("storage/.keep", "")
	must(t, os.Symlink("../sdcard/Download", d.path("storage/downloads")))
	d.fails("read_file", args{"path": "Shot 9.41 AM.png"}, `Did you mean "`+d.dir+`/Shot 9.41\u202fAM.png"`)
	d.fails("read_file", args{"path": "~/Downloads/bill.pdf"}, "Did you mean "+d.path("storage/downloads/bill.pdf"))
	for tool, a := range map[string]args{
		"list_dir": {"path": "notes"}, "search_files": {"path": "notes"}, "delete_path": {"path": "notes"},
		"copy_path": {"source": "notes", "destination": "x"}, "run_command": {"command": "true", "cwd": "notes"},
	} {
		d.fails(tool, a, "Did you mean "+d.path("Notes"))
	}
	for path, remark := range map[string]string{
		"b.md\n": `"b.md\n" starts or ends with whitespace`, "x/'c'/d": "quote", "notes/b.md": "nearly the name of " + d.path("Notes"),
		"Notes/A.md": d.path("Notes/a.md"), "Downloads/x": d.path("storage/downloads"),
	} {
		contains(t, d.call("write_file", args{"path": path, "content": ""}).Note, remark)
		equal(t, d.call("write_file", args{"path": path, "content": ""}).Note, "")
	}
	equal(t, d.call("write_file", args{"path": "Notes/b.md", "content": ""}).Note, "")
	contains(t, d.text("make_dir", args{"path": "app/{src,docs}"}), "no shell")
	contains(t, d.text("move_path", args{"source": "Notes/b.md", "destination": "Notes/c.md "}), "whitespace")
}
