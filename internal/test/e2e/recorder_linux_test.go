package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/test/testenv"
)

// recording starts a daemon that records commands, in a home with three decoys.
func recording(t *testing.T) *daemon {
	t.Helper()
	t.Parallel()
	h := newHome(t, "MCP_UNDO_COMMANDS=on")
	if out, err := h.mcp("keeper", "--self-test").Output(); err != nil {
		testenv.Missing(t, string(out))
	}
	for _, name := range []string{"a", "b", "c"} {
		h.write(name, "decoy "+name)
	}
	return h.serve()
}

func (d *daemon) decoysAreBack() {
	d.t.Helper()
	equal(d.t, d.read("a")+", "+d.read("b")+", "+d.read("c"), "decoy a, decoy b, decoy c")
}

func (d *daemon) toldToModels() string {
	return d.request("POST", "/mcp", message(1, "tools/list", args{}), d.bearer()).body +
		d.request("POST", "/mcp", message(1, "initialize", args{"protocolVersion": "2025-06-18"}), d.bearer()).body
}

func TestACommandsChangeWorksLikeAnyOther(t *testing.T) {
	d := recording(t)
	equal(t, d.text("run_command", args{"command": "echo new >made; rm made; cat a"}), "exit_code=0\ndecoy a")
	r := d.run("rm a; echo new >b; mv c d; touch e")
	if r.ChangeID == "" {
		t.Fatalf("%+v", r)
	}
	listed, _ := d.cli(0, "undo")
	contains(t, listed, r.ChangeID, "rm a")
	log, _ := d.cli(0, "log")
	contains(t, log, r.ChangeID)

	undone := d.call("undo", args{"change_id": r.ChangeID})
	d.decoysAreBack()
	equal(t, exists(d.path("d")) || exists(d.path("e")), false)
	d.call("undo", args{"change_id": undone.ChangeID})
	equal(t, d.read("b")+d.read("d"), "new\ndecoy c")
	equal(t, exists(d.path("a")), false)

	contains(t, d.toldToModels(), "undo takes back what it deletes", "the file tools and commands")
	status, _ := d.cli(0, "status")
	contains(t, status, "covers commands too")
	doctor, _ := d.cli(0, "doctor")
	contains(t, doctor, "undo: covers commands too")
}

func TestCommandsAreUndoneByTimeAndFolder(t *testing.T) {
	d := recording(t)
	d.write("photos/x", "photo")
	contains(t, d.text("run_command", args{"command": "rm a; echo new >b; mv photos/x x"}), "deleted=1 replaced=1 moved=1")
	d.call("write_file", args{"path": "c", "content": "new"})
	d.run("rm x c")
	d.cli(0, "undo", "--since", "1h", "--yes", "photos")
	equal(t, d.read("photos/x"), "photo")
	equal(t, exists(d.path("a")), false)
	d.cli(0, "undo", "--since", "1h", "--yes", "a")
	equal(t, d.read("a"), "decoy a")
}

func TestAPermanentCommandKeepsNothingAndTheLogSaysSo(t *testing.T) {
	d := recording(t)
	equal(t, d.text("run_command", args{"command": "rm a", "permanent": true}), "exit_code=0")
	log, _ := d.cli(0, "log")
	contains(t, log, "permanent")
}

func TestTheReplySaysWhereUndoFallsShort(t *testing.T) {
	d := recording(t)
	d.sh("truncate -s 70M database; truncate -s 100M video")
	contains(t, d.run("printf X 1<>database").Note, "Not kept for undo: "+d.path("database")+" (it is over 64 MiB")
	contains(t, d.run("rm video").Note, "not free yet", "termux-mcp trash empty")
	contains(t, d.run("rm -r .local/state/termux-mcp/undo").Note, "cannot change the trash")
	d.sh("truncate -s 1500M first second")
	first := d.run("rm first").ChangeID
	contains(t, d.run("rm second").Note, "dropped and cannot be undone", first)
	log, _ := d.cli(0, "log")
	contains(t, log, "1 not kept", "dropped for room")
}

func TestOurOwnSubcommandsWorkInARecordedCommand(t *testing.T) {
	d := recording(t)
	self := quote.Shell(program)
	r := d.run(self + " undo " + d.run("rm a b c").ChangeID)
	equal(t, fmt.Sprint(r.exit(), r.ChangeID, r.Note, r.Stderr), "0")
	d.decoysAreBack()
	d.run("rm a")
	r = d.run(self + " trash empty --yes || " + self + " trash empty")
	equal(t, r.exit(), 0)
	equal(t, d.sh("find .local/state/termux-mcp/undo -name '*-a*'"), "")
}

