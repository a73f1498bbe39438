package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// open starts a command on a terminal and waits for its prompt.
func (d *daemon) open(command, prompt string) string {
	d.t.Helper()
	id := d.call("run_command", args{"command": command, "pty": true, "wait": 0}).SessionID
	equal(d.t, d.call("wait_session", args{"session_id": id, "until": prompt, "wait": 60}).Note, "")
	return id
}

func TestATerminalCallReturnsAtAPrompt(t *testing.T) {
	d := start(t)
	r := d.call("run_command", args{"command": "printf 'Continue? '; read x; stty size; echo got $x", "pty": true, "wait": 300})
	if !r.Running || r.Stdout != "Continue? " {
		t.Fatalf("got %+v", r)
	}
	equal(t, d.finish(d.call("send_input", args{"session_id": r.SessionID, "text": "y", "keys": "enter"})).Stdout, "y\n40 120\ngot y\n")
	d.fails("send_input", args{"session_id": r.SessionID, "text": "y"}, "has finished")
}

func TestAHundredPromptsLoseNoLastLine(t *testing.T) {
	d := start(t)
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			for i := range 50 {
				id := d.open("printf 'Password: ' >/dev/tty; read x </dev/tty; echo got $x", "Password: ")
				// The pattern never matches, so only the command's end ends the wait.
				r := d.call("send_input", args{"session_id": id, "text": fmt.Sprintln(i), "until": "never"})
				equal(t, fmt.Sprint(r.Stdout, r.exit()), fmt.Sprintf("%d\ngot %d\n0", i, i))
			}
		})
	}
	wg.Wait()
}

func TestAPythonREPLKeepsItsState(t *testing.T) {
	d := start(t)
	id := d.open(testenv.Need(t, "python3")+" -q", ">>> $")
	enter := func(line string) string {
		return d.call("send_input", args{"session_id": id, "text": line + "\n", "until": ">>> $"}).Stdout
	}
	enter("x = 6")
	enter("x *= 7")
	equal(t, enter("x"), "x\n42\n>>> ")
	equal(t, d.finish(d.call("send_input", args{"session_id": id, "keys": []string{"ctrl-d"}})).exit(), 0)
}

func TestAFileIsEditedInViByItsScreen(t *testing.T) {
	d := start(t)
	d.write("note.txt", "first\nsecond\n")
	id := d.open(testenv.Need(t, "vi")+" note.txt; echo left", "^second$")
	r := d.call("send_input", args{"session_id": id, "keys": []string{"down", "A", "!", "esc"}, "until": "^second!$"})
	if !strings.HasPrefix(r.Screen, "first\nsecond!\n~\n") || r.Stdout != "" {
		t.Errorf("got %+v", r)
	}
	r = d.finish(d.call("send_input", args{"session_id": id, "text": ":wq\r"}))
	equal(t, r.Screen+strings.TrimSpace(r.Stdout), "left")
	equal(t, d.read("note.txt"), "first\nsecond!\n")
}

func TestCtrlCWorksWhenStartedWithSignalsIgnored(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.below("sh", "-c", `trap "" INT QUIT HUP PIPE; exec "$@"`, "sh")
	d := h.serve()
	id := d.open("echo ready; exec sleep 300", "ready")
	equal(t, d.finish(d.call("send_input", args{"session_id": id, "keys": []string{"ctrl-c"}})).Signal, "SIGINT")
	for _, signal := range []string{"HUP", "PIPE"} {
		equal(t, d.run("kill -"+signal+" $$").Signal, "SIG"+signal)
	}
}

func TestInputThatCannotArriveIsAnError(t *testing.T) {
	d := start(t)
	id := d.open("echo ready; read x; echo got $x; stty raw -echo; echo deaf; sleep 300", "ready")
	d.fails("send_input", args{"session_id": id, "text": "lost", "keys": []string{"hyper"}}, "hyper", "nothing was typed")
	d.fails("send_input", args{"session_id": id, "text": strings.Repeat("x", 5000)}, "lines of at most", "nothing was typed")
	contains(t, d.call("send_input", args{"session_id": id, "text": "ok\n", "until": "deaf"}).Stdout, "got ok")
	d.fails("send_input", args{"session_id": id, "text": strings.Repeat("x", 1<<20)}, "not reading")
}
