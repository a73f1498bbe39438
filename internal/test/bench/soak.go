package main

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const soakClients = 32

// runSoak mixes all the tools that need no phone, checks every reply, and shows that nothing grows.
func (b *bench) runSoak() {
	d := b.daemon("MCP_TOOLSETS=all", "MCP_MAX_RUNNING=64", "MCP_MAX_SESSIONS=200", "MCP_UNDO_BYTES=32M")
	defer d.stop()
	var rounds atomic.Int64
	report := func(when string) {
		files := must(os.ReadDir(fmt.Sprint("/proc/", d.cmd.Process.Pid, "/fd")))
		row(when, fmt.Sprint(rounds.Load()), d.mib("VmRSS"), fmt.Sprint(len(files)), shell(`du -sm "$1" 2>/dev/null | cut -f1 | tr -d '\n'`, d.path(".local"))+" MiB")
	}
	heading("time", "rounds", "memory", "descriptors", "state folder")
	end := time.Now().Add(b.soak)
	var clients sync.WaitGroup
	for client := range soakClients {
		clients.Go(func() {
			for time.Now().Before(end) {
				soakRound(d, d.path(fmt.Sprint("client", client)), fmt.Sprint("mark", rounds.Add(1), "x"))
			}
		})
	}
	for step := range 5 {
		time.Sleep(b.soak / 5)
		report((b.soak / 5 * time.Duration(step+1)).String())
	}
	clients.Wait()
	d.client.CloseIdleConnections()
	time.Sleep(settle)
	report("idle again")
}

// soakRound has a mark of its own, so that a reply meant for another client shows.
func soakRound(d *server, dir, mark string) {
	try := func(tool string, a args, want string) string {
		text := d.call(tool, a)
		expect(text, want)
		return text
	}
	a, b, c := dir+"/a", dir+"/b", dir+"/c"
	id := field(try("run_command", args{"command": "seq 30000; echo " + mark}, mark), "session_id")
	try("read_output", args{"session_id": id, "offset": -30}, mark)
	id = field(try("run_command", args{"command": "read x; echo got $x; sleep 300", "pty": true, "wait": 0}, "running"), "session_id")
	try("send_input", args{"session_id": id, "text": mark + "\n", "until": `got \w+x`}, "got "+mark)
	try("wait_session", args{"session_id": id, "wait": 0}, "running=true")
	try("list_sessions", args{"running_only": true}, id)
	try("kill_session", args{"session_id": id}, "SIGTERM")
	try("get_env", args{"filter": "HOME"}, d.home)

	try("make_dir", args{"path": dir}, dir)
	try("write_file", args{"path": a, "content": "old\n"}, "bytes_written=4")
	expect(d.edit(a, "old", mark), "+"+mark)
	try("copy_path", args{"source": a, "destination": b}, b)
	try("move_path", args{"source": b, "destination": c}, c)
	try("undo", args{"change_id": field(try("delete_path", args{"path": c}, c), "change_id")}, "restored")
	try("read_file", args{"path": c}, "1\t"+mark)
	try("list_dir", args{"path": dir}, "count=2")
	try("search_files", args{"path": dir, "text": mark}, "count=2")

	try("terminal_execute", args{"command": "cat " + c}, mark)
	try("terminal_edit_file", args{"path": c, "edits": []args{{"old_str": mark, "new_str": "new"}}}, `"edits_applied":1`)
	try("terminal_read_file", args{"path": c}, `"new\n"`)
	try("terminal_delete", args{"path": dir}, dir)
	try("device_info", args{"section": "memory"}, "memory_total_bytes")
}
