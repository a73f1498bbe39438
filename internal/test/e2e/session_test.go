package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func TestABuildLongerThanTheWaitYieldsItsResult(t *testing.T) {
	d := start(t, "MCP_WAIT=0.5")
	r := d.run("mkfifo go; echo compiling; read x < go; echo linked; exit 7")
	if !r.Running || r.ExitCode != nil || r.SessionID == "" {
		t.Fatalf("got %+v", r)
	}
	eventually(t, "the build waits", func() bool { return exists(d.path("go")) })
	d.sh("echo > go")
	r = d.finish(r)
	equal(t, fmt.Sprint(r.Stdout, r.exit()), "compiling\nlinked\n7")
}

func TestADevServerIsAwaitedFetchedAndKilled(t *testing.T) {
	d := start(t)
	d.write("index.html", "hello")
	id := d.call("run_command", args{"wait": 0, "command": "sleep 300 & echo $! > child; " + testenv.Need(t, "python3") +
		" -u -m http.server --bind 127.0.0.1 0 & echo $! > server; wait"}).SessionID
	r := d.call("wait_session", args{"session_id": id, "until": `port \d+ `, "wait": 60})
	page, err := send(t.Context(), "GET", "http://127.0.0.1:"+regexp.MustCompile(`port (\d+)`).FindStringSubmatch(r.Stdout)[1], "")
	must(t, err)
	equal(t, page.body, "hello")
	r = d.call("kill_session", args{"session_id": id})
	if r.Running || r.StdoutOffset == 0 || d.alive("child") || d.alive("server") {
		t.Errorf("got %+v", r)
	}
}

func TestTheRingDropsTheOldestFinishedAndSaysSo(t *testing.T) {
	d := start(t, "MCP_MAX_SESSIONS=2")
	running := d.call("run_command", args{"command": "sleep 300", "wait": 0}).SessionID
	first, second, third := d.run("seq 9999").SessionID, d.run("seq 9999").SessionID, d.run("seq 9999").SessionID
	d.fails("read_output", args{"session_id": first}, first, "evicted", "MCP_MAX_SESSIONS")
	var ids []string
	for _, s := range d.sessions() {
		ids = append(ids, s.SessionID)
	}
	equal(t, fmt.Sprint(ids), fmt.Sprint([]string{running, second, third}))
	equal(t, len(d.call("list_sessions", args{"running_only": "true"}).Sessions), 1)
}

func TestTheSpoolLimitDropsTheOldestFinished(t *testing.T) {
	d := start(t, "MCP_MAX_SPOOL_BYTES=2M")
	first, second := d.run("seq 200000").SessionID, d.run("seq 200000").SessionID
	d.fails("read_output", args{"session_id": first}, "evicted")
	equal(t, d.pages(second, 1<<20), seq(200000))
}

func TestOneCommandTooManyWaitsThenIsRefusedUnrun(t *testing.T) {
	d := start(t, "MCP_MAX_RUNNING=1")
	id := d.call("run_command", args{"command": "sleep 300", "wait": 0}).SessionID
	d.fails("run_command", args{"command": "touch ran", "wait": 0.2}, "did not run", "MCP_MAX_RUNNING")
	var wg sync.WaitGroup
	wg.Go(func() { equal(t, d.run("echo next").Stdout, "next\n") })
	d.call("kill_session", args{"session_id": id})
	wg.Wait()
	equal(t, exists(d.path("ran")), false)
}

const sleeper = "echo $$ > pid; exec sleep 300"

func TestACancelledWaitKillsNothingAndSkipsNoOutput(t *testing.T) {
	d := start(t)
	id := d.call("run_command", args{"command": "echo one; " + sleeper, "wait": 0}).SessionID
	equal(t, d.alive("pid"), true)
	defer d.background(toolCall(2, "wait_session", args{"session_id": id, "wait": 300}), "Mcp-Session-Id: s")()
	eventually(t, "the wait is cancelled", func() bool {
		d.request("POST", "/mcp", cancelMessage(2), d.bearer(), "Mcp-Session-Id: s")
		return strings.Contains(d.auditLog(), "cancelled")
	})
	r := d.call("wait_session", args{"session_id": id, "wait": 0})
	equal(t, fmt.Sprint(r.Stdout, r.Running), "one\ntrue")
}

