package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

// streamOf reads a whole stream of a finished session.
func (d *daemon) streamOf(id, stream string) (all []byte) {
	d.t.Helper()
	for page := (result{Data: "-"}); !page.EOF && page.Data != ""; all = append(all, page.Data...) {
		page = d.call("read_output", args{"session_id": id, "stream": stream, "offset": len(all), "length": 1 << 20})
	}
	return all
}

func kills() int {
	if testing.Short() {
		return 5
	}
	return 100
}

// serveRound starts the daemon for one of many rounds. The recorder's self-test doubles the cost of a start, so only every
// fifth daemon records the commands that it starts. Those that were started before stay recorded.
func (h *home) serveRound(i int) *daemon {
	h.t.Helper()
	if i%5 != 0 {
		defer func(env []string) { h.env = env }(h.env)
		h.env = append(h.env, "MCP_UNDO_COMMANDS=off")
	}
	return h.serve()
}

// workload is a command that writes a burst to both of its pipes, and a REPL that writes one to its terminal, whenever told.
type workload struct {
	job, repl string
	next      *os.File
	want      map[string][]byte
}

// burstLines take Python a few milliseconds, as long as a kill may wait.
const burstLines = 500

func (d *daemon) startWorkload(random *rand.Rand, bursts int) *workload {
	w := &workload{want: map[string][]byte{}}
	for _, stream := range []string{"stdout", "stderr"} {
		for i := range bursts {
			var text []byte
			for len(text) < 100_000 {
				text = append(strconv.AppendUint(text, random.Uint64(), 36), '\n')
			}
			d.write(fmt.Sprint(stream, i), string(text))
			w.want[stream] = append(w.want[stream], text...)
		}
	}
	must(d.t, syscall.Mkfifo(d.path("next"), 0o600))
	var err error
	w.next, err = os.OpenFile(d.path("next"), os.O_RDWR, 0)
	must(d.t, err)
	d.t.Cleanup(func() { w.next.Close() })
	w.job = d.job(`echo $$ > pid; while read i && [ $i != end ]; do cat stdout$i & cat stderr$i >&2; wait; done < next; kill -USR1 $$`)
	w.repl = d.open("stty -echo -onlcr; exec "+testenv.Need(d.t, "python3")+" -qS", ">>> $")
	d.call("send_input", args{"session_id": w.repl, "text": "n = 0\n", "until": ">>> $"})
	return w
}

// burst starts both bursts, and returns in the middle of them. The REPL's numbers go on only if it keeps its state.
func (w *workload) burst(d *daemon, random *rand.Rand, i int) {
	line := fmt.Sprintf("print(*range(n, n := n + %d), sep='\\n')\n", burstLines)
	d.call("send_input", args{"session_id": w.repl, "text": line, "wait": 0})
	fmt.Fprintln(w.next, i)
	time.Sleep(time.Duration(random.IntN(4000)) * time.Microsecond)
}

// check ends both commands, compares all that they wrote, and returns how they ended.
func (w *workload) check(d *daemon, bursts int) string {
	fmt.Fprintln(w.next, "end")
	job := d.finish(result{SessionID: w.job, Running: true})
	repl := d.finish(d.call("send_input", args{"session_id": w.repl, "text": "raise SystemExit(42)\n"}))
	for stream, want := range w.want {
		if got := d.streamOf(w.job, stream); !bytes.Equal(got, want) {
			d.t.Errorf("%s differs: %d bytes for %d", stream, len(got), len(want))
		}
	}
	want := []byte(">>> >>> ")
	for n := range bursts * burstLines {
		if want = fmt.Appendln(want, n); (n+1)%burstLines == 0 {
			want = append(want, ">>> "...)
		}
	}
	if got := d.streamOf(w.repl, "stdout"); !bytes.Equal(got, want) {
		d.t.Errorf("the terminal differs: %d bytes for %d, beginning %.80q", len(got), len(want), got)
	}
	return fmt.Sprintf("%d%s %d %v", job.exit(), job.Signal, repl.exit(), job.CutOff || repl.CutOff)
}

func TestPipesAndATerminalArriveByteForByteThroughAHundredKillsOfTheDaemon(t *testing.T) {
	d, random := startDurable(t), rand.New(rand.NewPCG(13, 13))
	w := d.startWorkload(random, kills())
	for i := range kills() {
		w.burst(d, random, i)
		d.stop(syscall.SIGKILL)
		d = d.serveRound(i)
		lacks(t, d.output.String(), "warning")
	}
	equal(t, w.check(d, kills()), "138SIGUSR1 42 false")
}

