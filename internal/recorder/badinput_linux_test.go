package recorder

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/test/testenv"
)

func TestOddNamesComeBack(t *testing.T) {
	newRig(t).decoys(`for name in "$(printf 'not\377utf8')" "$(printf 'two\nlines')" 'x (deleted)' 100%25 -rf ` + strings.Repeat("n", 255) +
		`; do mkdir "dir/$name"; echo x >"dir/$name/$name"; done`).comesBack("rm -r dir")
}

func init() {
	roles["limits"] = func([]string) {
		for _, length := range []int{unix.PathMax, unix.PathMax - 1} {
			fmt.Println(unix.Unlink("." + strings.Repeat("/", length-2) + "a"))
		}
		fmt.Println(unix.Unlink(strings.Repeat("n", 256)), unix.Unlink(""), unix.Unlinkat(99, "b", 0), unix.Unlinkat(1, "b", 0), unix.Ftruncate(99, 0))

		// A path may end at the edge of the caller's memory, run over it, or lie nowhere.
		size, cwd := os.Getpagesize(), unix.AT_FDCWD
		pages, _ := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		_ = unix.Mprotect(pages[size:], unix.PROT_NONE)
		edge := uintptr(unsafe.Pointer(&pages[size-2]))
		for _, c := range []struct {
			text    string
			address uintptr
		}{{"", 0}, {"", 1}, {"", ^uintptr(0)}, {"bb", edge}, {"b\x00", edge}} {
			copy(pages[size-2:size], c.text)
			_, _, errno := unix.Syscall(unix.SYS_UNLINKAT, uintptr(cwd), c.address, 0)
			fmt.Println(errno)
		}
	}
	roles["deep"] = func([]string) {
		for range 20 {
			_ = os.Mkdir(strings.Repeat("d", 250), 0o755)
			_ = os.Chdir(strings.Repeat("d", 250))
		}
		fmt.Println(os.Remove("file"), os.WriteFile("file", nil, 0o644))
	}
	roles["flood"] = func([]string) {
		var all sync.WaitGroup
		for i := range 64 {
			all.Go(func() {
				for n := range 100 {
					name := fmt.Sprint(i, "-", n)
					if os.WriteFile(name, nil, 0o644) != nil || os.Remove(name) != nil || os.Remove(name) == nil {
						fmt.Println(name)
					}
				}
				_ = os.Remove(fmt.Sprint("many/", i))
			})
		}
		all.Wait()
	}
}

func TestBadPathsAndPointersGetTheKernelsAnswer(t *testing.T) {
	if _, _, result := harmless(t, "", "$ROLE limits"); result.Deleted != 2 || !strings.Contains(result.output, "bad address") {
		t.Errorf("%+v", result)
	}
}

func TestAFileBeyondTheLengthLimitIsDeletedAndNamed(t *testing.T) {
	r := newRig(t)
	r.plain("$ROLE deep")
	if result := r.run("$ROLE deep"); result.output != "<nil> <nil>\n" || !slices.Equal(result.Missed, []Miss{{"file", errUnnamed.Error()}}) {
		t.Errorf("%+v", result)
	}
}

func TestAFloodOfCallsIsAnswered(t *testing.T) {
	if result := newRig(t).many(64).comesBack("$ROLE flood"); result.output != "" || result.Deleted != 64 {
		t.Errorf("%+v", result)
	}
}

func TestAFolderThatIsRenamedUnderTheCommandIsFollowed(t *testing.T) {
	r := newRig(t).decoys("")
	p := r.start("cd dir; touch made; echo ready; read go; rm one", true)
	r.printed(p, "ready")
	must(t, os.Rename(r.work+"/dir", r.work+"/moved"))
	must(t, os.Mkdir(r.work+"/dir", 0o755))
	must(t, os.WriteFile(r.work+"/dir/one", []byte("a bystander"), 0o644))
	before, result := r.tree(false), r.wait(p)
	if _, err := os.Stat(r.work + "/moved/one"); err == nil || result.code != 0 {
		t.Fatalf("%+v", result)
	}
	r.undo(result.ChangeID)
	if diff := difference(r.tree(false), before); diff != "" {
		t.Error(diff)
	}
}

// mount puts a file system of that size in memory, for this test alone.
func mount(t *testing.T, dir, size string) {
	t.Helper()
	if os.Getenv("TERMUX_MCP_PRIVATE_MNT") == "" || os.Geteuid() != 0 {
		t.Skip("mounting needs root")
	}
	must(t, os.MkdirAll(dir, 0o755))
	must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size="+size))
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
}

