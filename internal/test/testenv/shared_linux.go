package testenv

import (
	"bufio"
	"bytes"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

//go:embed sdcard.py
var sdcard string

// python is Debian's, which sees Debian's python3-fusepy whatever comes first in PATH.
const python = "/usr/bin/python3"

func mountStandIn(t testing.TB) string {
	t.Helper()
	if !inPrivate("mnt") {
		Missing(t, "the stand-in for shared storage needs root; on a phone, set TERMUX_MCP_SHARED=/sdcard")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	var complaint bytes.Buffer
	server := exec.Command(python, "-c", sdcard, t.TempDir(), dir)
	server.Env, server.Stderr = []string{"PYTHONUTF8=1"}, &complaint
	lifeline, err := server.StdinPipe()
	must(t, err)
	ready, err := server.StdoutPipe()
	must(t, err)
	if err := server.Start(); err != nil {
		Missing(t, err.Error())
	}
	if !bufio.NewScanner(ready).Scan() {
		_ = server.Wait()
		Missing(t, "the stand-in for shared storage needs python3-fusepy and /dev/fuse: "+complaint.String())
	}
	t.Cleanup(func() {
		must(t, unix.Unmount(dir, unix.MNT_DETACH))
		lifeline.Close()
		_ = server.Wait()
	})
	_, err = os.Stat(dir)
	must(t, err)
	return dir
}