func TestPipesAndATerminalArriveByteForByteThroughAHundredKillsOfTheKeeper(t *testing.T) {
	d, random := startDurable(t), rand.New(rand.NewPCG(14, 14))
	w := d.startWorkload(random, kills())
	for i := range kills() {
		keeper := d.keeper()
		w.burst(d, random, i)
		must(t, syscall.Kill(keeper, syscall.SIGKILL))
		if i%10 == 0 { // the next keeper has all that the last one had
			eventually(t, "the keeper has gone", func() bool { return processState(keeper) == "" })
			d.keeper()
			d.stop(syscall.SIGKILL)
			d = d.serve()
		}
		eventually(t, "the keeper has gone", func() bool { return processState(keeper) == "" || processState(keeper) == "Z" })
	}
	status, _ := d.cli(0, "status")
	contains(t, status, "2 running", w.job, w.repl)
	equal(t, w.check(d, kills()), "-1 -1 false")
	contains(t, d.text("wait_session", args{"session_id": w.job}), "exit code is unknown")
	lacks(t, d.output.String(), "warning")
}

func TestAHundredKillsOfBothCutOffTheCommandsAndLeaveNothing(t *testing.T) {
	d, random := startDurable(t), rand.New(rand.NewPCG(15, 15))
	whole := seq(20000)
	for i := range kills() {
		lines := []string{"20000", "2000"}[i%2] // A terminal gets them one at a time.
		command := `trap "" HUP PIPE; echo $$ $PPID > pids; echo up; seq ` + lines + `; exec sleep 300`
		id := d.call("run_command", args{"command": command, "until": "up", "pty": i%2 == 1}).SessionID
		var shell, keeper int
		_, err := fmt.Sscan(d.read("pids"), &shell, &keeper)
		must(t, err)
		time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
		d.killWith(keeper)
		if ender := []string{"", "stop", "lock", "", "", "", ""}[i%7]; ender != "" {
			d.cli(0, ender)
			equal(t, running(shell), false)
			must(t, os.RemoveAll(d.state("locked")))
		}
		d = d.serveRound(i)
		equal(t, running(shell), false)
		r := d.call("wait_session", args{"session_id": id})
		equal(t, fmt.Sprint(r.Running, r.CutOff, r.exit()), "false true -1")
		if got := strings.ReplaceAll(string(d.streamOf(id, "stdout")), "\r", ""); len(got) < 3 || !strings.HasPrefix("up\n"+whole, got) {
			t.Fatalf("round %d stored %.80q", i, got)
		}
	}
}

func TestTheOwnerEndsACommandWhoseKeeperWasKilled(t *testing.T) {
	d := startDurable(t)
	first, second := d.job("echo $$ > first; exec sleep 300"), d.job("echo $$ > second; exec sleep 300")
	d.run("setsid sh -c 'echo $$ > third; exec sleep 300' >/dev/null 2>&1 &")
	contains(t, d.run("kill -9 $PPID; echo after").Stdout, "after")
	status, _ := d.cli(0, "status")
	contains(t, status, "2 running", first, second)
	d.cli(0, "kill", first)
	equal(t, fmt.Sprint(d.alive("first"), d.alive("second"), d.alive("third")), "false true true")
	d.cli(0, "lock")
	equal(t, fmt.Sprint(d.alive("second"), d.alive("third")), "false false")
}

func TestAKeeperThatDiesOrStopsAsCommandsStartRunsNoneTwice(t *testing.T) {
	d, random := startDurable(t), rand.New(rand.NewPCG(16, 16))
	for i := range kills() / 2 {
		keeper := d.keeper()
		time.AfterFunc(time.Duration(random.IntN(2000))*time.Microsecond, func() { _ = syscall.Kill(keeper, syscall.SIGKILL) })
		r := d.finish(d.run(fmt.Sprintf("echo ran | tee -a count%d", i)))
		count, _ := os.ReadFile(d.path(fmt.Sprint("count", i)))
		// Only a keeper that dies between its word and its fork leaves a command unrun, which then has no exit code.
		if string(count) != r.Stdout || r.Stdout != "ran\n" && (r.Stdout != "" || r.exit() != -1) {
			t.Fatalf("it wrote %q, and the reply is %+v", count, r)
		}
		eventually(t, "the keeper has gone", func() bool { return processState(keeper) == "" })
	}
	keeper := d.keeper()
	must(t, syscall.Kill(keeper, syscall.SIGSTOP))
	eventually(t, "the keeper has stopped", func() bool { return processState(keeper) == "T" }) // or it might first start the command
	equal(t, d.run("exit 3").exit(), 3)
}