func TestAMoveToAnotherFileSystemComesBack(t *testing.T) {
	r := newRig(t)
	mount(t, r.top+"/home/card", "1g")
	r.decoys("echo photo >../card/photo").comesBack("mv dir a ../card; mv ../card/photo b")
	if left := r.plain("ls ../card"); left.output != "photo\n" {
		t.Error(left.output)
	}
}

func (r *rig) onDiskOf(size string) *rig {
	mount(r.T, r.top+"/home", size)
	must(r, os.MkdirAll(r.work, 0o755))
	return r
}

func TestOnAFullDiskCommandsRunAndSayWhatWasNotKept(t *testing.T) {
	r := newRig(t).onDiskOf("1m").decoys("cat /dev/zero >filler || true")
	result := r.run("echo new >a && rm filler && head -c 500000 /dev/zero >c")
	if result.code != 0 || len(result.Missed) != 2 || result.Missed[0].Why != errFull.Error() {
		t.Errorf("%+v", result)
	}
}

func TestWhatCommandsDisplacedGivesWayToACommandThatNeedsRoom(t *testing.T) {
	testenv.Need(t, "fallocate")
	const fill = "fallocate -l 120M old; fallocate -l 120M big" // of 460 MiB, so that 220 are free
	for _, write := range []string{"fallocate -l 400M new", "head -c 100M /dev/zero >new; read go"} {
		r := newRig(t).onDiskOf("460m").decoys(fill)
		first := r.run("rm old")
		p := r.start("rm big; "+write+"; test -s new", true)
		r.until("there is room", func() bool { return len(ParseResult(string(p.Result())).Dropped) > 0 })
		result, dropsOwn := r.wait(p), strings.HasPrefix(write, "fallocate")
		if result.code != 0 || result.Dropped[0] != first.ChangeID || (result.ChangeID == "") != dropsOwn {
			t.Errorf("%s: %+v", write, result)
		}
		must(t, os.Remove(r.work+"/new"))
	}
}

// A caller with fewer rights or another view than the recorder must not have its calls made for it.
func TestACallerGetsNoRightsOrFilesOfTheRecorders(t *testing.T) {
	mount(t, t.TempDir(), "1m")
	for name, c := range map[string]struct{ needs, script string }{
		"another user":      {"setpriv", "setpriv --reuid 65534 --clear-groups rm -f a"},
		"no capabilities":   {"setpriv", "chmod 555 dir; setpriv --bounding-set -all --inh-caps -all sh -c 'rm -f dir/one; mv dir/two c'"},
		"read-only mount":   {"unshare", "unshare -m sh -c 'mount --bind -o ro dir dir; rm dir/one; mv dir/two dir/x; echo >dir/two'"},
		"mounts of its own": {"unshare", `unshare -m sh -c 'mount --bind dir/sub dir; touch dir/one; ln -s "$PWD" top; rm top/dir/one top/dir/three top'`},
		"chroot":            {"busybox", `cp "$(command -v busybox)" dir; ln -s / dir/top; chroot dir /busybox rm ../b top/../link top/one`},
		"user namespace":    {"unshare", "chown 65534 dir; chmod 755 dir; unshare -Ur rm -f dir/one"},
		"Landlock":          {"sh", "$ROLE landlock"},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Need(t, c.needs)
			harmless(t, "", c.script)
		})
	}
}

func init() {
	roles["landlock"] = func([]string) {
		onThrowawayThread(func() {
			rules := uint64(unix.LANDLOCK_ACCESS_FS_REMOVE_FILE) // forbidden everywhere
			fd, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rules)), 8, 0)
			_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
			_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0)
			fmt.Println(errno, unix.Unlink("a"))
		})
	}
}

func TestOtherNamesAndOpenDescriptorsSeeNoDifference(t *testing.T) {
	testenv.HardLink(t, os.Args[0], t.TempDir()+"/link")
	newRig(t).decoys("ln a hard").comesBack("echo new >hard; rm a")
	harmless(t, "ln a hard", `rm a; stat -c %h hard; inode=$(stat -c %i b); exec 3<b 4>>dir/one; echo new >b; cat <&3; test $inode = $(stat -c %i b); echo $?
		rm dir/one; ln -s /dev/fd/4 fd; truncate -s 0 fd; mkfifo pipe; cat pipe & echo through >pipe; wait; rm pipe`)
}

func TestOpeningDevFuseStopsTheRecording(t *testing.T) {
	if unix.Access("/dev/fuse", unix.W_OK) != nil {
		t.Skip("there is no /dev/fuse")
	}
	if result := newRig(t).decoys("").run("rm a; : <>/dev/fuse; rm b"); result.Deleted != 1 || result.Unrecorded != whyUnrecorded[mounting] {
		t.Errorf("%+v", result)
	}
}
