package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const untilGo = "echo $$ > pid; until [ -e go ]; do sleep 0.02; done; "

// startDurable is start for a test in which commands outlive the daemon.
func startDurable(t *testing.T, env ...string) *daemon {
	t.Helper()
	if runtime.GOOS == "darwin" {
		t.Skip("commands end with the daemon on macOS")
	}
	return start(t, env...)
}

// job starts a command in the background.
func (d *daemon) job(command string) string {
	d.t.Helper()
	return d.call("run_command", args{"command": command, "wait": 0}).SessionID
}

// streamOf reads a whole stream of a finished session. Replies in text cost less than half of those in JSON.
func (d *daemon) streamOf(id, stream string) []byte {
	d.t.Helper()
	var all []byte
	for fields := ""; !strings.Contains(fields, "eof=true") && !d.t.Failed(); {
		page := d.text("read_output", args{"session_id": id, "stream": stream, "offset": len(all), "length": 1 << 20})
		fields, page, _ = strings.Cut(page, "\n")
		all = append(all, page...)
	}
	return all
}

func TestBothStreamsArriveByteForByteThroughAHundredKills(t *testing.T) {
	const piece = 500_000 // for each stream and each daemon: 50 MB in all
	kills := 100
	if testing.Short() {
		kills = 4
	}
	d := startDurable(t)
	random := rand.New(rand.NewPCG(13, 13))
	want := map[string][]byte{}
	for _, stream := range []string{"stdout", "stderr"} {
		for i := range kills {
			var text []byte
			for len(text) < piece {
				text = append(strconv.AppendUint(text, random.Uint64(), 36), '\n')
			}
			d.write(fmt.Sprint(stream, i), string(text))
			want[stream] = append(want[stream], text...)
		}
	}
	must(t, syscall.Mkfifo(d.path("next"), 0o600))
	next, err := os.OpenFile(d.path("next"), os.O_RDWR, 0)
	must(t, err)
	defer next.Close()
	id := d.job(`while read i && [ $i != end ]; do cat stdout$i & cat stderr$i >&2; wait; done < next; echo $$ > pid; echo last; exit 42`)
	for i := range kills {
		fmt.Fprintln(next, i)
		time.Sleep(time.Duration(random.IntN(4000)) * time.Microsecond) // so that the kill falls into the burst
		d.stop(syscall.SIGKILL)
		d = d.serve()
		lacks(t, d.output.String(), "warning")
	}
	eventually(t, "all has been written", func() bool {
		return d.call("read_output", args{"session_id": id, "stream": "stderr", "offset": -1}).NextOffset >= len(want["stderr"]) &&
			d.sessions()[0].StdoutTotalBytes >= len(want["stdout"])
	})
	d.stop(syscall.SIGKILL)
	fmt.Fprintln(next, "end")
	d.awaitDeath("pid")
	want["stdout"] = append(want["stdout"], "last\n"...)

	d = d.serve()
	r := d.call("wait_session", args{"session_id": id})
	equal(t, fmt.Sprint(r.exit(), r.Running, r.CutOff), "42 false false")
	for stream := range want {
		if got := d.streamOf(id, stream); !bytes.Equal(got, want[stream]) {
			t.Errorf("%s differs: %d bytes for %d", stream, len(got), len(want[stream]))
		}
	}
}

func TestACommandThatHasJustStartedIsLoggedFoundAndFinished(t *testing.T) {
	d := startDurable(t)
	defer d.background(toolCall(1, "run_command", args{"command": untilGo + "echo done; exit 6"}))()
	equal(t, d.alive("pid"), true)
	d = d.killAndRestart()
	contains(t, d.auditLog(), `"outcome":"started"`)
	d.write("go", "")
	id := d.sessions()[0].SessionID
	equal(t, d.text("wait_session", args{"session_id": id}), "exit_code=6 session_id="+id+"\ndone\n")
	eventually(t, "its end is logged", func() bool { return strings.Contains(d.auditLog(), `"session_id":"`+id+`","outcome":"exit 6"`) })
}

