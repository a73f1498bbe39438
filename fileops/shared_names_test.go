package fileops

import (
	"os"
	"syscall"
	"testing"
)

func TestSharedStorageGetsNoFolderThatCouldHoldNoFile(t *testing.T) {
	b, home := sharedBed(t), tempDir(t, "")
	must(t, b.MakeDir(home+"/trip/day 1: rain"))
	b.lacks(home + "/trip/day 1: rain/.trial")
	before := snapshot(t, b.dir)
	_, copyErr := b.copy(home+"/trip", "trip", false)
	for _, err := range []error{b.MakeDir(b.at("Meeting 12:30")), b.MakeDir(b.at("a/Meeting 12:30/b")), copyErr} {
		refused(t, err, syscall.EPERM, `':'`, "shared storage")
	}
	if now := snapshot(t, b.dir); len(now) != len(before) {
		t.Errorf("left %v", now)
	}

	must(t, os.Mkdir(b.at("Meeting 12:30"), 0o700)) // as a command can
	_, err := b.copy(home+"/trip", "Meeting 12:30/trip", false)
	refused(t, err, syscall.EPERM, `':'`)
}