func TestAChangeIsKeptThroughAKillOfTheDaemonOrTheKeeper(t *testing.T) {
	d := recording(t)
	d.sh("mkfifo first second")
	r := d.call("run_command", args{"command": "rm a; echo $PPID; cat first; rm b; echo two; cat second; rm c", "until": `\d\n`})
	keeper, err := strconv.Atoi(strings.TrimSpace(r.Stdout))
	must(t, err)
	must(t, syscall.Kill(keeper, syscall.SIGKILL))
	must(t, os.WriteFile(d.path("first"), nil, 0))
	d.call("wait_session", args{"session_id": r.SessionID, "until": "two"})
	d = d.killAndRestart()
	must(t, os.WriteFile(d.path("second"), nil, 0))
	equal(t, d.finish(r).Stderr, "")
	equal(t, exists(d.path("c")), false)
	d.call("undo", args{"change_id": r.ChangeID})
	d.decoysAreBack()
}

func TestADetachedChildIsRecordedAfterItsCommandAndTheDaemonHaveEnded(t *testing.T) {
	d := recording(t)
	d.sh("mkfifo gate")
	d.run("setsid -f sh -c 'cat gate; rm a b c; touch done' >/dev/null 2>&1")
	must(t, syscall.Kill(d.keeper(), syscall.SIGTERM)) // as `pkill termux-mcp` does to both
	d.stop(syscall.SIGTERM)
	must(t, os.WriteFile(d.path("gate"), nil, 0))
	eventually(t, "it is done", func() bool { return exists(d.path("done")) })
	d.cli(0, "undo", "--since", "1h", "--yes")
	d.decoysAreBack()
}

func TestADetachedChildOutlivesItsDaemonAndThenItsKeeper(t *testing.T) {
	d := recording(t)
	d.sh("mkfifo gate")
	d.run("setsid -f sh -c 'cat gate; rm a b c; touch done' >/dev/null 2>&1")
	d = d.killAndRestart() // The new daemon has the recording only if the keeper hands it over.
	must(t, syscall.Kill(d.keeper(), syscall.SIGKILL))
	must(t, os.WriteFile(d.path("gate"), nil, 0))
	eventually(t, "it is done", func() bool { return exists(d.path("done")) })
	d.cli(0, "undo", "--since", "1h", "--yes")
	d.decoysAreBack()
}

func TestWithoutRecordingCommandsWorkAndTheModelIsToldToUseTheFileTools(t *testing.T) {
	d := start(t, "MCP_UNDO_COMMANDS=off")
	d.write("a", "decoy")
	equal(t, d.text("run_command", args{"command": "rm a"}), "exit_code=0")
	contains(t, d.toldToModels(), "use delete_path and move_path", "nothing that a command does")
	status, _ := d.cli(0, "status")
	contains(t, status, "not for commands: MCP_UNDO_COMMANDS is off")
}

// killAtSeccomp is a vendor's filter that answers that call with SIGSYS, for the test's own thread and all that it starts.
func killAtSeccomp(t *testing.T) {
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, {Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_SECCOMP, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_TRAP}, {Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	prog := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&prog)))
	equal(t, errno, 0)
}

func TestWhereRecordingCannotBeOrWouldHarmCommandsWorkUnrecorded(t *testing.T) {
	t.Parallel()
	for why, setUp := range map[string]func(*home){
		"it needs Linux 5.10":             func(h *home) { h.below(testenv.Need(h.t, "setarch"), "--uname-2.6") },
		"this system ended its self-test": func(h *home) { killAtSeccomp(h.t) },
		"it would stop sudo": func(h *home) {
			if set, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); set == 1 {
				h.t.Skip("sudo cannot work here anyway")
			}
			if os.Geteuid() == 0 {
				h.below(testenv.Need(h.t, "unshare"), "--map-user=1000", "--map-group=1000")
			}
		},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			h := newHome(t)
			h.write("a", "decoy")
			setUp(h)
			equal(t, h.serve().text("run_command", args{"command": "rm a"}), "exit_code=0")
			status, _ := h.cli(0, "status")
			contains(t, status, "not for commands: "+why)
		})
	}
}

// Below a recorded command the kernel refuses a second listener, so the self-test fails there.
func TestAFailedSelfTestStopsTheStartOnlyIfRecordingWasAskedFor(t *testing.T) {
	d := recording(t)
	stdio := " MCP_STATE_DIR=$HOME/inner " + quote.Shell(program) + " stdio"
	r := d.run("MCP_UNDO_COMMANDS=on" + stdio)
	equal(t, r.exit(), 2)
	contains(t, r.Stderr, "MCP_UNDO_COMMANDS", "below another recorder")
	r = d.call("run_command", args{"command": "MCP_UNDO_COMMANDS=auto" + stdio, "stdin": toolCall(1, "run_command", args{"command": "echo inner"}) + "\n"})
	contains(t, r.Stdout, `inner`, "exit_code")
}