func TestWithoutADaemonOutputTakesNoDisk(t *testing.T) {
	d := startDurable(t, "MCP_MAX_OUTPUT_BYTES=1M")
	id := d.job(untilGo + "echo > flooding; exec yes")
	d.stop(syscall.SIGKILL)
	d.write("go", "")
	eventually(t, "it floods", func() bool { return exists(d.path("flooding")) })
	time.Sleep(300 * time.Millisecond) // yes writes 100 MB in that time
	files, _ := filepath.Glob(d.state("sessions/daemon-1/" + id + ".*"))
	equal(t, len(files), 1)
	d = d.serve()
	eventually(t, "it goes on", func() bool { return d.call("read_output", args{"session_id": id}).DroppedBytes > 0 })
	d.stop(syscall.SIGTERM)
	equal(t, d.alive("pid"), false)
}

func TestAFrozenDaemonDoesNotTimeOutWhatHadFinished(t *testing.T) {
	d := startDurable(t)
	const timeout = 3 * time.Second
	var ids []string
	for _, pty := range []bool{false, true} {
		command := fmt.Sprintf("echo $$ > %v; until [ -e go ]; do sleep 0.02; done; echo done", pty)
		ids = append(ids, d.call("run_command", args{"command": command, "timeout": timeout.Seconds(), "wait": 0, "pty": pty}).SessionID)
	}
	passed := time.After(timeout)
	must(t, d.cmd.Process.Signal(syscall.SIGSTOP))
	d.write("go", "")
	d.awaitDeath("false")
	d.awaitDeath("true")
	<-passed
	must(t, d.cmd.Process.Signal(syscall.SIGCONT))
	for _, id := range ids {
		r := d.finish(result{SessionID: id, Running: true})
		equal(t, fmt.Sprint(r.Stdout, r.exit(), r.TimedOut), "done\n0 false")
	}
}

func TestARecordedPidThatIsNowAnothersIsNeverSignalled(t *testing.T) {
	d := startDurable(t)
	id := d.job(sleeper)
	equal(t, d.alive("pid"), true)
	d.stop(syscall.SIGKILL)
	path := d.state("sessions/daemon-1/" + id + ".json")
	record, err := os.ReadFile(path)
	must(t, err)
	pid := regexp.MustCompile(`"pid":(\d+)`)
	d.sh("kill -KILL -" + string(pid.FindSubmatch(record)[1]))

	time.Sleep(20 * time.Millisecond) // a process's start is known to a hundredth of a second
	other := d.command("sh", "-c", "echo $$ > other; exec sleep 300")
	other.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	must(t, other.Start())
	defer (&daemon{cmd: other}).stop(syscall.SIGKILL)
	must(t, os.WriteFile(path, pid.ReplaceAll(record, fmt.Append(nil, `"pid":`, other.Process.Pid)), 0o600))
	d = d.serve()
	r := d.call("kill_session", args{"session_id": id})
	equal(t, fmt.Sprint(r.Running, r.CutOff, r.exit()), "false true -1")
	d.stop(syscall.SIGTERM)
	equal(t, d.alive("other"), true)
}

func TestATerminalEndsWithItsDaemonAndSaysSo(t *testing.T) {
	d := start(t)
	id := d.open(`trap "" HUP; echo ready; `+sleeper, "ready")
	equal(t, d.alive("pid"), true)
	d = d.killAndRestart()
	contains(t, d.text("read_output", args{"session_id": id}), "cut_off=true", "ready", "on a terminal")
	d.awaitDeath("pid")
}

func TestADeletedStateFolderLosesNoRunningCommand(t *testing.T) {
	d := startDurable(t)
	old := d.run("seq 9999; exit 2").SessionID
	id := d.call("run_command", args{"command": "echo before; " + untilGo + "echo after", "until": "before"}).SessionID
	must(t, os.RemoveAll(d.state("")))
	equal(t, d.pages(d.run("seq 99999").SessionID, 1<<20), seq(99999))
	contains(t, d.text("read_output", args{"session_id": old}), "exit_code=2", "state folder was deleted")
	status, _ := d.cli(0, "status")
	contains(t, status, fmt.Sprint(d.cmd.Process.Pid))

	d = d.killAndRestart()
	d.write("go", "")
	equal(t, d.call("wait_session", args{"session_id": id}).Stdout, "after\n")
	equal(t, d.pages(id, 100), "before\nafter\n")
}

func TestACommandThatLocksEndsAStubbornOneBeforeItself(t *testing.T) {
	d := start(t)
	d.job(`trap "" TERM; ` + sleeper)
	equal(t, d.alive("pid"), true)
	r := d.run(strings.Join(program, " ") + " lock; echo not reached")
	equal(t, fmt.Sprint(r.CutOff, d.alive("pid")), "true false")
}
