package e2e

import (
	"debug/elf"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/test/testenv"
)

// executeOnlyBelow bans executing any other file, as Android does with the files of the Play build. Loading one
// stays allowed. The ban holds for the test's own thread, which ends with the test, and for all that it starts.
func executeOnlyBelow(t *testing.T, dirs ...string) {
	runtime.LockOSThread()
	handled := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_REFER}
	rules, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		testenv.Missing(t, "no Landlock: "+errno.Error())
	}
	defer unix.Close(int(rules))
	// Landlock also forbids renaming into another folder, unless a rule allows it.
	allowed := map[string]uint64{"/": unix.LANDLOCK_ACCESS_FS_REFER}
	for _, dir := range dirs {
		allowed[dir] = unix.LANDLOCK_ACCESS_FS_EXECUTE
	}
	for dir, access := range allowed {
		open, err := os.Open(dir)
		must(t, err)
		defer open.Close()
		rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(open.Fd())}
		_, _, errno = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, rules, unix.LANDLOCK_RULE_PATH_BENEATH,
			uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
		equal(t, errno, 0)
	}
	must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules, 0, 0)
	equal(t, errno, 0)
}

// loaderOf is the dynamic loader that a program asks for.
func loaderOf(t *testing.T, program string) string {
	file, err := elf.Open(program)
	must(t, err)
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			must(t, err)
			return strings.TrimSuffix(string(name), "\x00")
		}
	}
	testenv.Missing(t, "the test binary is static, and no loader takes it")
	return ""
}

// glibc's loader stands in for Android's. Like the Go of the Play build, it leaves no extra argument.
func TestOnPlayCommandsRunThroughTheLinker(t *testing.T) {
	if runtime.GOOS == "android" {
		t.Skip("needs Landlock, and a program that this machine's loader takes")
	}
	h, _ := onPhone(t)
	bin := strings.TrimSpace(h.sh(`echo "$PREFIX/bin"`))
	self, linker := bin+"/termux-mcp", filepath.Join(t.TempDir(), "linker64")
	h.sh(`cd "$PREFIX/bin"; rm sh; cp /bin/sh "$1" "$2" .; cp "$3" "$4"
		for name in env ls mktemp readlink seq; do cp "$(PATH=/usr/bin:/bin command -v $name)" .; done`,
		testenv.Need(t, "bash"), program, loaderOf(t, program), linker)
	h.env = append(h.env, "TERMUX_VERSION=googleplay.2026.06.21", "TERMUX_EXEC__PROC_SELF_EXE="+self,
		"LD_PRELOAD="+testenv.PlayTermuxExec(t, filepath.Dir(bin), linker))
	curl := testenv.Need(t, "curl")
	h.program = []string{linker, self}

	executeOnlyBelow(t, "/usr", "/bin", "/lib", filepath.Dir(linker))
	if err := h.command(bin+"/sh", "-c", ":").Run(); !errors.Is(err, fs.ErrPermission) {
		t.Fatalf("the ban does not hold: %v", err)
	}
	d := h.serve()
	for _, terminal := range []bool{false, true} {
		for _, env := range []args{{}, {"A": "1"}, {"IFS": ":"}} {
			line := `echo {a,b} "$(readlink /proc/$$/exe)"; sh -c 'ls -d /usr' && exit 3`
			r := d.call("run_command", args{"command": line, "pty": terminal, "env": env})
			equal(t, r.exit(), 3)
			contains(t, r.Stdout+r.Screen, "a b "+linker, "/usr")
		}
	}
	equal(t, d.keeper() != d.cmd.Process.Pid, true) // the keeper has started through the linker too
	// Without termux-exec the shell itself must still start.
	equal(t, d.call("run_command", args{"command": "exit 3", "env": args{"LD_PRELOAD": ""}}).exit(), 3)

	smoke := exec.Command("/bin/sh", "../../../scripts/smoke.sh", d.base)
	smoke.Env = []string{"PATH=" + filepath.Dir(curl), "MCP_AUTH_TOKEN=" + d.auth}
	out, _ := smoke.CombinedOutput()
	contains(t, string(out), "PASS")
	contains(t, d.text("device_get", args{"what": "battery"}), "percentage") // a script
}
