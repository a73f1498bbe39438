package process

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/test/testenv"
)

func specFor(t *testing.T, line string) Spec {
	dir := t.TempDir()
	return Spec{
		Spawner: proc.Spawner{Env: []string{"PATH=" + os.Getenv("PATH")}}, Argv: []string{testenv.Need(t, "bash"), "-c", line}, Dir: dir,
		Files: Files{Exit: filepath.Join(dir, "exit"), Cause: filepath.Join(dir, "cause"), Temp: dir},
	}
}

func start(t *testing.T, spec Spec) *Process {
	t.Helper()
	p, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	id := p.ID()
	t.Cleanup(func() {
		if leader := proc.Find(id.Pid, id.Birth); leader != nil {
			leader.Signal(syscall.SIGKILL)
		}
	})
	return p
}

func needsAdoption(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "darwin" {
		t.Skip("macOS cannot reopen another process's pipes")
	}
}

// watched collects what Watch reports.
type watched struct {
	mu      sync.Mutex
	output  [2]string
	exited  chan struct{}
	outcome chan Outcome
}

func watch(p *Process) *watched {
	w := &watched{exited: make(chan struct{}), outcome: make(chan Outcome, 1)}
	p.Begin()
	go func() {
		outcome := p.Watch(Events{
			Splice: func(int, int) bool { return false },
			Output: func(stream int, data []byte) {
				w.mu.Lock()
				defer w.mu.Unlock()
				w.output[stream] += string(data)
			},
			Exited: func(proc.Exit) { close(w.exited) },
			Ending: func(string) {},
		})
		if !outcome.Detached {
			p.Release()
		}
		w.outcome <- outcome
	}()
	return w
}

// result waits for the end, and gives all that there is to know in one line.
func (w *watched) result() string {
	outcome := <-w.outcome
	exit := "unknown"
	if outcome.Exit != nil {
		exit = fmt.Sprintf("%d/%d", outcome.Exit.Code, outcome.Exit.Signal)
	}
	return strings.TrimSpace(fmt.Sprintf("%q %s %s", w.output, exit, outcome.Cause))
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}

func awaitFile(t *testing.T, spec Spec, name string) {
	t.Helper()
	eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(spec.Dir, name))
		return err == nil
	})
}

func create(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %.200s, want %.200s", got, want)
	}
}

const awaitGo = "touch ready; until [ -e go ]; do sleep 0.02; done; "

