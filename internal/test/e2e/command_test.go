package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func TestAShortCommandRepliesInOneLine(t *testing.T) {
	d := start(t)
	equal(t, d.text("run_command", args{"command": "true"}), "exit_code=0")
	equal(t, d.text("run_command", args{"command": "printf 'a && <b>'; echo bad >&2; exit 2"}), "exit_code=2\na && <b>\n[stderr]\nbad\n")
}

func TestCommandsGetTheirFolderInputAndEnvironment(t *testing.T) {
	d := start(t, "MCP_AUTH_TOKEN=a/token's-long-enough", "MY_KEY=hidden", "PLAIN=shown")
	d.auth = "a/token's-long-enough"
	d.write("a b/x", "")
	equal(t, d.call("run_command", args{"command": "pwd; cat", "cwd": "~/a b", "stdin": "in"}).Stdout, d.path("a b")+"\nin")
	equal(t, d.run(`cat; echo "[$MCP_AUTH_TOKEN] $MY_KEY"`).Stdout, "[] hidden\n")
	equal(t, d.call("run_command", args{"command": "true", "stdin": strings.Repeat("x", 1<<20)}).exit(), 0)
	env := d.call("get_env", nil).Env
	equal(t, env["MY_KEY"]+env["PLAIN"]+env["MCP_AUTH_TOKEN"], "***shown")
	equal(t, d.text("get_env", args{"filter": "plai"}), "count=1\nPLAIN=shown")
	equal(t, d.request("POST", "/mcp/a/token's-long-enough", toolCall(1, "get_env", nil)).status, 200)
}

func TestABackgroundChildHoldsNoCallAndCanBeKilled(t *testing.T) {
	d := start(t)
	r := d.run("sleep 300 & echo $! > pid; echo up")
	if r.Stdout != "up\n" || r.exit() != 0 || !r.Running || !d.alive("pid") {
		t.Fatalf("got %+v", r)
	}
	equal(t, d.call("kill_session", args{"session_id": r.SessionID}).Running, false)
	equal(t, d.alive("pid"), false)
}

func TestLateOutputOfAChildCanBeRead(t *testing.T) {
	d := start(t)
	r := d.run("mkfifo go; (read x < go; echo late) &")
	d.run("echo > go")
	equal(t, d.finish(r).Stdout, "late\n")
	equal(t, d.pages(r.SessionID, 100), "late\n")
}

func TestATimeoutKillsAGrandchildThatIgnoresTERM(t *testing.T) {
	d := start(t)
	// With job control on, the grandchild has a process group of its own.
	r := d.call("run_command", args{"timeout": 2, "command": `echo before; ` + testenv.Need(t, "bash") +
		` -mc '(trap "" TERM; echo $BASHPID > pid; exec sleep 300 >/dev/null 2>&1) & wait'; echo after`})
	if !r.TimedOut || r.Running || r.Stdout != "before\n" || r.exit() != 143 || r.Signal != "SIGTERM" || d.alive("pid") {
		t.Errorf("got %+v", r)
	}
}

func TestAProcessThatLeftTheSessionHoldsNoCall(t *testing.T) {
	d := start(t)
	escape := testenv.Need(t, "setsid") + " sh -c 'echo $$ >> pids; exec sleep 300' & "
	t.Cleanup(func() { d.sh("kill $(cat pids)") })
	r := d.call("run_command", args{"command": escape + "sleep 300", "timeout": 1})
	if !r.TimedOut || r.Running || !strings.Contains(r.Note, "not ended: pid "+strings.TrimSpace(d.read("pids"))+".") {
		t.Errorf("got %+v", r)
	}
	equal(t, d.call("kill_session", args{"session_id": d.run(escape + "sleep 0.5").SessionID}).Running, false)
}

func TestClosedOutputStillGivesTheExitCode(t *testing.T) {
	equal(t, start(t).run("exec >&- 2>&-; sleep 1; exit 3").exit(), 3)
}

func TestLongOutputShowsBothEndsAndPagesWhole(t *testing.T) {
	d := start(t)
	want := seq(200000) + "END\n"
	text := d.text("run_command", args{"command": "seq 200000; echo BAD >&2; echo END; exit 3"})
	id := regexp.MustCompile(`session_id=(\w+)`).FindStringSubmatch(text)[1]
	equal(t, text, fmt.Sprintf("exit_code=3 session_id=%s stdout_total_bytes=%d\n%s\n"+
		"[%d bytes omitted: read_output session_id=%s offset=2048]\n%s[stderr]\nBAD\n",
		id, len(want), strings.TrimSuffix(want[:2048], "\n"), len(want)-8192, id, want[len(want)-6144:]))
	equal(t, d.pages(id, 5<<20), want)
	equal(t, d.call("read_output", args{"session_id": id, "stream": "stderr"}).Data, "BAD\n")
	equal(t, d.call("read_output", args{"session_id": id, "offset": -4}).Data, "END\n")
	equal(t, d.call("read_output", args{"session_id": id, "search": "^(3|END)$"}).Data, fmt.Sprintf("4: 3\n%d: END\n", len(want)-4))
}

