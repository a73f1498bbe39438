package e2e

import (
	"fmt"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// These are things that scripts and models commonly do, and expect to work as in a terminal.

func TestAShellLeadsItsOwnGroupAndSession(t *testing.T) {
	d := start(t)
	r := d.run("sleep 300 & echo $! > pid; kill -- -$$")
	equal(t, fmt.Sprint(r.Signal, r.Stderr, r.Running, d.alive("pid")), "SIGTERMfalse false")
}

func TestStdinIsAPipeAtEverySize(t *testing.T) {
	d := start(t)
	for _, lines := range []int{3, 2000, 300_000} {
		r := d.call("run_command", args{"command": "read l; cat /dev/stdin | wc -l", "stdin": seq(lines)})
		equal(t, strings.TrimSpace(r.Stdout), fmt.Sprint(lines-1))
	}
}

func TestAnExitCodeIsNoSignal(t *testing.T) {
	d := start(t)
	for _, code := range []int{130, 137, 141, 143} {
		equal(t, d.text("run_command", args{"command": fmt.Sprint("exit ", code)}), fmt.Sprint("exit_code=", code))
	}
	contains(t, d.run("sh -c 'kill -9 $$'; exit").Note, "did not send this SIGKILL")
}

func TestNamesThatAreNotUTF8ReachTheCommand(t *testing.T) {
	d := startDurable(t, "LATIN=caf\xe9")
	equal(t, d.run(`[ "$LATIN" = "$(printf 'caf\351')" ]`).exit(), 0)
}

func TestCommonTrapsGetARemark(t *testing.T) {
	d := start(t)
	testenv.Need(t, "pgrep")
	for command, remark := range map[string]string{
		`pgrep -f no-such-server >/dev/null && echo running`:         "own shell",
		`pgrep -f '[n]o-such-daemon' || echo stopped`:                "",
		`pgrep -f no-such-worker`:                                    "",
		`echo '{"a":"x\ny"}' >f`:                                     "printf",
		`echo "C:\\temp"`:                                            "printf",
		`echo -e 'a\nb'; printf 'a\n'; echo $'a\nb' "\$x" \; 'a\.b'`: "",
	} {
		if note := d.run(command).Note; !strings.Contains(note, remark) || remark == "" && note != "" {
			t.Errorf("%s: got %q", command, note)
		}
	}
	r := d.call("run_command", args{"command": testenv.Need(t, "vim") + " n.txt", "until": "not from a terminal"})
	contains(t, r.Note, "pty=true")
}
