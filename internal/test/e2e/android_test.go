package e2e

import (
	"debug/elf"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/termux/api/apitest"
	"termux-mcp/internal/test/testenv"
)

// fatalCalls are the system calls that an app may not make on some Android from 8 to 15,
// besides every one numbered 403 or higher. The filter kills; SELinux only fails link and linkat.
const fatalCalls = `setuid setgid setreuid setregid setresgid setfsuid setfsgid setgroups chroot mount umount2 swapon swapoff
	reboot acct syslog sethostname setdomainname settimeofday clock_settime adjtimex clock_adjtime init_module delete_module
	accept rseq set_robust_list statx stat lstat access pipe dup2 poll select epoll_wait epoll_create rename mkdir unlink time
	fork getpgrp utimes futimesat inotify_init open getdents readlink link linkat`

// build compiles a static program, since the C library makes calls of its own.
func build(t *testing.T, source string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "program")
	cmd := exec.Command(testenv.Need(t, "go"), "build", "-trimpath", "-o", binary, source)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// traced is a command line that records the calls of a program's own threads, and of its
// children up to their exec. seen lists them, each with whether Android forbids it.
func traced(t *testing.T, binary string) (argv []string, seen func() map[string]bool) {
	t.Helper()
	slow(t)
	if runtime.GOOS != "linux" {
		t.Skip("needs strace")
	}
	log := filepath.Join(t.TempDir(), "trace")
	return []string{testenv.Need(t, "strace"), "-f", "-b", "execve", "-n", "-A", "-o", log, binary}, func() map[string]bool {
		text, err := os.ReadFile(log)
		must(t, err)
		calls := map[string]bool{}
		for _, call := range regexp.MustCompile(`(?m)^\d+ +\[ *(\d+)\] (\w+)\((AF_NETLINK)?`).FindAllStringSubmatch(string(text), -1) {
			number, _ := strconv.Atoi(call[1])
			calls[call[2]+call[3]] = number >= 403 || call[3] != "" || slices.Contains(strings.Fields(fatalCalls), call[2])
		}
		return calls
	}
}

func TestTheDaemonMakesNoCallThatAndroidKills(t *testing.T) {
	slow(t)
	h, _ := onPhone(t, apitest.Working)
	var seen func() map[string]bool
	h.program, seen = traced(t, build(t, "termux-mcp"))
	h.drive(node(t, "every-tool.mjs", slices.Concat(h.program, []string{"stdio", "--toolsets", "all"})...), nil)

	d := h.serve()
	d.pin()
	d.request("PUT", "/files"+d.path("up"), "bytes", d.bearer())
	equal(t, d.request("GET", "/files"+d.path("up"), "", d.bearer()).body, "bytes")
	d.call("run_command", args{"command": `seq 99999; printf '\033[?1049h'; sleep 300`, "pty": true, "timeout": 0.5, "wait": 5})
	d.call("copy_path", args{"source": "d", "destination": "copy"})
	d.call("delete_path", args{"path": "copy", "permanent": true})
	d.call("device_info", nil)
	if elsewhere, err := os.MkdirTemp("/dev/shm", "e2e"); err == nil {
		defer os.RemoveAll(elsewhere)
		d.call("undo", args{"change_id": d.call("move_path", args{"source": "d", "destination": elsewhere}).ChangeID})
	}
	for _, command := range []string{"status", "log", "config", "connect", "connect claude-desktop", "doctor", "service status", "token rotate"} {
		_ = h.mcp(strings.Fields(command)...).Run() // what matters is how they run, not what they find
	}
	status, _ := h.cli(0, "status")
	pid, _ := strconv.Atoi(regexp.MustCompile(`process (\d+)`).FindStringSubmatch(status)[1])
	must(t, syscall.Kill(pid, syscall.SIGTERM))
	must(t, d.cmd.Wait())

	calls := seen()
	contains(t, strings.Join(slices.Collect(maps.Keys(calls)), " "), "accept4", "setsid", "wait4", "fsync", "getdents64")
	for name, fatal := range calls {
		if fatal {
			t.Errorf("Android forbids %s", name)
		}
	}
}

// The Go of the Play build changes what os.Executable returns, so the program must never ask it.
func TestTheProgramDoesNotDependOnOsExecutable(t *testing.T) {
	slow(t)
	if runtime.GOOS == "darwin" {
		t.Skip("macOS has no other way")
	}
	file, err := elf.Open(build(t, "termux-mcp"))
	must(t, err)
	defer file.Close()
	symbols, err := file.Symbols()
	must(t, err)
	linked := func(name string) bool {
		return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	}
	equal(t, linked("os.executable"), false)
	equal(t, linked("os.readlink"), true)
}

func TestTheCallCheckCatchesLookPath(t *testing.T) {
	slow(t)
	h := newHome(t)
	h.write("main.go", "package main\n\nimport \"os/exec\"\n\nfunc main() { exec.LookPath(\"sh\") }\n")
	argv, seen := traced(t, build(t, h.path("main.go")))
	must(t, h.command(argv...).Run())
	equal(t, seen()["faccessat2"], true)
}
