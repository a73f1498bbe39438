//go:build linux

package vm

import (
	"cmp"
	"fmt"
	"strings"
)

// folders lie on f2fs and on exFAT.
var folders = []string{"/data/home/work", "/sdcard/work"}

// everyChange is a call of each kind, for the folder %[1]s.
var everyChange = [][2]string{
	{"write_file", `{"path":"%[1]s/new/deep/file","content":"new"}`},
	{"write_file", `{"path":"%[1]s/replaced","content":"other text"}`},
	{"write_file", `{"path":"%[1]s/large","content":"small"}`},
	{"write_file", `{"path":"%[1]s/appended","content":"more","append":true}`},
	{"edit_file", `{"path":"%[1]s/edited","old_text":"old","new_text":"new"}`},
	{"make_dir", `{"path":"%[1]s/empty"}`},
	{"copy_path", `{"source":"%[1]s/album","destination":"%[1]s/copy"}`},
	{"move_path", `{"source":"%[1]s/moved","destination":"%[1]s/album/moved"}`},
	{"delete_path", `{"path":"%[1]s/trip","recursive":true}`},
	{"run_command", `{"command":"rm -r scans; mv -f draft final","cwd":"%[1]s"}`},
}

// contents lists every name below the folders, and a checksum of each file.
func (m *machine) contents() string {
	return m.sh("for f in " + strings.Join(folders, " ") + "; do find $f | sort; find $f -type f | sort | xargs md5sum; done")
}

// changeAndCutPower makes the changes in each folder, and cuts the power right after the last reply. It returns the contents
// before the changes and after them, and the first one's id.
func (m *machine) changeAndCutPower(changes [][2]string) (before, answered, first string) {
	for _, dir := range folders {
		m.sh(fmt.Sprintf(`rm -rf %[1]s; mkdir -p %[1]s/album %[1]s/trip %[1]s/scans; cd %[1]s
			for name in replaced appended edited moved album/a album/b trip/c scans/d draft final; do echo "old $name" >$name; done
			head -c 2000000 /dev/zero >large`, dir))
	}
	m.asRoot("sync")
	before = m.contents()
	for _, change := range changes {
		for _, dir := range folders {
			first = cmp.Or(first, m.call(change[0], change[1], dir).ChangeID)
		}
	}
	m.call("move_path", `{"source":"%s/edited","destination":"%s/from-home"}`, folders[0], folders[1])
	answered = m.contents()
	m.cutPower()
	m.boot()
	return before, answered, first
}

func losesNoAnsweredChangeInAPowerCut(m *machine) {
	before, answered, first := m.changeAndCutPower(everyChange)
	m.serve()
	equal(m.t, "after the power cut", m.contents(), answered)
	m.call("undo", `{"since":%q}`, first)
	equal(m.t, "after undoing", m.contents(), before)
}

// This shows that the check above can fail: nothing but the daemon's own syncing gets the changes to the disks in time.
func losesChangesWithoutSyncing(m *machine) {
	m.killDaemon()
	m.serve("-nosync")
	if _, answered, _ := m.changeAndCutPower(everyChange[:1]); m.contents() == answered {
		m.t.Error("nothing was lost without syncing")
	}
}