// withHolder makes shell the holder's sh.
func withHolder(t *testing.T, spec Spec, shell string) Spec {
	spec.Spawner.Prefix = filepath.Join(spec.Dir, "usr")
	if err := os.MkdirAll(spec.Spawner.Prefix+"/bin", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(testenv.Need(t, shell), spec.Spawner.Prefix+"/bin/sh"); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestAnExitCodeIsToldFromASignalWhateverShIs(t *testing.T) {
	t.Parallel()
	for _, holder := range []string{"sh", "bash"} {
		for line, want := range map[string]string{
			"echo a; echo b >&2; exit 3":    `["a\n" "b\n"] 3/0`,
			"exit 137":                      `["" ""] 137/0`,
			"exit 130":                      `["" ""] 130/0`,
			"exit 143":                      `["" ""] 143/0`,
			"kill -KILL $$":                 `["" ""] 137/9`,
			"kill -KILL 0":                  `["" ""] 137/9`,
			"kill -TERM 0":                  `["" ""] 143/15`,
			"kill -INT 0":                   `["" ""] 130/2`,
			"kill -HUP 0":                   `["" ""] 129/1`,
			"trap 'exit 0' TERM; kill 0":    `["" ""] 0/0`,
			"echo a; echo b >/dev/stdout":   `["a\nb\n" ""] 0/0`,
			"env | grep -c MCP_HOLDER":      `["0\n" ""] 1/0`,
			"{ : >&3 || : >&9; } 2>&- || :": `["" ""] 0/0`,
		} {
			equal(t, line+watch(start(t, withHolder(t, specFor(t, line), holder))).result(), line+want)
		}
	}
}

func TestTheHolderIsNotMistakenForItsCommand(t *testing.T) {
	t.Parallel()
	spec := specFor(t, "exec "+testenv.Need(t, "pgrep")+" -f no-such-server-"+fmt.Sprint(os.Getpid()))
	equal(t, watch(start(t, spec)).result(), `["" ""] 1/0`)
}

func TestVariablesThatShDropsOrResetsStillArrive(t *testing.T) {
	t.Parallel()
	spec := specFor(t, "")
	spec.Argv = []string{testenv.Need(t, "env")}
	spec.Spawner.Env = append(spec.Spawner.Env, "a.b=1 '$2", "status=kept", "OPTIND=abc", "IFS=:", "PS4=>")
	got := watch(start(t, spec)).result()
	for _, pair := range spec.Spawner.Env {
		if !strings.Contains(got, pair+`\n`) {
			t.Errorf("%s is missing from %s", pair, got)
		}
	}
}

func TestACommandThatIsNeverBegunNeverRuns(t *testing.T) {
	t.Parallel()
	spec := specFor(t, "touch ran")
	p := start(t, spec)
	p.Close() // as when the daemon dies before the record is written
	p.leader.Wait()
	if _, err := os.Stat(filepath.Join(spec.Dir, "ran")); err == nil {
		t.Error("it ran")
	}
}

// leave watches a command until it is ready, and then lets go of it as a daemon does that dies.
func leave(t *testing.T, spec Spec) ID {
	p := start(t, spec)
	w := watch(p)
	awaitFile(t, spec, "ready")
	p.Detach()
	if outcome := <-w.outcome; !outcome.Detached {
		t.Fatalf("got %+v", outcome)
	}
	return p.ID()
}

func TestACommandThatEndsUnwatchedKeepsItsInputOutputAndExit(t *testing.T) {
	needsAdoption(t)
	spec := specFor(t, awaitGo+"wc -c | tr -d ' '; echo err >&2; kill -KILL $$")
	spec.Stdin = strings.Repeat("x", 1<<20)
	id := leave(t, spec)
	create(t, spec.Dir+"/go", "")
	awaitFile(t, spec, "exit")
	p := Adopt(id, true, spec.Files)
	p.End("timeout") // too late to count
	equal(t, watch(p).result(), `["1048576\n" "err\n"] 137/9`)
	if proc.Find(id.Pid, id.Birth) != nil {
		t.Error("the holder is still there")
	}
}

func TestAnExitThatDeadWatchersTookIsNotLost(t *testing.T) {
	needsAdoption(t)
	spec := specFor(t, "("+awaitGo+"echo late) & exit 4")
	p := start(t, spec)
	id := p.ID()
	for range 3 {
		w := watch(p)
		<-w.exited
		p.Detach()
		<-w.outcome
		p = Adopt(id, true, spec.Files)
	}
	create(t, spec.Dir+"/go", "")
	equal(t, watch(p).result(), `["late\n" ""] 4/0`)
}

func TestAnEndFromOutsideKeepsTheLastOutputAndTheCause(t *testing.T) {
	needsAdoption(t)
	spec := specFor(t, `trap 'echo last' TERM; touch ready; while :; do sleep 0.02; done 2>&-`)
	id := leave(t, spec)
	if !Adopt(id, true, spec.Files).EndFromOutside("lock") {
		t.Error("it was not running")
	}
	equal(t, watch(Adopt(id, true, spec.Files)).result(), `["last\n" ""] 137/9 lock`)
}

func TestACommandOutlivesItsHolderWithAnUnknownExit(t *testing.T) {
	t.Parallel()
	spec := specFor(t, awaitGo+"echo on")
	p := start(t, spec)
	w := watch(p)
	awaitFile(t, spec, "ready")
	p.leader.Kill() // as Android does, oldest first
	<-p.exited
	create(t, spec.Dir+"/go", "")
	equal(t, w.result(), `["on\n" ""] unknown`)
}

func TestAnotherProcessWithTheSamePidIsNotAdopted(t *testing.T) {
	t.Parallel()
	spec := specFor(t, "true")
	id := start(t, spec).ID()
	for _, other := range []ID{{id.Pid, id.Birth + "1"}, {id.Pid, ""}, {0, id.Birth}, {-1, id.Birth}} {
		if Adopt(other, true, spec.Files) != nil {
			t.Errorf("adopted %v for %v", other, id)
		}
	}
}

func TestOnPlayTheHolderStartsTheShellThroughTheLinker(t *testing.T) {
	t.Parallel()
	spec := withHolder(t, specFor(t, "echo $TERMUX_EXEC__PROC_SELF_EXE"), "sh")
	shell := spec.Spawner.Prefix + "/bin/bash"
	if err := os.Symlink(spec.Argv[0], shell); err != nil {
		t.Fatal(err)
	}
	spec.Argv[0], spec.Spawner.Linker = shell, filepath.Join(t.TempDir(), "linker64")
	create(t, spec.Spawner.Linker, "#!"+testenv.Need(t, "sh")+"\necho \"${1##*/}\"; exec \"$@\"\n")
	equal(t, watch(start(t, spec)).result(), fmt.Sprintf(`["sh\nbash\n%s\n" ""] 0/0`, shell))
}
