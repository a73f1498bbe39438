package main

import (
	"bytes"
	"fmt"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	soakClients   = 32
	upheavalEvery = 4 * time.Second
)

// soak mixes all the tools that need no phone, checks every reply, and shows that nothing grows.
// For the first two fifths of its time the daemon is restarted and killed in turn.
type soak struct {
	*server
	b   *bench
	env []string
	end time.Time

	upheavals           atomic.Int64 // odd while one is under way
	rounds, interrupted atomic.Int64
}

func (b *bench) runSoak() {
	s := &soak{b: b, end: time.Now().Add(b.soak)}
	s.env = []string{"MCP_TOOLSETS=all", "MCP_MAX_RUNNING=64", "MCP_MAX_SESSIONS=200", "MCP_UNDO_BYTES=32M"}
	s.server = b.daemon()
	s.stop()
	s.server = s.start() // on the port that the first was given, which a restart then keeps
	daemon := s.server
	defer func() { daemon.stop() }()
	heading("time", "restarts and kills", "rounds", "rounds cut short", "memory", "descriptors", "state folder")
	var clients sync.WaitGroup
	for n := range soakClients {
		dir := s.path(fmt.Sprint("client", n))
		switch {
		case n < 2:
			client := s.scopedClient(dir)
			clients.Go(func() { s.repeat(dir, func(dir, mark string) { scopedRound(client, dir, mark) }) })
		case n < 6:
			clients.Go(s.durableRounds)
		default:
			clients.Go(func() { s.repeat(dir, func(dir, mark string) { fullRound(s.server, dir, mark) }) })
		}
	}
	for step := range 5 {
		for until := time.Now().Add(b.soak / 5); time.Now().Before(until); {
			time.Sleep(upheavalEvery)
			if step < 2 {
				daemon = s.upheaval(daemon)
			}
		}
		s.report(daemon, (b.soak / 5 * time.Duration(step+1)).String())
	}
	clients.Wait()
	s.client.CloseIdleConnections()
	time.Sleep(settle)
	s.report(daemon, "idle again")
	daemon.stop()
	fmt.Printf("\nProcesses left after the daemon was stopped: %d.\n", s.leftBehind())
}

func (s *soak) cli(words ...string) string {
	return shell(`HOME=$1; shift; cd; "$@" 2>cli.log`, append([]string{s.home, s.b.binary}, words...)...)
}

func (s *soak) upheaval(daemon *server) *server {
	defer s.upheavals.Add(1)
	if s.upheavals.Add(1)%4 == 1 {
		s.cli("restart")
		return daemon
	}
	check(daemon.cmd.Process.Kill())
	daemon.stop()
	return s.start()
}

func (s *soak) start() *server {
	return launch(s.home, s.env, s.b.binary, "--host", "127.0.0.1", "--port", must(url.Parse(s.url)).Port()).listening()
}

func (s *soak) report(daemon *server, when string) {
	files := must(os.ReadDir(fmt.Sprint("/proc/", daemon.cmd.Process.Pid, "/fd")))
	disk := shell(`du -sm "$1" 2>/dev/null | cut -f1 | tr -d '\n'`, s.path(".local"))
	row(when, fmt.Sprint(s.upheavals.Load()/2), fmt.Sprint(s.rounds.Load()), fmt.Sprint(s.interrupted.Load()),
		daemon.mib("VmRSS"), fmt.Sprint(len(files)), disk+" MiB")
}

func (s *soak) leftBehind() (count int) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/environ")) {
		if environment, _ := os.ReadFile(path); bytes.Contains(environment, []byte("HOME="+s.home+"\x00")) {
			count++
		}
	}
	return count
}

func (s *soak) scopedClient(dir string) *server {
	check(os.Mkdir(dir, 0o700))
	client := *s.server
	client.token = strings.TrimSpace(s.cli("token", "add", filepath.Base(dir), "--folder", dir))
	return &client
}

// attempt reports whether work ran to its end. It may fail only if the daemon went away meanwhile.
func (s *soak) attempt(work func()) (ok bool) {
	for s.upheavals.Load()%2 == 1 {
		time.Sleep(10 * time.Millisecond)
	}
	before := s.upheavals.Load()
	defer func() {
		if cause := recover(); cause != nil && before%2 == 0 && s.upheavals.Load() == before {
			panic(cause)
		}
	}()
	work()
	return true
}

