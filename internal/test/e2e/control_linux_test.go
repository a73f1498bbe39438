package e2e

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func TestOnPlayARestartGoesThroughTheLinker(t *testing.T) {
	if runtime.GOOS == "android" {
		t.Skip("needs Landlock, and a program that this machine's loader takes")
	}
	h, _ := onPhone(t)
	self, linker := strings.TrimSpace(h.sh(`echo "$PREFIX/bin/termux-mcp"`)), filepath.Join(t.TempDir(), "linker64")
	h.sh(`cd "$PREFIX/bin"; rm sh; cp /bin/sh "$1" "$2" .; cp "$3" "$4"`, testenv.Need(t, "bash"), program, loaderOf(t, program), linker)
	h.env = append(h.env, "TERMUX_VERSION=googleplay.2026.06.21", "TERMUX_EXEC__PROC_SELF_EXE="+self)
	h.program = []string{linker, self}
	executeOnlyBelow(t, "/usr", "/bin", "/lib", filepath.Dir(linker))

	probe := h.serve() // finds a free port, which a restart then keeps
	probe.cli(0, "stop")
	d := h.serve("--port", probe.port)
	running := d.call("run_command", args{"command": "until [ -e go ]; do sleep 0.1; done; echo done", "wait": 0})
	d.cli(0, "restart")
	d.write("go", "")
	equal(t, d.finish(running).Stdout, "done\n")
}
