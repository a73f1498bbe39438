//go:build linux && amd64

package agents

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Starting an agent costs more than all that it then does, so each run checks as much as it can.
func TestRealAgents(t *testing.T) {
	prepare(t)
	type step = func(*agent)
	mainJob := func(a *agent) {
		a.fixesAFailingTest()
		a.readsWholePages()
		a.seesAnImage()
		a.keepsACommandThroughACut()
	}
	for _, run := range []struct {
		client client
		way    way
		steps  []step
	}{
		{openCode, overHTTP, []step{mainJob, (*agent).keepsACommandPastItsDeadline}},
		{gemini, overHTTP, []step{mainJob}},
		{openCode, pairedAndAway, []step{(*agent).waitsForThePhone, (*agent).fixesAFailingTest}},
		{claudeCode, pairedAndAway, []step{(*agent).waitsForThePhone, mainJob, (*agent).killsWithCtrlC}},
		{claudeCode, overHTTP, []step{mainJob, (*agent).asksBeforeAnSMS, (*agent).killsWithCtrlC}},
		// With no Authorization header, `claude -p` exits at Ctrl-C without sending its cancellation.
		{claudeCode, bareTokenURL, []step{(*agent).keepsACommandThroughACut}},
		{codex, overHTTP, []step{mainJob, (*agent).killsWithCtrlC}},
		{codex, pinnedBridge, []step{mainJob, (*agent).killsWithCtrlC}},
	} {
		t.Run(run.client.name+"/"+string(run.way), func(t *testing.T) {
			t.Parallel()
			a := launch(t, run.client, run.way)
			for _, step := range run.steps {
				step(a)
			}
		})
	}
}

// expect calls a tool, and returns what the model saw, which must hold part.
func (a *agent) expect(part, tool string, arguments args) string {
	a.t.Helper()
	text := a.call(tool, arguments).text
	if !strings.Contains(text, part) {
		a.t.Fatalf("%s %v: %q is missing from:\n%.1500s", tool, arguments, part, text)
	}
	return text
}

func (a *agent) fixesAFailingTest() {
	a.phone.write("add.sh", "add() { echo $(($1 - $2)); }\n")
	test := args{"command": `set -o pipefail; mkdir -p app/{src,docs}; source add.sh; [[ $(add 2 3) == 5 ]] && ls app`}
	a.expect("exit_code=1", "run_command", test)
	a.expect("change_id", "edit_file", args{"path": "add.sh", "edits": []args{{"old_text": "$1 - $2", "new_text": "$1 + $2"}}})
	a.expect("exit_code=0\ndocs\nsrc", "run_command", test)
}

// readsWholePages reads a page that is full by its bytes, and one that is full by its lines.
func (a *agent) readsWholePages() {
	for _, padding := range []string{` "quoted", and padded to fifty bytes.`, ""} {
		var file strings.Builder
		for n := 1; n <= 5000; n++ {
			fmt.Fprintf(&file, "L%dL%s\n", n, padding)
		}
		name := fmt.Sprint("log", len(padding))
		a.phone.write(name, file.String())
		page := a.expect("L1L", "read_file", args{"path": name})
		next := regexp.MustCompile(`offset=(\d+)`).FindStringSubmatch(page)
		if next == nil {
			a.t.Fatalf("the page does not say where to go on: %.300s … %s", page, page[max(0, len(page)-500):])
		}
		end, _ := strconv.Atoi(next[1])
		for n := 1; n < max(end, 500); n++ {
			if !strings.Contains(page, fmt.Sprintf("L%dL%s\n", n, padding)) {
				a.t.Fatalf("line %d of %d did not reach the model: … %s", n, end-1, page[max(0, len(page)-500):])
			}
		}
	}
}

func (a *agent) seesAnImage() {
	var picture bytes.Buffer
	must(a.t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 48))))
	a.phone.write("photo.png", picture.String())
	if got := a.call("read_file", args{"path": "photo.png"}); !got.image {
		a.t.Fatalf("the model got no image, but: %.500s", got.text)
	}
}