func TestOneKeeperServesAllAndEndsWithTheLast(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	dir := h.path(strings.Repeat("a long name/", 30) + "state")
	h.env = append(h.env, "MCP_STATE_DIR="+dir)
	must(t, os.MkdirAll(dir+"/sessions", 0o700))
	must(t, syscall.Mknod(dir+"/sessions/keeper.sock", syscall.S_IFSOCK|0o600, 0)) // as a dead keeper leaves it
	first, second := h.pipe("stdio"), h.pipe("stdio")
	first.send(toolCall(1, "run_command", args{"command": "echo $PPID | tee keeper"}))
	equal(t, second.call(1, "run_command", args{"command": "echo $PPID"}), first.next().text())
	first.in.Close()
	must(t, first.cmd.Wait())
	equal(t, h.alive("keeper"), true)
	second.in.Close()
	h.awaitDeath("keeper")
}

func TestAnyProcessTakesUpTheResultsOfOneThatHasGone(t *testing.T) {
	d := startDurable(t)
	idOf := func(reply string) string { return exampleID.FindStringSubmatch(reply)[1] }
	first := d.pipe("stdio")
	first.call(1, "list_sessions", nil)
	second := d.pipe("stdio")
	slow := idOf(second.call(1, "run_command", args{"command": sleeper, "wait": 0, "timeout": 1}))
	job := idOf(second.call(2, "run_command", args{"command": "until [ -e go ]; do sleep 0.02; done; echo done; exit 5", "wait": 0}))
	first.in.Close()
	must(t, first.cmd.Wait())
	(&daemon{cmd: second.cmd}).stop(syscall.SIGKILL)
	d.awaitDeath("pid")

	equal(t, len(d.sessions()), 2)
	equal(t, d.call("wait_session", args{"session_id": job, "wait": 0}).Running, true)
	third := d.pipe("stdio")
	contains(t, third.call(1, "wait_session", args{"session_id": slow}), "timed_out=true")

	// The daemon's command passes to a stdio process that asks for it, outlives that, and comes back.
	d.stop(syscall.SIGKILL)
	contains(t, third.call(2, "wait_session", args{"session_id": job, "wait": 0}), "running=true")
	third.in.Close()
	must(t, third.cmd.Wait())
	d = d.serve()
	d.write("go", "")
	equal(t, d.text("wait_session", args{"session_id": job}), "exit_code=5 session_id="+job+"\ndone\n")
}

func TestACommandBelowAnOldHolderIsFollowedToItsEnd(t *testing.T) {
	if testing.Short() {
		t.Skip("builds an old release")
	}
	t.Parallel()
	h := newHome(t)
	h.program = []string{testenv.Release(t, testenv.Release2)}
	d := h.serve()
	job := d.call("run_command", args{"command": "echo before; " + untilGo + "seq 50000 >&2; echo after; exit 7", "until": "before"}).SessionID
	unwatched := d.job("echo $$ > early; until [ -e now ]; do sleep 0.02; done; echo early; kill $$")
	endless := d.job("echo $PPID > holder; echo $$ > endless; exec sleep 300")
	equal(t, d.alive("endless"), true)
	d.stop(syscall.SIGKILL)
	d.write("now", "")
	d.awaitDeath("early")

	h.below()
	d = h.serve().killAndRestart()
	equal(t, d.text("wait_session", args{"session_id": unwatched}), "exit_code=143 signal=SIGTERM session_id="+unwatched+"\nearly\n")
	d.write("go", "")
	r := d.call("wait_session", args{"session_id": job})
	equal(t, fmt.Sprint(r.Stdout, r.exit()), "after\n7")
	equal(t, string(d.streamOf(job, "stderr")), seq(50000))
	d.cli(0, "kill", endless)
	equal(t, d.call("wait_session", args{"session_id": endless}).CutOff, true)
	d.awaitDeath("holder")
}
