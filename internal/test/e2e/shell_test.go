package e2e

import (
	"os"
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
