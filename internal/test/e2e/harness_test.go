// Package e2e tests the whole program, with real processes, sockets and clients.
//
// The program is this test binary under another name, so that it shares the race detector.
package e2e

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/cli"
)

const patience = 60 * time.Second

// program is the path of termux-mcp.
var program string

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "termux-mcp" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	// Most of these tests wait more than they work. The flag, if given, still wins.
	_ = flag.Set("test.parallel", fmt.Sprint(max(6, runtime.NumCPU())))
	dir, err := os.MkdirTemp("", "e2e")
	self, _ := os.Executable()
	program = filepath.Join(dir, "termux-mcp")
	// A copy, because a daemon restarts by executing its real path, and under that name a link would run the tests.
	if err := errors.Join(err, exec.Command("cp", self, program).Run()); err != nil {
		panic(err)
	}
	code := m.Run()
	os.RemoveAll(dir)
	os.Exit(code)
}

// home is a user's scratch home folder and environment.
type home struct {
	t       *testing.T
	dir     string
	env     []string
	program []string // the command line that starts termux-mcp
}

func newHome(t *testing.T, env ...string) *home {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return &home{t, dir, append([]string{
		"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "MCP_HOST=127.0.0.1", "MCP_PORT=0", "GORACE=atexit_sleep_ms=0",
	}, env...), []string{program}}
}

// below makes the home's termux-mcp start through a wrapper, such as nsenter.
func (h *home) below(wrapper ...string) { h.program = slices.Concat(wrapper, []string{program}) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

func (h *home) state(name string) string {
	return filepath.Join(h.dir, ".local/state/termux-mcp", name)
}

func (h *home) write(name, content string) {
	h.t.Helper()
	must(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	must(h.t, os.WriteFile(h.path(name), []byte(content), 0o644))
}

func (h *home) read(name string) string {
	h.t.Helper()
	data, err := os.ReadFile(h.path(name))
	must(h.t, err)
	return string(data)
}

// command prepares any program to run in the home.
func (h *home) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = h.dir, h.env, 5*time.Second
	return cmd
}

func (h *home) mcp(args ...string) *exec.Cmd { return h.command(slices.Concat(h.program, args)...) }

// cli runs a subcommand and checks its exit code.
func (h *home) cli(want int, args ...string) (stdout, stderr string) {
	h.t.Helper()
	var out, errs bytes.Buffer
	cmd := h.mcp(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != want {
		h.t.Fatalf("%q: %v, want exit %d\n%s%s", args, err, want, &out, &errs)
	}
	return out.String(), errs.String()
}

// sh runs a script that must succeed, and returns what it printed.
func (h *home) sh(script string, args ...string) string {
	h.t.Helper()
	out, err := h.command(append([]string{"sh", "-ec", script, "sh"}, args...)...).CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// transcript collects a process's output while it runs.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.text = append(tr.text, p...)
	return len(p), nil
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return string(tr.text)
}

// daemon is a running `termux-mcp serve`.
type daemon struct {
	*home
	cmd              *exec.Cmd
	output           *transcript
	base, port, auth string
}

func start(t *testing.T, env ...string) *daemon {
	t.Helper()
	t.Parallel()
	return newHome(t, env...).serve()
}

func (h *home) serve(flags ...string) *daemon {
	h.t.Helper()
	d := &daemon{home: h, cmd: h.mcp(append([]string{"serve"}, flags...)...), output: &transcript{}}
	d.cmd.Stdout, d.cmd.Stderr = d.output, d.output
	must(h.t, d.cmd.Start())
	h.t.Cleanup(func() {
		d.stop(syscall.SIGTERM)
		if text := d.output.String(); strings.Contains(text, "DATA RACE") || strings.Contains(text, "panic") && !strings.Contains(text, "SIGQUIT") {
			h.t.Error(text)
		} else if h.t.Failed() {
			h.t.Logf("the daemon printed:\n%.3000s", text)
		}
	})
	var found []string
	eventually(h.t, "the daemon listens", func() bool {
		found = regexp.MustCompile(`(https?://[\d.]+:(\d+))/mcp\n`).FindStringSubmatch(d.output.String())
		return found != nil
	})
	d.base, d.port = found[1], found[2]
	token, _ := os.ReadFile(h.state("token"))
	d.auth = strings.TrimSpace(string(token))
	return d
}

func (d *daemon) stop(signal os.Signal) {
	if d.cmd.ProcessState == nil {
		_ = d.cmd.Process.Signal(signal)
		defer time.AfterFunc(patience, func() { _ = d.cmd.Process.Kill() }).Stop()
		_ = d.cmd.Wait()
	}
}

// killAndRestart kills the daemon as Android does, and starts another on the same port.
func (d *daemon) killAndRestart() *daemon {
	d.t.Helper()
	d.stop(syscall.SIGKILL)
	return d.serve("--port", d.port)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.2000s", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.2000s\nwant %.2000s", fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

// alive reports whether the process whose id is in the file runs. A zombie does not.
func (h *home) alive(pidFile string) bool {
	h.t.Helper()
	var pid []byte
	eventually(h.t, pidFile+" is written", func() bool {
		pid, _ = os.ReadFile(h.path(pidFile))
		return bytes.HasSuffix(pid, []byte("\n"))
	})
	stat, _ := h.command("ps", "-o", "stat=", "-p", string(bytes.TrimSpace(pid))).Output()
	return len(stat) > 0 && !bytes.Contains(stat, []byte("Z"))
}

func (h *home) awaitDeath(pidFile string) {
	h.t.Helper()
	eventually(h.t, "the process in "+pidFile+" is dead", func() bool { return !h.alive(pidFile) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
