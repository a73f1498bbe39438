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

func TestRealAgentsDoTheMainJob(t *testing.T) {
	prepare(t)
	for _, c := range []client{gemini, openCode, claudeCode, codex} {
		ways := []string{"http", "bridge"}
		if c.cancels {
			ways = append(ways, "paired") // the other two are slow to start, and would show nothing more
		}
		for _, way := range ways {
			t.Run(c.name+"/"+way, func(t *testing.T) {
				t.Parallel()
				a := launch(t, c, way)
				a.fixesAFailingTest()
				a.readsWholePages()
				a.seesAnImage()
				a.keepsACommandThroughACut()
				if c.cancels {
					a.killsWithCtrlC()
				}
			})
		}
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
	time.Sleep(1500 * time.Millisecond) // past the first progress event, if the client gets any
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
	a := launch(t, asking, "http")
	a.expect("count=", "list_dir", args{})
	a.expect("approval", "device_get", args{"what": "photo"})
	log := a.phone.run("termux-mcp log")
	if !strings.Contains(log, "list_dir") || strings.Contains(log, "device_get") {
		t.Errorf("only list_dir should have reached the phone:\n%s", log)
	}
}
