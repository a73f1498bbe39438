package fileops

import (
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"termux-mcp/fileops/tree"
	"termux-mcp/internal/test/testenv"
)

// mountTmpfs mounts in a namespace of the test's own thread, which ends with the test however that ends.
func mountTmpfs(t *testing.T, options string) string {
	dir := tempDir(t, "")
	runtime.LockOSThread()
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	}
	if err == nil {
		err = unix.Mount("tmpfs", dir, "tmpfs", 0, options)
	}
	if err != nil {
		testenv.Missing(t, "a tmpfs cannot be mounted: "+err.Error())
	}
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

// fill leaves only spare bytes free on dir's disk.
func fill(t *testing.T, dir string, spare int64) {
	if os.WriteFile(dir+"/filler", make([]byte, 2<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	info, err := os.Stat(dir + "/filler")
	must(t, err)
	must(t, os.Truncate(dir+"/filler", info.Size()-spare))
}

func TestAFullDiskUnderTheTargetLeavesEverythingWhole(t *testing.T) {
	disk := mountTmpfs(t, "size=1m")
	b := newBed(t)
	big := strings.Repeat("new\n", 50_000)
	b.put("d/big", big)
	moved := b.id(b.move(b.put(disk+"/moved", big), "moved", false))
	deleted := b.id(b.delete(b.put(disk+"/deleted", big)))
	b.put(disk+"/f", "old")
	b.hardLink(b.put(disk+"/first", "old"), disk+"/second")
	fill(t, disk, 64<<10)
	before := snapshot(t, b.dir, disk)
	full := func(_ any, err error) {
		t.Helper()
		refused(t, err, syscall.ENOSPC, "disk is full", disk, "the trash holds 196 KiB", "termux-mcp trash empty")
		sameTree(t, before, b.dir, disk)
	}
	for _, path := range []string{disk + "/f", disk + "/first", disk + "/new/f"} {
		full(b.Write(t.Context(), path, big, WriteOptions{}))
		full(b.Write(t.Context(), path, big, WriteOptions{Append: true}))
		full(b.WriteFrom(t.Context(), path, strings.NewReader(big)))
		full(b.copy("d/big", path, true))
		full(b.move("d/big", path, true))
	}
	full(b.edit(disk+"/f", Edit{Old: "old", New: big}))
	full(b.edit(disk+"/first", Edit{Old: "old", New: big}))
	full(b.move("d", disk, false))
	full(b.undo(moved, false))
	if changes, _, _ := b.Changes(10); len(changes) != 2 {
		t.Errorf("failures were recorded: %v", changes)
	}
	b.takeBack(deleted) // It needs no room.
	b.holds(disk+"/deleted", big)
	must(t, os.Remove(disk+"/filler"))
	b.takeBack(moved)
	b.holds(disk+"/moved", big)
}

func TestAFullDiskUnderTheHistoryBlocksNoWriteAndLosesNothing(t *testing.T) {
	disk := mountTmpfs(t, "size=1m")
	b := bedIn(t, otherDevice(t), disk+"/undo", 64<<20)
	big := strings.Repeat("old\n", 50_000)
	for _, spare := range []int64{0, 4 << 10, 8 << 10, 64 << 10} {
		earlier := b.write(b.put("earlier", "old"), "new").ChangeID
		fill(t, disk, spare)
		// The trash is on the other disk, and needs room here only for its record.
		if result, err := b.delete(b.put("f", big)); err == nil {
			b.takeBack(b.id(result, nil))
		} else {
			refused(t, err, ErrCannotKeep, "disk is full")
		}
		b.holds("f", big)
		if result := b.write("f", "new"); result.ChangeID != "" || !strings.Contains(result.Note, "disk is full") {
			t.Fatalf("%+v", result)
		}
		b.holds("f", "new")
		undone, err := b.undo(earlier, false)
		must(t, err)
		b.holds("earlier", "old")
		// An undo that cannot be recorded leaves in sight what it replaces.
		if undone.ChangeID == "" {
			_, left, _ := strings.Cut(undone.Note, "left as ")
			b.holds(left, "new")
		}
		must(t, os.Remove(disk+"/filler"))
	}
}

func TestAFileThatIsAMountPointIsWrittenInPlace(t *testing.T) {
	b := bedIn(t, mountTmpfs(t, "size=1m"), tempDir(t, ""), 1<<20)
	must(t, unix.Mount(b.put("real", "old"), b.put("mounted", ""), "", unix.MS_BIND, ""))
	id := b.write("mounted", "new").ChangeID
	b.holds("real", "new")
	b.takeBack(id)
	b.holds("real", "old")
}

// asUser makes the test's thread reach files as an ordinary user who owns dirs, if the test runs as root.
func asUser(t *testing.T, dirs ...string) {
	if os.Geteuid() != 0 {
		return
	}
	const user = 12345
	for _, dir := range dirs {
		must(t, os.Chown(dir, user, 0))
	}
	runtime.LockOSThread()
	set := func(id uintptr) {
		// The wrappers would change every thread.
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, id, id, 0); errno != 0 {
			testenv.Missing(t, "the user cannot be changed: "+errno.Error())
		}
	}
	set(user)
	t.Cleanup(func() { set(0) })
}

func TestPermissionsAreRespectedAndLoseNothing(t *testing.T) {
	b, far := bedIn(t, tempDir(t, ""), tempDir(t, ""), 1<<20), otherDevice(t)
	asUser(t, b.dir, b.undoDir, far)
	old := b.stat(b.put("fixed/f", "old"))
	must(t, os.Chmod(b.at("fixed"), 0o555))
	b.put("d/closed/f", "x")
	before := snapshot(t, b.dir, far)

	b.takeBack(b.write("fixed/f", "new").ChangeID)
	uploaded, err := b.WriteFrom(t.Context(), b.at("fixed/f"), strings.NewReader("upload"))
	must(t, err)
	b.holds("fixed/f", "upload")
	b.takeBack(uploaded.ChangeID)
	if !os.SameFile(old, b.stat("fixed/f")) {
		t.Error("the file was replaced")
	}
	_, err = b.delete("fixed/f")
	refused(t, err, fs.ErrPermission)
	_, err = b.move("fixed/f", far, false)
	refused(t, err, fs.ErrPermission)
	b.takeBack(b.id(b.delete("fixed")))

	must(t, os.Chmod(b.at("d/closed"), 0))
	list, err := b.List(t.Context(), b.dir, ListOptions{Depth: 3, MaxEntries: 10})
	if err != nil || list.Unreadable != 1 || len(list.Entries) != 4 {
		t.Error(list, err)
	}
	_, err = b.move("d", far, false)
	refused(t, err, fs.ErrPermission, "closed")
	must(t, os.Chmod(b.at("d/closed"), b.stat("d").Mode()))
	sameTree(t, before, b.dir, far)

	_, err = b.Delete(t.Context(), b.at("fixed"), DeleteOptions{Recursive: true, Permanent: true})
	if err != nil || tree.Sum(b.at("fixed")) != "" {
		t.Error(err)
	}
}

func TestAFolderThatCannotBeListedIsNotTakenForEmpty(t *testing.T) {
	b := bedIn(t, tempDir(t, ""), tempDir(t, ""), 1<<20)
	asUser(t, b.dir, b.undoDir)
	b.put("drop/letter", "only copy")
	must(t, os.Chmod(b.at("drop"), 0o300))
	id := b.id(b.delete("drop"))
	b.put("drop/other", "x")
	_, err := b.undo(id, false)
	refused(t, err, ErrChanged, b.at("drop"))
	must(t, errOf(b.undo(id, true)))
	b.holds("drop/letter", "only copy")
}
