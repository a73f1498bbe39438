//go:build linux

package packaging

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

// awkward is a folder's name that would run a command or split if a script failed to quote it.
const awkward = `it's a "$(touch pwned)" ` + "`touch pwned` & \\n"

// scratch holds what several tests share.
var scratch string

func TestMain(m *testing.M) {
	// Most of these tests wait for runit more than they work. The flag, if given, still wins.
	check(flag.Set("test.parallel", "6"))
	scratch = must(os.MkdirTemp("", "packaging"))
	defer os.RemoveAll(scratch)
	m.Run()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func checkout() string { return must(filepath.Abs("../../..")) }

// inCheckout runs a build step with the tester's own environment.
func inCheckout(argv ...string) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = checkout()
	if out, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %v\n%s", argv, err, out))
	}
}

var built = sync.OnceValue(func() string {
	path := filepath.Join(scratch, "termux-mcp")
	inCheckout("go", "build", "-ldflags=-s", "-o", path, ".")
	return path
})

// write makes an executable file. A child forked meanwhile would hold it open, and running it would fail.
func write(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(os.WriteFile(path, []byte(text), 0o700))
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// machine is a home folder and an environment of its own.
type machine struct {
	*testing.T
	root, home, prefix, program string
	env                         []string
}

// newLinux has settings that keep a daemon on loopback and off the usual port.
func newLinux(t *testing.T) *machine {
	t.Parallel()
	m := &machine{T: t, root: t.TempDir(), program: built()}
	m.home = filepath.Join(m.root, awkward)
	m.env = []string{"HOME=" + m.home, "PATH=" + os.Getenv("PATH")}
	m.settings("")
	return m
}

func (m *machine) settings(more string) {
	write(filepath.Join(m.home, ".config/termux-mcp/env"), "MCP_HOST=127.0.0.1\nMCP_PORT=0\n"+more)
}

func newTermux(t *testing.T) *machine {
	m := newLinux(t)
	m.prefix = filepath.Join(m.root, `o'$x/com.termux/files/usr`)
	m.env = append(m.env, "PREFIX="+m.prefix, "PATH="+m.prefix+"/bin:"+os.Getenv("PATH"))
	check(os.MkdirAll(m.prefix+"/tmp", 0o700))
	m.tool("termux-wake-lock", `echo locked >>"$PREFIX/wake-lock"`)
	check(os.Symlink("/bin/sh", m.prefix+"/bin/sh"))
	return m
}

func (m *machine) tool(name, script string) { write(m.prefix+"/bin/"+name, "#!/bin/sh\n"+script+"\n") }

// withServices adds the real runit, and stand-ins for the two scripts of termux-services.
func (m *machine) withServices() *machine {
	for _, name := range []string{"sv", "runsv", "runsvdir", "svlogd"} {
		check(os.Symlink(testenv.Need(m, name), m.prefix+"/bin/"+name))
	}
	check(os.MkdirAll(m.prefix+"/var/service", 0o700))
	write(m.prefix+"/share/termux-services/svlogger", `#!/bin/sh
logs=$LOGDIR/sv/$(basename "$(dirname "$PWD")")
mkdir -p "$logs" && exec svlogd -tt "$logs"
`)
	write(m.prefix+"/etc/profile.d/start-services.sh", `if [ ! -e "$PREFIX/runsvdir.pid" ]; then
	runsvdir "$PREFIX/var/service" >/dev/null 2>&1 &
	echo $! >"$PREFIX/runsvdir.pid"
fi
`)
	m.Cleanup(func() {
		m.powerOff()
		m.run(built(), "stop") // commands that have outlived a daemon are no longer below runit
	})
	return m
}

// powerOff ends runit and all that it supervises.
func (m *machine) powerOff() {
	pid, err := strconv.Atoi(strings.TrimSpace(read(m.prefix + "/runsvdir.pid")))
	if err != nil {
		return
	}
	all := descendants(pid)
	for _, one := range all {
		_ = syscall.Kill(one, syscall.SIGKILL)
	}
	m.until("runit ends", func() bool { return !slices.ContainsFunc(all, alive) })
	check(os.Remove(m.prefix + "/runsvdir.pid"))
}

// stat gives a process's state and parent, and more.
func stat(pid int) []string {
	text := read(fmt.Sprintf("/proc/%d/stat", pid))
	return strings.Fields(text[strings.LastIndex(text, ")")+1:])
}

func alive(pid int) bool {
	fields := stat(pid)
	return len(fields) > 0 && fields[0] != "Z"
}

// descendants lists a process and all below it, parents first.
func descendants(pid int) []int {
	children := map[string][]int{}
	for _, entry := range must(os.ReadDir("/proc")) {
		if child, err := strconv.Atoi(entry.Name()); err == nil {
			if fields := stat(child); len(fields) > 1 {
				children[fields[1]] = append(children[fields[1]], child)
			}
		}
	}
	all := []int{pid}
	for i := 0; i < len(all); i++ {
		all = append(all, children[strconv.Itoa(all[i])]...)
	}
	return all
}

func (m *machine) with(env ...string) *machine {
	other := *m
	other.env = slices.Concat(m.env, env)
	return &other
}

type result struct {
	t              *testing.T
	stdout, stderr string
	code           int
}

func (m *machine) command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Dir = m.env, m.root
	return cmd
}

