package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func TestFilesMoveWholeOverHTTP(t *testing.T) {
	d := start(t)
	testenv.Need(t, "curl")
	url := d.base + "/files" + d.dir
	d.sh(`head -c 3000000 /dev/urandom > source
		curl -fsS -H "$1" -T source "$2/new%20dir/a.html"
		cmp source "new dir/a.html"
		head -c 1000 source > resumed
		curl -fsS -H "$1" -C - -o resumed "$2/new%20dir/a.html"
		cmp source resumed`, d.bearer(), url)
	head := d.request("HEAD", "/files"+d.path("new%20dir/a.html"), "", d.bearer()).header
	equal(t, head.Get("Content-Type")+head.Get("Content-Disposition")+head.Get("X-Content-Type-Options"), "application/octet-streamattachment; filename=a.htmlnosniff")
	equal(t, d.request("PUT", "/files"+d.path("source"), "short", d.bearer()).status, 200)
	d.call("undo", args{"path": "source"})
	d.sh("cmp source resumed")
	contains(t, d.auditLog(), `"tool":"upload"`, `"tool":"download"`)
}

func TestABadTransferLeavesTheOldFile(t *testing.T) {
	d := start(t)
	testenv.Need(t, "curl")
	d.write("dir/f", "old")
	must(t, syscall.Mkfifo(d.path("fifo"), 0o600))
	for _, method := range []string{"GET", "PUT"} {
		for name, want := range map[string]int{"dir": 409, "fifo": 409, "dir/f/x": 409, "dir/../dir/f": 400} {
			equal(t, fmt.Sprint(method, name, d.request(method, "/files"+d.dir+"/"+name, "new", d.bearer()).status), fmt.Sprint(method, name, want))
		}
	}
	equal(t, d.request("GET", "/files"+d.path("missing"), "", d.bearer()).status, 404)
	equal(t, d.request("PUT", "/files"+d.path("dir/f"), "x", d.bearer(), "Content-Range: bytes 2-2/3").status, 400)
	d.sh(`! curl -sS -m 1 -X PUT -H "$1" -H 'Content-Length: 99' -d half "$2"`, d.bearer(), d.base+"/files"+d.path("dir/f"))
	eventually(t, "the upload has failed", func() bool { return strings.Count(d.auditLog(), `dir/f","outcome":"connection lost"`) == 1 })
	equal(t, d.sh("ls -A dir; cat dir/f"), "f\nold")
}
