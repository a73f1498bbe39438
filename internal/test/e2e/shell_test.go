package e2e

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func TestCommandsRunInBashWithNoStartUpFile(t *testing.T) {
	testenv.Need(t, "bash")
	d := start(t, "BASH_ENV=~/.bashrc", "SSH_CLIENT=192.0.2.2 1 22")
	d.write(".bashrc", "echo from bashrc\n")
	d.write("v/bin/activate", "ACTIVE=yes\n")
	for command, want := range map[string]string{
		"mkdir -p app/{src,docs}; ls app":          "docs\nsrc\n",
		"--version 2>&-; echo $?":                  "127\n",
		"source v/bin/activate; echo $ACTIVE":      "yes\n",
		"[[ ab == a* ]] && cat <(echo in)":         "in\n",
		"set -o pipefail; false | true; echo $?":   "1\n",
		"ls nowhere &>log; test -s log && echo ok": "ok\n",
		`echo 'a\tb'; printf '%s\n' 'a\tb'`:        "a\tb\na\\tb\n",
	} {
		equal(t, d.run(command).Stdout, want)
	}
}

func TestAChosenShellGetsOnlyTheCommand(t *testing.T) {
	t.Parallel()
	h := newHome(t, "MCP_SHELL=~/my shell")
	h.write("my shell", "#!"+testenv.Need(t, "sh")+"\nprintf '[%s]' \"$@\"\n")
	must(t, os.Chmod(h.path("my shell"), 0o755))
	equal(t, h.serve().run(`a 'b' $c`).Stdout, `[-c][a 'b' $c]`)
}

func TestEnvSetsVariablesForOneCommand(t *testing.T) {
	d := start(t, "A=old")
	const show = `printf '%s|' "$A" "$B" "$PAGER"`
	for _, env := range []any{[]string{"A=1=$(x)", "B=", "PAGER=less"}, args{"A": "1=$(x)", "B": "", "PAGER": "less"}} {
		equal(t, d.call("run_command", args{"command": show, "env": env}).Stdout, "1=$(x)||less|")
	}
	equal(t, d.run(show).Stdout, "old||cat|")
	for _, bad := range []string{"secret", "=secret", "A B=secret", "1=secret", "A=secret\x00", "A=secret" + strings.Repeat("x", 1<<17)} {
		text := d.expect(true, "/mcp", "run_command", args{"command": "touch ran", "env": []string{"A=1", bad}}).text()
		contains(t, text, "env entry 2", "nothing ran")
		lacks(t, text+d.auditLog(), "secret")
	}
	equal(t, exists(d.path("ran")), false)
}

func TestGetEnvShowsWhatACommandGets(t *testing.T) {
	d := start(t, "PAGER=less", "odd.name=1")
	got := map[string]string{}
	for pair := range strings.SplitSeq(strings.TrimSuffix(d.run("env -0").Stdout, "\x00"), "\x00") {
		name, value, _ := strings.Cut(pair, "=")
		got[name] = value
	}
	shown := d.call("get_env", nil).Env
	delete(got, "TERMUX_MCP_SESSION") // each command has its own
	for _, env := range []map[string]string{got, shown} {
		maps.DeleteFunc(env, func(name, _ string) bool { return name == "_" || name == "SHLVL" }) // each shell sets these itself
	}
	equal(t, fmt.Sprint(shown), fmt.Sprint(got))
	equal(t, shown["PAGER"], "cat")
}

func TestUntilSeesPythonsFirstLine(t *testing.T) {
	d := start(t)
	command := testenv.Need(t, "python3") + ` -c 'import time; print("ready"); time.sleep(300)'`
	text := d.text("run_command", args{"command": command, "until": `ready\n`, "wait": 50})
	if !regexp.MustCompile(`^running=true session_id=\w+ elapsed_seconds=\d+\nready\n$`).MatchString(text) {
		t.Errorf("got %q", text)
	}
	equal(t, newHome(t, "PYTHONUNBUFFERED=").serve().run(`echo "[$PYTHONUNBUFFERED]"`).Stdout, "[]\n")
}

func TestRemarksNameThePathAndTheOtherStream(t *testing.T) {
	d := start(t)
	contains(t, d.call("run_command", args{"command": "nowhere", "env": []string{"PATH=/a:/b"}}).Note, "PATH was /a:/b.")
	equal(t, d.run("exit 126").Note, "")
	id := d.run("seq 9999 >&2").SessionID
	contains(t, d.call("read_output", args{"session_id": id}).Note, "48888 bytes in stream=stderr")
	contains(t, d.call("read_output", args{"session_id": id, "search": "^777$"}).Note, "matches in stream=stderr")
	equal(t, d.call("read_output", args{"session_id": id, "search": "x"}).Note, "No line matched.")
}

func TestAnInteractiveRebaseSaysThatNothingWasEdited(t *testing.T) {
	d := start(t)
	testenv.Need(t, "git")
	d.sh(`git init -q . && git config user.name a && git config user.email a@localhost
		for n in 1 2 3; do echo $n > $n; git add $n; git commit -qm $n; done`)
	contains(t, d.run("git rebase -i HEAD~2").Stderr, "left unedited", "GIT_SEQUENCE_EDITOR")
	r := d.run("git -c 'sequence.editor=sed -i.old 1d' rebase -qi HEAD~2 && git log --format=%s")
	equal(t, r.Stdout+r.Stderr, "3\n1\n")
}

func TestPatternsHaveLimitsAndEndWithTheirCall(t *testing.T) {
	d := start(t, "MCP_WAIT=0.3")
	r := d.call("run_command", args{"command": `head -c 20000000 /dev/zero | tr '\0' a`, "wait": 60})
	for pattern, limit := range map[string]string{
		strings.Repeat("a", 9000): "4096", strings.Repeat("a{999}", 11): "10000", strings.Repeat("(a)", 101): "100",
	} {
		d.fails("run_command", args{"command": "touch ran", "until": pattern}, "until", "limit", limit)
		d.fails("read_output", args{"session_id": r.SessionID, "search": pattern}, "search", "limit", limit)
	}
	equal(t, exists(d.path("ran")), false)
	slow := strings.Repeat(`\w{900}`, 5) + "z" // would take some ten minutes
	contains(t, d.call("read_output", args{"session_id": r.SessionID, "search": slow}).Note, "ran out of time")
	contains(t, d.call("run_command", args{"command": `tr '\0' a </dev/zero | head -c 20000000`, "until": slow}).Note, "did not match")
}

func TestUntilMatchesTheEndOfACRLFLine(t *testing.T) {
	d := start(t)
	for _, until := range []string{`^ready$`, `ready\r\n`} {
		equal(t, d.call("run_command", args{"command": `printf 'ready\r\n'; exec sleep 300`, "until": until}).Note, "")
	}
}
