package e2e

import (
	"fmt"
	"os"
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

// keeper returns the pid of the keeper, which is each command's parent.
func (d *daemon) keeper() int {
	d.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(d.run("echo $PPID").Stdout))
	must(d.t, err)
	return pid
}

// killWithKeeper kills both, and lets neither act on the other's death.
func (d *daemon) killWithKeeper() { d.t.Helper(); d.killWith(d.keeper()) }

func (d *daemon) killWith(keeper int) {
	d.t.Helper()
	must(d.t, d.cmd.Process.Signal(syscall.SIGSTOP))
	eventually(d.t, "the daemon has stopped", func() bool { return processState(d.cmd.Process.Pid) == "T" })
	must(d.t, syscall.Kill(keeper, syscall.SIGKILL))
	d.stop(syscall.SIGKILL)
}

// processState is a letter of ps, or empty if there is no such process.
func processState(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	return rest[:min(1, len(rest))]
}

func running(pid int) bool { state := processState(pid); return state != "" && state != "Z" }

// job starts a command in the background.
func (d *daemon) job(command string) string {
	d.t.Helper()
	return d.call("run_command", args{"command": command, "wait": 0}).SessionID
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

func TestWithoutADaemonACommandRunsOnWithinItsDiskAndItsTimeout(t *testing.T) {
	d := startDurable(t, "MCP_MAX_OUTPUT_BYTES=1M")
	flood := d.job(untilGo + "seq 999999; exit 4")
	slow := d.call("run_command", args{"command": "echo $$ > slow; exec sleep 300", "timeout": 2, "wait": 0}).SessionID
	keeper := d.keeper()
	d.stop(syscall.SIGKILL)
	d.write("go", "")
	d.awaitDeath("pid")
	d.awaitDeath("slow")
	eventually(t, "the keeper has ended", func() bool { return !running(keeper) })
	equal(t, d.sh(`cat "$1".std* | wc -c`, d.state("sessions/daemon-1/"+flood)), fmt.Sprintln(1<<20+256<<10))

	d = d.serve()
	r := d.call("wait_session", args{"session_id": flood})
	equal(t, fmt.Sprint(r.exit(), r.StdoutTotalBytes, strings.HasSuffix(r.Stdout, "\n999999\n")), fmt.Sprint(4, len(seq(999999)), true))
	equal(t, d.call("wait_session", args{"session_id": slow}).TimedOut, true)
	eventually(t, "its end is logged", func() bool { return strings.Contains(d.auditLog(), `"session_id":"`+flood+`","outcome":"exit 4"`) })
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
	d.killWithKeeper()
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
	d.cli(1, "kill", id)
	d.cli(1, "kill", fmt.Sprint(other.Process.Pid))
	d = d.serve()
	r := d.call("kill_session", args{"session_id": id})
	equal(t, fmt.Sprint(r.Running, r.CutOff, r.exit()), "false true -1")
	d.cli(0, "lock")
	d.stop(syscall.SIGTERM)
	equal(t, d.alive("other"), true)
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
	r := d.run(program + " lock; echo not reached")
	equal(t, fmt.Sprint(r.CutOff, d.alive("pid")), "true false")
}