func TestRedrawsCollapseAndTheRawOutputStays(t *testing.T) {
	d := start(t)
	r := d.run(`for i in $(seq 3000); do printf '\r\033[32mframe %d\033[0m' $i; done; printf '\nok\r\nend\r\n'`)
	equal(t, r.Stdout, "frame 3000\nok\r\nend\r\n")
	equal(t, strings.Count(d.pages(r.SessionID, 1<<20), "\x1b[32m"), 3000)
}

func TestWideCharactersSurviveCuttingAndPaging(t *testing.T) {
	d := start(t, "MCP_TRUNC_LIMIT=101")
	want := strings.Repeat("日本語😀é", 60)
	r := d.call("run_command", args{"command": "cat", "stdin": want})
	lacks(t, r.Stdout, "\ufffd")
	equal(t, d.pages(r.SessionID, 13), want)
}

func TestNothingWaitsForAPerson(t *testing.T) {
	d := start(t, "GIT_PAGER=sleep 300", "GIT_EDITOR=sleep 300 #")
	testenv.Need(t, "git")
	d.sh("git init -q . && git config user.name a && git config user.email a@localhost && git commit -q --allow-empty -m one")
	commands := map[string]bool{"git -p log": false, "git commit --allow-empty": true, "read x </dev/tty": true, "cat": false}
	for command, fails := range commands {
		if r := d.run(command); r.Running || (r.exit() != 0) != fails {
			t.Errorf("%s: got %+v", command, r)
		}
	}
}

func TestEndlessOutputIsBoundedOnDisk(t *testing.T) {
	d := start(t, "MCP_MAX_OUTPUT_BYTES=1M")
	id := d.call("run_command", args{"command": "yes", "wait": 0}).SessionID
	eventually(t, "the limit is passed", func() bool { return d.call("read_output", args{"session_id": id}).DroppedBytes > 0 })
	equal(t, d.run("echo quick").Stdout, "quick\n")
	contains(t, d.call("kill_session", args{"session_id": id}).Stdout, "were not kept")
	contains(t, d.call("read_output", args{"session_id": id, "offset": 1 << 20}).Note, "were not kept")
	equal(t, len(d.pages(id, 1<<20)), 1<<20+256<<10)
}

func TestCommandsRunAtOnce(t *testing.T) {
	d := start(t, "MCP_MAX_RUNNING=24")
	must(t, os.Mkdir(d.path("here"), 0o755))
	var wg sync.WaitGroup
	for i := range 20 {
		// None can end before all have started.
		wg.Go(func() {
			equal(t, d.run(fmt.Sprintf(": > here/%d; until set -- here/*; [ $# = 20 ]; do sleep 0.1; done", i)).exit(), 0)
		})
	}
	wg.Wait()
}

func TestAHugeCommandRunsOrSaysWhyNot(t *testing.T) {
	d := start(t)
	equal(t, strings.Fields(d.run("echo $#; wc -c <<'E'\n" + strings.Repeat("$1'\"\n", 40_000) + "E").Stdout)[1], "200000")
	d.fails("run_command", args{"command": "# " + strings.Repeat("x", 7<<20)}, "write it to a file")
}

func TestADeathBySignalIsReported(t *testing.T) {
	d := start(t)
	r := d.run("kill -9 $$")
	equal(t, r.Signal+fmt.Sprint(r.exit()), "SIGKILL137")
	contains(t, r.Note, "did not send")
	contains(t, newHome(t, "ANDROID_ROOT=/system", "ANDROID_DATA=/data").serve().run("kill -9 $$").Note, "phantom process")
	r = d.call("kill_session", args{"session_id": d.call("run_command", args{"command": "sleep 300", "wait": 0}).SessionID, "signal": 9})
	equal(t, r.Note, "")
}

func TestBadCommandArgumentsRunNothing(t *testing.T) {
	d := start(t)
	const touch = "touch ran"
	d.fails("run_command", args{}, "command is missing")
	d.fails("run_command", args{"command": " "}, "command is empty")
	d.fails("run_command", args{"command": touch + "\x00"}, "NUL")
	d.fails("run_command", args{"command": touch, "timeout": 120000}, "milliseconds")
	d.fails("run_command", args{"command": touch, "wait": -1}, "wait", "negative")
	d.fails("run_command", args{"command": touch, "cwd": "nowhere"}, d.path("nowhere"), "no such")
	d.fails("run_command", args{"command": touch, "shell": "bash"}, "unknown argument shell", "timeout?")
	equal(t, exists(d.path("ran")), false)

	id := d.call("run_command", args{"command": "sleep 300", "wait": "0"}).SessionID
	d.fails("read_output", args{"session_id": "nope"}, "nope", "unknown", "list_sessions")
	d.fails("read_output", args{"session_id": id, "stream": "both"}, "stdout or stderr")
	d.fails("read_output", args{"session_id": id, "search": "("}, "search", "missing closing )")
	d.fails("wait_session", args{"session_id": id, "until": "["}, "until", "regular expression")
	d.fails("kill_session", args{"session_id": id, "signal": "DIE"}, "DIE", "TERM")
	d.fails("send_input", args{"session_id": id, "text": "y"}, "pty=true")
	equal(t, d.sessions()[0].Running, true)
}
