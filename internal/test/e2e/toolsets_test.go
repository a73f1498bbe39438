package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"termux-mcp/internal/termux/api/apitest"
)

func (d *daemon) listing() string {
	return string(d.post("/mcp", message(1, "tools/list", args{})).Result.Tools)
}

func TestToolsetsDecideWhatIsListedAndCallable(t *testing.T) {
	t.Parallel()
	usual := newHome(t).serve("--toolsets", "shell,files")
	lacks(t, usual.listing(), "terminal_", "device_")
	equal(t, usual.call("terminal_pwd", nil).Cwd, usual.dir)
	if size, added := len(usual.listing()), len(newHome(t).serve("--toolsets", "device").listing()); size > 11<<10 || added > 2<<10 {
		t.Errorf("the default listing has %d bytes, and the device tools add %d", size, added)
	}
	shell := newHome(t).serve("--toolsets", "shell")
	for _, tool := range []string{"read_file", "terminal_pwd", "device_info"} {
		contains(t, shell.post("/mcp", toolCall(1, tool, nil)).Error.Message, "not found")
	}
	equal(t, shell.request("GET", "/files"+shell.state("format"), "", shell.bearer()).status, 404)
}

func TestTerminalToolsKeepTheirHabits(t *testing.T) {
	d := start(t, "MCP_TOOLSETS=all", "MCP_UNDO_BYTES=0")
	d.call("terminal_mkdir", args{"path": "sub"})
	d.call("terminal_cd", args{"path": "sub"})
	d.fails("terminal_cd", args{"path": "nowhere"}, "nowhere")
	equal(t, d.text("terminal_execute", args{"command": "pwd"}), fmt.Sprintf(`{"exit_code":0,"stdout":"%s\n"}`, d.path("sub")))
	equal(t, d.run("pwd").Stdout, d.dir+"\n")
	equal(t, d.text("terminal_execute", args{"command": "sleep 300", "timeout_ms": 100}), `{"exit_code":143,"timed_out":true}`)
	long := d.call("terminal_execute", args{"command": "yes é | head -c 300000"}).Stdout
	equal(t, strings.Count(long, "é\n"), 25000)

	d.call("terminal_write_file", args{"path": "f", "content": seq(150)})
	r := d.text("terminal_read_file", args{"path": "f"})
	equal(t, decode[result](t, r).Content, seq(100))
	lacks(t, r, "range")
	equal(t, d.text("terminal_read_file", args{"path": "f", "start_line": 2, "end_line": 3}),
		`{"content":"2\n3\n","total_lines":150,"size_bytes":492,"range":{"start":2,"end":3}}`)
	edits := []args{{"old_str": "150", "new_str": "x"}, {"old_str": "x", "new_str": "y"}}
	d.fails("terminal_edit_file", args{"path": "f", "edits": append(edits, args{"old_str": "14", "new_str": ""})}, "3")
	contains(t, d.text("terminal_edit_file", args{"path": "f", "edits": edits, "return_content": true}), `"edits_applied":2`, `149\ny\n"`)

	d.write("sub/.gitignore", "*\n")
	equal(t, len(d.call("terminal_search_files", args{"name": "F"}).Matches), 1)
	equal(t, len(d.call("terminal_list_dir", nil).Entries), 2)
}

// onPhone is a home in a Termux-shaped prefix, with stand-ins for Termux:API.
func onPhone(t *testing.T) (*home, *apitest.Phone) {
	t.Helper()
	prefix := filepath.Join(t.TempDir(), "usr")
	for _, dir := range []string{"bin", "tmp"} {
		must(t, os.MkdirAll(filepath.Join(prefix, dir), 0o755))
	}
	must(t, os.Symlink("/bin/sh", prefix+"/bin/sh"))
	must(t, os.WriteFile(prefix+"/bin/getprop", []byte("#!/bin/sh\necho \"<$1>\"\n"), 0o755))
	return newHome(t, "PREFIX="+prefix, "TERMUX_VERSION=0.118.3", "PATH="+prefix+"/bin:"+os.Getenv("PATH"), "TZ=Asia/Kolkata"),
		apitest.Install(t, prefix+"/bin", apitest.Working)
}

func TestTheHandshakeSaysWhatTheMachineIs(t *testing.T) {
	t.Parallel()
	h := newHome(t, "MCP_SHELL=sh", "MCP_WAIT=7")
	long := strings.Repeat(strings.Repeat("é", 100)+"/", 5)
	h.write(long+"f", "")
	h.env = append(h.env, "TERMINAL_CWD="+long, "ANDROID_ROOT=/system", "ANDROID_DATA=/data")
	d := h.serve()
	hello := message(1, "initialize", args{"protocolVersion": "2025-11-25", "capabilities": args{}, "clientInfo": args{"name": "t"}})
	told := decode[struct{ Result struct{ Instructions string } }](t, d.request("POST", "/mcp", hello, d.bearer()).body).Result.Instructions
	contains(t, told, "Android phone", "a new sh ", h.dir, "7 s", "pkg install", "~/storage", "$TMPDIR")
	equal(t, len(told) <= 1000, true)
}

func TestAURLCanAskForSmallerPages(t *testing.T) {
	d := start(t)
	d.write("f", seq(5000))
	page := d.expect(false, "/mcp?page=2K", "read_file", args{"path": "f"}).text()
	contains(t, page, "[more: read_file offset=")
	equal(t, len(page) < 2300, true)
}

func TestACommandThatWaitsHoldsNoMemoryFromOthers(t *testing.T) {
	d := start(t)
	defer d.background(toolCall(1, "run_command", args{"command": sleeper, "stdin": strings.Repeat("x", 500_000), "wait": 300}))()
	equal(t, d.alive("pid"), true)
	contains(t, d.text("write_file", args{"path": "f", "content": strings.Repeat("x", 5_000_000)}), "bytes_written=5000000")
}