// beginCommand has the agent start a command, and returns its process id once it runs.
func (a *agent) beginCommand(pidFile, command string) (pid string) {
	a.t.Helper()
	a.begin("run_command", args{"command": "echo $$ >> " + pidFile + "; " + command})
	a.phone.await("the command runs", func() bool { return strings.HasSuffix(a.phone.read(pidFile), "\n") })
	return strings.TrimSpace(a.phone.read(pidFile))
}

func (a *agent) keepsACommandThroughACut() {
	pid := a.beginCommand("cut.pid", "until [[ -e go ]]; do sleep 0.1; done; echo fin | tee f")
	time.Sleep(1200 * time.Millisecond) // past the first progress event, if the client gets any
	a.wire.cut()
	a.model.result() // an error, in the client's own words
	listed := a.expect("running=true", "list_sessions", args{})
	a.phone.write("go", "")
	session := regexp.MustCompile(`session_id=(\S+) .*cut\.pid`).FindStringSubmatch(listed)[1]
	a.expect("fin", "wait_session", args{"session_id": session})
	if a.phone.read("f") != "fin\n" || a.phone.read("cut.pid") != pid+"\n" {
		a.t.Fatalf("the command should have finished, once; it ran as %q", a.phone.read("cut.pid"))
	}
}

// waitsForThePhone follows a start while the phone was away.
func (a *agent) waitsForThePhone() {
	a.expect("nothing ran", "run_command", args{"command": "touch early"})
	a.wire.away.Store(false)
	a.expect("exit_code=0", "run_command", args{"command": "test ! -e early"})
}

func (a *agent) keepsACommandPastItsDeadline() {
	a.beginCommand("late.pid", "echo early; until [[ -e late ]]; do sleep 0.1; done; echo late")
	if got := a.model.result().text; !strings.Contains(got, "timed out") {
		a.t.Fatalf("the agent should have given up, but its model got: %s", got)
	}
	a.phone.await("the daemon has the cancellation", func() bool {
		return regexp.MustCompile(`(connection lost|cancelled).*late\.pid|late\.pid.*(connection lost|cancelled)`).
			MatchString(a.phone.read(".local/state/termux-mcp/audit.log"))
	})
	session := regexp.MustCompile(`session_id=(\S+) .*late\.pid`).FindStringSubmatch(a.expect("running=true", "list_sessions", args{}))[1]
	a.phone.write("late", "")
	a.expect("early\nlate", "wait_session", args{"session_id": session})
}

// With nobody to ask, `claude -p` refuses a call that it would ask about, although all our tools are allowed.
func (a *agent) asksBeforeAnSMS() {
	a.expect("requires permission", "send_sms", args{"number": "5550100", "text": "hi"})
	if log := a.phone.run("termux-mcp log"); strings.Contains(log, "send_sms") {
		a.t.Fatalf("send_sms reached the phone:\n%s", log)
	}
}

func (a *agent) killsWithCtrlC() {
	pid := a.beginCommand("interrupted.pid", "exec sleep 300")
	must(a.t, syscall.Kill(-a.group, syscall.SIGINT)) // a terminal signals the whole group
	a.phone.await("Ctrl-C has killed the command", func() bool {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		return err != nil || bytes.Contains(stat, []byte(") Z "))
	})
}

// With nobody to ask, `codex exec` refuses a call that it would ask about.
func TestCodexAsksBeforeItUsesTheCamera(t *testing.T) {
	prepare(t)
	t.Parallel()
	asking := codex
	asking.setUp = func(laptop *machine, printed, modelURL string) string {
		return strings.TrimSuffix(codex.setUp(laptop, printed, modelURL), codexApproves)
	}
	a := launch(t, asking, overHTTP)
	a.expect("count=", "list_dir", args{})
	a.expect("approval", "device_get", args{"what": "photo"})
	log := a.phone.run("termux-mcp log")
	if !strings.Contains(log, "list_dir") || strings.Contains(log, "device_get") {
		t.Errorf("only list_dir should have reached the phone:\n%s", log)
	}
}