func TestResultsOutliveAKilledDaemon(t *testing.T) {
	d := start(t)
	finished := d.run("seq 50000; exit 5").SessionID
	running := d.call("run_command", args{"command": "echo so far; " + sleeper, "wait": 0}).SessionID
	d.call("wait_session", args{"session_id": running, "until": "so far"})
	equal(t, d.alive("pid"), true)
	for name, damage := range map[string]string{"a.json": "{", "b.json": `{"id":"c"}`, "orphan.stdout": "x"} {
		must(t, os.WriteFile(d.state("sessions/daemon-1/"+name), []byte(damage), 0o600))
	}

	d = d.killAndRestart()
	contains(t, d.output.String(), "warning", "a.json", "b.json")
	equal(t, exists(d.state("sessions/daemon-1/orphan.stdout")), false)
	equal(t, d.pages(finished, 1<<20), seq(50000))
	equal(t, d.call("wait_session", args{"session_id": finished}).exit(), 5)
	r := d.call("kill_session", args{"session_id": running})
	if r.CutOff || r.Running || r.Signal != "SIGTERM" || r.Stdout != "" || d.alive("pid") || d.pages(running, 100) != "so far\n" {
		t.Errorf("got %+v", r)
	}
}

func TestShutdownEndsCommandsAndAnswersTheirCalls(t *testing.T) {
	d := start(t)
	answer := make(chan result)
	go func() { answer <- d.run(`echo begun; (trap "" TERM; exec sleep 300) & echo $! > pid; wait`) }()
	equal(t, d.alive("pid"), true)
	d.stop(syscall.SIGTERM)
	r := <-answer
	if !r.CutOff || r.Stdout != "begun\n" || d.alive("pid") || d.cmd.ProcessState.ExitCode() != 0 {
		t.Errorf("got %+v, %v", r, d.cmd.ProcessState)
	}
	contains(t, d.serve().text("read_output", args{"session_id": r.SessionID}), "begun", "cut off")
}

func TestHundredsOfCommandsLeaveNothingBehind(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	d := start(t, "MCP_MAX_SESSIONS=10")
	glob := func(pattern string) []string {
		names, _ := filepath.Glob(pattern)
		return names
	}
	open := func(pid int) (files []string) {
		for _, fd := range glob(fmt.Sprintf("/proc/%d/fd/*", pid)) {
			name, _ := os.Readlink(fd)
			files = append(files, name)
		}
		return files
	}
	d.run("seq 99999")
	keeper := d.keeper()
	before := map[int]int{d.cmd.Process.Pid: len(open(d.cmd.Process.Pid)), keeper: len(open(keeper))}
	mix := []args{
		{"command": "true"}, {"command": "seq 30000"}, {"command": "echo bg", "wait": 0}, {"command": "cat", "stdin": "x"},
		{"command": "sleep 300", "timeout": 0.01}, {"command": `printf '\033[?1049hx'`, "pty": true}, {"command": "sleep 0.15 &"},
		{"command": "kill -9 $$"}, {"command": "no-such-program"}, {"command": "true", "stdin": strings.Repeat("x", 100_000)},
	}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range 60 {
				d.call("run_command", mix[i%len(mix)])
			}
		})
	}
	wg.Wait()
	eventually(t, "all have ended", func() bool { return len(d.call("list_sessions", args{"running_only": true}).Sessions) == 0 })
	for pid, count := range before {
		eventually(t, "their files are closed", func() bool {
			files := open(pid)
			return len(files) <= count && !strings.Contains(fmt.Sprint(files), "seccomp")
		})
	}
	equal(t, d.keeper(), keeper)
	children, _ := d.command("ps", "-o", "pid=", "--ppid", fmt.Sprint(d.cmd.Process.Pid, ",", keeper)).Output()
	equal(t, strings.TrimSpace(string(children)), fmt.Sprint(keeper))
	ring := d.text("list_sessions", nil)
	contains(t, ring, "count=30\n") // in the ring, held and recent
	for _, file := range glob(d.state("sessions/daemon-1/*.*")) {
		id, _, _ := strings.Cut(filepath.Base(file), ".")
		contains(t, ring, "session_id="+id)
	}
	d.stop(syscall.SIGQUIT) // Go answers with every goroutine's stack
	contains(t, d.output.String(), "termux-mcp/server")
	lacks(t, d.output.String(), "termux-mcp/session")
}