func (m *machine) run(argv ...string) result {
	m.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := m.command(ctx, argv...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		m.Fatal(err)
	}
	return result{m.T, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (m *machine) mcp(args ...string) result {
	m.Helper()
	return m.run(append([]string{m.program}, args...)...)
}

// want checks the exit code, and that the output holds each text.
func (r result) want(code int, texts ...string) result {
	r.t.Helper()
	all := r.stdout + r.stderr
	if r.code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) }) {
		r.t.Fatalf("want exit %d and %q, got exit %d and:\n%s", code, texts, r.code, all)
	}
	return r
}

func (r result) find(pattern string) string {
	r.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.stdout)
	if match == nil {
		r.t.Fatalf("no %s in:\n%s%s", pattern, r.stdout, r.stderr)
	}
	return match[len(match)-1]
}

func (r result) pid() int { r.t.Helper(); return must(strconv.Atoi(r.find(`process (\d+)`))) }

func (m *machine) token() string { return strings.TrimSpace(m.mcp("token").want(0).stdout) }

func (m *machine) until(what string, done func() bool) {
	m.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.Fatal("timed out waiting until ", what)
		}
	}
}

// url waits for a daemon.
func (m *machine) url() string {
	m.Helper()
	var status result
	m.until("the daemon listens", func() bool {
		status = m.mcp("status")
		return strings.Contains(status.stdout, "http://")
	})
	return status.find(`http://127\.0\.0\.1:\d+/mcp`)
}

func (m *machine) serve(args ...string) {
	m.Helper()
	m.start(append([]string{m.program, "serve"}, args...)...)
}

// start runs a command line that becomes a daemon. SIGTERM ends it, and so its commands.
func (m *machine) start(argv ...string) {
	m.Helper()
	cmd := m.command(m.Context(), argv...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 15 * time.Second
	check(cmd.Start())
	m.Cleanup(func() { _ = cmd.Wait() })
	m.url()
}

func (m *machine) smoke() {
	m.Helper()
	testenv.Need(m, "curl")
	m.with("MCP_AUTH_TOKEN="+m.token()).run("sh", checkout()+"/scripts/smoke.sh", m.url()).want(0, "PASS")
}

// files describes everything below the machine's root.
func (m *machine) files() (all []string) {
	check(filepath.WalkDir(m.root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			info := must(entry.Info())
			path += fmt.Sprint(" ", info.Size(), info.ModTime())
		}
		all = append(all, path)
		return err
	}))
	return all
}

func (m *machine) changesNothing(do func()) {
	m.Helper()
	before := m.files()
	do()
	if after := m.files(); !slices.Equal(before, after) {
		m.Fatalf("the files changed from\n%s\nto\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
}