// repeat gives each round a mark and a folder of its own, so that a reply meant for another client shows.
func (s *soak) repeat(home string, round func(dir, mark string)) {
	for time.Now().Before(s.end) {
		mark := fmt.Sprint("mark", s.rounds.Add(1), "x")
		dir := home + "/" + mark
		if !s.attempt(func() { round(dir, mark) }) {
			s.interrupted.Add(1)
		}
	}
}

// durableRounds forgives nothing: a command that was started gives its output and exit code, whatever the daemon goes through.
func (s *soak) durableRounds() {
	for time.Now().Before(s.end) {
		mark := fmt.Sprint("mark", s.rounds.Add(1), "x")
		var id, end, tail string
		command := "seq 30000; sleep 1; echo " + mark + "; exit 7"
		if !s.attempt(func() { id = field(s.call("run_command", args{"command": command, "wait": 0}), "session_id") }) {
			continue
		}
		for !s.attempt(func() { end = s.call("wait_session", args{"session_id": id}) }) || strings.Contains(end, "running=true") {
		}
		for !s.attempt(func() { tail = s.call("read_output", args{"session_id": id, "offset": 168888}) }) {
		}
		if !strings.Contains(end, "exit_code=7") || !strings.HasSuffix(tail, "\n30000\n"+mark+"\n") {
			log.Panicf("session %s gave %.200q and %q", id, end, tail)
		}
	}
}

func (s *server) expect(tool string, a args, want string) string {
	text := s.call(tool, a)
	expect(text, want)
	return text
}

func scopedRound(d *server, dir, mark string) {
	fileRound(d, dir, mark)
	expect(d.attempt("list_dir", args{"path": dir + "/../.."}), "Error")
	expect(d.attempt("run_command", args{"command": "true"}), "only the file tools")
	d.expect("delete_path", args{"path": dir, "permanent": true}, dir)
}

func fileRound(d *server, dir, mark string) {
	a, b, c := dir+"/a", dir+"/b", dir+"/c"
	d.expect("make_dir", args{"path": dir}, dir)
	d.expect("write_file", args{"path": a, "content": "old\n"}, "bytes_written=4")
	d.expect("copy_path", args{"source": a, "destination": b}, b)
	d.expect("move_path", args{"source": b, "destination": c}, c)
	both := []args{{"path": a, "old_text": "old", "new_text": mark}, {"path": c, "old_text": "old", "new_text": mark}}
	d.expect("edit_file", args{"edits": both}, "+"+mark)
	deleted := field(d.call("delete_path", args{"paths": []string{a, c}}), "change_id")
	d.expect("undo", args{"change_id": deleted}, "undone="+deleted)
	d.expect("read_file", args{"path": c}, "1\t"+mark)
	d.expect("list_dir", args{"path": dir}, "count=2")
	d.expect("search_files", args{"path": dir, "text": mark}, "count=2")
}

func fullRound(d *server, dir, mark string) {
	id := field(d.expect("run_command", args{"command": "seq 30000; echo " + mark}, mark), "session_id")
	d.expect("read_output", args{"session_id": id, "offset": -30}, mark)
	// A round that is cut short leaves its terminal running, until the timeout.
	id = field(d.expect("run_command", args{"command": "read x; echo got $x; sleep 300", "pty": true, "timeout": 30, "wait": 0}, "running"), "session_id")
	d.expect("send_input", args{"session_id": id, "text": mark + "\n", "until": `got \w+x`}, "got "+mark)
	d.expect("wait_session", args{"session_id": id, "wait": 0}, "running=true")
	d.expect("list_sessions", args{"running_only": true}, id)
	d.expect("kill_session", args{"session_id": id}, "SIGTERM")
	d.expect("get_env", args{"filter": "HOME"}, d.home)
	fileRound(d, dir, mark)
	c := dir + "/c"
	d.expect("terminal_execute", args{"command": "cat " + c}, mark)
	d.expect("terminal_edit_file", args{"path": c, "edits": []args{{"old_str": mark, "new_str": "new"}}}, `"edits_applied":1`)
	d.expect("terminal_read_file", args{"path": c}, `"new\n"`)
	d.expect("terminal_delete", args{"path": dir, "permanent": true}, dir)
	d.expect("device_info", args{"section": "memory"}, "memory_total_bytes")
}
