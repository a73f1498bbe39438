//go:build linux && amd64

package agents

import (
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/cli"
	"termux-mcp/internal/test/testenv"
)

const (
	patience    = 90 * time.Second
	isolatedVar = "TERMUX_MCP_TEST_ISOLATED"
)

// TestMain is termux-mcp when started under that name, or as the bridge or the keeper, which are started by their
// real path. Otherwise it starts the tests again in a network namespace of their own.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "termux-mcp" || slices.Contains(os.Args, "bridge") || slices.Contains(os.Args, "keeper") {
		os.Exit(cli.Main(os.Args[1:]))
	}
	if os.Getenv(isolatedVar) == "" {
		again := exec.Command("/proc/self/exe", os.Args[1:]...)
		again.Env, again.Stdout, again.Stderr = append(os.Environ(), isolatedVar+"=1"), os.Stdout, os.Stderr
		again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
		if again.Start() == nil {
			_ = again.Wait()
			os.Exit(again.ProcessState.ExitCode())
		}
	}
	// An agent waits about as long as it works. The flag, if given, still wins.
	_ = flag.Set("test.parallel", fmt.Sprint(2*runtime.NumCPU()))
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// prepare makes sure that the agents are there, and that they can reach nothing but loopback.
func prepare(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	if _, err := os.Stat("node_modules"); err != nil {
		testenv.Missing(t, "run `npm ci --ignore-scripts` in internal/test/agents")
	}
	if os.Getenv(isolatedVar) == "" {
		testenv.Missing(t, "cannot make a network namespace")
	}
	must(t, exec.Command(testenv.Need(t, "ip"), "link", "set", "lo", "up").Run())
	links, err := net.Interfaces()
	must(t, err)
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			t.Fatalf("this namespace has a way out: %s", link.Name)
		}
	}
}

// machine is a phone or a laptop: a scratch home, with termux-mcp in its PATH.
type machine struct {
	t    *testing.T
	home string
	env  []string
}

func newMachine(t *testing.T) *machine {
	// Not t.TempDir, whose removal fails the test if an agent's helper is still writing there.
	home, err := os.MkdirTemp("", "agents")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	m := &machine{t: t, home: home}
	m.env = []string{"HOME=" + home, "TMPDIR=" + m.path("tmp"), "PATH=" + m.path("bin") + ":/usr/bin:/bin", "LANG=C.UTF-8"}
	must(t, os.Mkdir(m.path("bin"), 0o755))
	must(t, os.Mkdir(m.path("tmp"), 0o755))
	self, err := os.Executable()
	must(t, err)
	m.install("termux-mcp", self)
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.home, name) }

func (m *machine) install(name, program string) {
	program, err := filepath.Abs(program)
	must(m.t, err)
	must(m.t, os.Symlink(program, m.path("bin/"+name)))
}

func (m *machine) write(name, content string) {
	must(m.t, os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	must(m.t, os.WriteFile(m.path(name), []byte(content), 0o644))
}

func (m *machine) read(name string) string {
	data, _ := os.ReadFile(m.path(name))
	return string(data)
}

func (m *machine) command(script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = m.home, m.env
	return cmd
}

// run returns the stdout of a script that must succeed.
func (m *machine) run(script string) string {
	m.t.Helper()
	var stderr strings.Builder
	cmd := m.command(script)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return string(out)
}

// start runs a program in a process group of its own, as a shell would, until the test ends.
func (m *machine) start(commandLine string) (group int) {
	cmd := m.command("exec " + commandLine + " >output 2>&1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(m.t, cmd.Start())
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Logf("%s printed:\n%.3000s", commandLine, m.read("output"))
		}
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
		defer time.AfterFunc(5*time.Second, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }).Stop()
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

func (m *machine) await(what string, done func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// wire stands between an agent and the daemon.
type wire struct {
	address string
	away    atomic.Bool // no connection gets through
	mu      sync.Mutex
	open    []net.Conn
}

// serve starts a daemon, and a wire to it. Its calls wait longer than the test does.
func (m *machine) serve() *wire {
	m.start("env MCP_WAIT=200 termux-mcp serve --host 127.0.0.1 --port 0 --toolsets shell,files,device,messages")
	var daemon string
	m.await("the daemon listens", func() bool {
		daemon = strings.TrimSuffix(regexp.MustCompile(`127\.0\.0\.1:\d+/`).FindString(m.read("output")), "/")
		return daemon != ""
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(m.t, err)
	m.t.Cleanup(func() { listener.Close() })
	w := &wire{address: listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			w.carry(near, daemon)
		}
	}()
	return w
}

func (w *wire) carry(near net.Conn, daemon string) {
	if w.away.Load() {
		near.Close()
		return
	}
	far, err := net.Dial("tcp", daemon)
	if err != nil {
		near.Close()
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open = append(w.open, near, far)
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go pass(near, far)
	go pass(far, near)
}

// cut closes every connection in good order, as a proxy does. That is the hardest cut to tell
// from a client's cancellation.
func (w *wire) cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.open {
		c.Close()
	}
	w.open = nil
}
