//go:build linux

package vm

import (
	"strings"
	"testing"
)

// Each part here depends on the kernel or on the size of a word. The rest is tested on the host, in e2e.
// A boot costs more than most parts do, so they share a machine.
func TestThePhonesBinariesWorkAsAnOrdinaryUser(t *testing.T) {
	for _, target := range []string{"android-arm64", "linux-arm"} {
		t.Run(target, func(t *testing.T) {
			m := newMachine(t, target)
			m.serve()
			runsCommands(m)
			keepsACommandThroughAKill(m)
			changesFiles(m, "/data/home/files") // The power cut has exFAT too.
			undoesCommands(m, "/data/home/commands")
			undoesCommands(m, "/sdcard/commands")
			if target == "android-arm64" {
				losesNoAnsweredChangeInAPowerCut(m)
				losesChangesWithoutSyncing(m)
			}
		})
	}
}

func runsCommands(m *machine) {
	r := m.call("run_command", `{"command":"id -u; cat; echo oops >&2; exit 141","stdin":"typed"}`)
	equal(m.t, "stdout", r.Stdout, "10123\ntyped")
	equal(m.t, "stderr", r.Stderr, "oops\n")
	equal(m.t, "exit code", r.ExitCode, 141)
	r = m.call("run_command", `{"command":"test -t 0 && echo terminal","pty":true}`)
	equal(m.t, "on a terminal", strings.TrimSpace(r.Stdout), "terminal")
}

func keepsACommandThroughAKill(m *machine) {
	m.sh("mkfifo gate")
	r := m.call("run_command", `{"command":"cat gate; exit 7","wait":0}`)
	m.killDaemon()
	m.sh("echo through >gate")
	m.serve()
	r = m.call("wait_session", `{"session_id":%q}`, r.SessionID)
	equal(m.t, "stdout after a kill", r.Stdout, "through\n")
	equal(m.t, "exit code after a kill", r.ExitCode, 7)
}

func changesFiles(m *machine, dir string) {
	m.call("write_file", `{"path":"%s/a.txt","content":"one\ntwo\n"}`, dir)
	edit := m.call("edit_file", `{"path":"%s/a.txt","old_text":"two","new_text":"2"}`, dir)
	equal(m.t, "matches", m.call("search_files", `{"path":%q,"pattern":"^\\d$"}`, dir).Count, 1)
	deletion := m.call("delete_path", `{"path":%q,"recursive":true}`, dir)
	m.sh("test ! -e " + dir)
	m.call("undo", `{"change_id":%q}`, deletion.ChangeID)
	m.call("undo", `{"change_id":%q}`, edit.ChangeID)
	equal(m.t, "after undoing", m.sh("cat "+dir+"/a.txt"), "one\ntwo\n")
}
