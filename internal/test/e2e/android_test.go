package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net"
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
	cmd := exec.Command(testenv.Need(t, "go"), "build", "-trimpath", "-tags", "nethttpomithttp2", "-o", binary, source)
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

// launchKeeper starts the keeper as a daemon would, but as the home's program, since strace lets go of what a daemon executes.
func (h *home) launchKeeper() *exec.Cmd {
	h.t.Helper()
	sessions, err := os.Open(h.state("sessions"))
	must(h.t, err)
	defer sessions.Close()
	address := fmt.Sprintf("/proc/self/fd/%d/keeper.sock", sessions.Fd()) // the real path is too long for a socket
	os.Remove(address)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: address})
	must(h.t, err)
	defer listener.Close()
	listener.SetUnlinkOnClose(false)
	socket, err := listener.File()
	must(h.t, err)
	defer socket.Close()
	cmd := h.mcp("keeper", h.state(""))
	cmd.Stdin = socket
	must(h.t, cmd.Start())
	h.t.Cleanup(func() { (&daemon{cmd: cmd}).stop(syscall.SIGTERM) })
	return cmd
}

func TestTheDaemonMakesNoCallThatAndroidKills(t *testing.T) {
	slow(t)
	h, phone := onPhone(t)
	var seen func() map[string]bool
	binary := build(t, "termux-mcp")
	h.program, seen = traced(t, binary)
	checkWithoutOsExecutable(t, binary)
	h.drive(node(t, "every-tool.mjs", slices.Concat(h.program, []string{"stdio", "--toolsets", "all"})...), nil)

	keeper := h.launchKeeper()
	d := h.serve("--toolsets", "all")
	d.call("run_command", args{"command": "cat", "stdin": seq(9999), "service": "bot", "wait": 0})
	long := d.call("run_command", args{"command": "sleep 300", "wait": 0}).SessionID
	d.pin()
	d.request("PUT", "/files"+d.path("up"), "bytes", d.bearer())
	equal(t, d.request("GET", "/files"+d.path("up"), "", d.bearer()).body, "bytes")
	d.call("run_command", args{"command": `seq 99999; printf '\033[?1049h'; sleep 300`, "pty": true, "timeout": 0.5, "wait": 5})
	d.call("device_info", nil)
	changeFilesInEveryWay(d)
	pairAndTransfer(d)
	for _, command := range []string{
		"status", "log", "config", "connect", "connect claude-desktop", "doctor", "service status", "undo", "trash",
	} {
		_ = h.mcp(strings.Fields(command)...).Run() // what matters is how they run, not what they find
	}
	eventually(t, "the notification shows", func() bool { return len(phone.Notifications()) > 0 })

	// The next daemon takes the command up.
	status, _ := h.cli(0, "status")
	pid, _ := strconv.Atoi(regexp.MustCompile(`process (\d+)`).FindStringSubmatch(status)[1])
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	_ = d.cmd.Wait()
	d = h.serve()
	equal(t, d.call("wait_session", args{"session_id": long, "wait": 0}).Running, true)
	for _, command := range []string{
		"kill " + long, "lock", "unlock", "undo up", "trash empty", "token list", "token revoke kept", "token rotate",
		"config set MCP_WAIT 9", "restart", "stop",
	} {
		h.cli(0, strings.Fields(command)...)
	}
	_ = d.cmd.Wait() // strace let go of it at the restart
	must(t, keeper.Wait())

	calls := seen()
	contains(t, strings.Join(slices.Collect(maps.Keys(calls)), " "), "accept4", "setsid", "wait4", "fsync", "getdents64", "prctl", "recvmsg", "splice")
	for name, fatal := range calls {
		if fatal {
			t.Errorf("Android forbids %s", name)
		}
	}
}

// changeFilesInEveryWay uses the trash, a second file system, and a token that is kept to a folder.
func changeFilesInEveryWay(d *daemon) {
	d.call("copy_path", args{"source": "d", "destination": "copy"})
	d.call("undo", args{"change_id": d.call("delete_path", args{"paths": []string{"copy/a", "copy/c"}}).ChangeID})
	d.call("delete_path", args{"path": "copy", "permanent": true})
	if elsewhere, err := os.MkdirTemp("/dev/shm", "e2e"); err == nil {
		defer os.RemoveAll(elsewhere)
		d.call("undo", args{"change_id": d.call("move_path", args{"source": "d", "destination": elsewhere}).ChangeID})
	}
	token, _ := d.cli(0, "token", "add", "kept", "--folder", d.path("d"))
	kept := *d
	kept.auth = strings.TrimSpace(token)
	kept.call("write_file", args{"path": d.path("d/sub/new"), "content": "one"})
	kept.call("edit_file", args{"path": d.path("d/sub/new"), "edits": []args{{"old_text": "one", "new_text": "two"}}})
	kept.call("copy_path", args{"source": d.path("d/sub"), "destination": d.path("d/twin")})
	kept.call("undo", args{"change_id": kept.call("delete_path", args{"path": d.path("d/twin")}).ChangeID})
	kept.call("search_files", args{"path": d.path("d"), "text": "two"})
}

// pairAndTransfer traces the laptop's end too, as that can be a second phone.
func pairAndTransfer(d *daemon) {
	laptop := newHome(d.t)
	laptop.program = d.program
	address, code := d.offerPairing()
	laptop.cli(0, "pair", address, code)
	laptop.cli(0, "pull", d.path("d"), "pulled")
	laptop.cli(0, "push", "pulled", d.path("pushed"))
}

// The Go of the Play build changes what os.Executable returns, so the program must never ask it.
func checkWithoutOsExecutable(t *testing.T, path string) {
	binary, err := os.ReadFile(path)
	must(t, err)
	// The symbols would not do: unlike the names for stack traces, they lack what has been inlined.
	linked := func(name string) bool { return bytes.Contains(binary, []byte("\x00"+name+"\x00")) }
	equal(t, linked("os.Executable"), false)
	equal(t, linked("os.Readlink"), true)
}

func TestTheCallCheckCatchesLookPath(t *testing.T) {
	slow(t)
	h := newHome(t)
	h.write("main.go", "package main\n\nimport \"os/exec\"\n\nfunc main() { exec.LookPath(\"sh\") }\n")
	argv, seen := traced(t, build(t, h.path("main.go")))
	must(t, h.command(argv...).Run())
	equal(t, seen()["faccessat2"], true)
}
