//go:build linux

package vm

import "fmt"

// undoesCommands runs busybox and dash, which are 64-bit programs also beside the 32-bit binary.
func undoesCommands(m *machine, dir string) {
	const listing = "; find . -type f | sort | xargs stat -c '%n %s %Y'; find . -type f | sort | xargs cat"
	before := m.sh("mkdir -p " + dir + "/photos; cd " + dir + `; for name in photos/1 photos/2 a b c; do echo $name >$name; touch -d '2020-01-02 03:04:06' $name; done` + listing)
	r := m.call("run_command", `{"command":"rm -r photos; echo new >a; mv b c; truncate -s 1 c; mkdir d; ln -s a l 2>/dev/null; true","cwd":%q}`, dir)
	equal(m.t, "deleted, replaced and moved", fmt.Sprint(r.Deleted, r.Replaced, r.Moved, r.Note, r.Stderr), "2 3 1")
	m.sh("termux-mcp undo " + r.ChangeID)
	equal(m.t, "after undoing a command", m.sh("cd "+dir+listing), before)
}
