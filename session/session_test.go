package session

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
	"termux-mcp/session/spool"
)

var cut = spool.Cut{Head: 100, Tail: 100}

// rig is a folder to work in, and a session folder to open again and again.
type rig struct {
	t    *testing.T
	work string
	opts Options
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return &rig{t, t.TempDir(), Options{
		Spawner: proc.Spawner{Env: []string{"PATH=" + os.Getenv("PATH")}}, Shell: "sh", Dir: t.TempDir(),
		MaxRunning: 4, MaxSessions: 2, MaxOutput: 1 << 20, MaxSpool: 1 << 30, Warn: func(err error) { t.Error(err) },
	}}
}

func newDurableRig(t *testing.T) *rig {
	if runtime.GOOS == "darwin" {
		t.Skip("commands end with the daemon on macOS")
	}
	return newRig(t)
}

func (r *rig) open() *Manager {
	m := Open(r.opts)
	r.t.Cleanup(m.Close)
	return m
}

// run waits for the command's end, or until it prints "up".
func (r *rig) run(m *Manager, cmd Command, caller Caller) Reply {
	r.t.Helper()
	cmd.Dir = r.work
	reply, err := m.Run(r.t.Context(), cmd, Patience{InAll: time.Minute, Until: regexp.MustCompile(`up\n`)}, cut, caller)
	if err != nil {
		r.t.Error(err)
	}
	return reply
}

func (r *rig) wait(m *Manager, id, client string, limit time.Duration) Reply {
	r.t.Helper()
	s, err := m.Get(id)
	if err != nil {
		r.t.Fatal(err)
	}
	reply, err := s.Reader(Caller{Name: client}).Wait(r.t.Context(), Wait{For: limit}, cut)
	if err != nil {
		r.t.Fatal(err)
	}
	return reply
}

const awaitGo = "until [ -e go ]; do sleep 0.02; done; "

func (r *rig) letGo() {
	if err := os.WriteFile(filepath.Join(r.work, "go"), nil, 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) eventually(done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("gave up waiting")
		}
	}
}

// expect checks a reply's stdout, exit code and cause.
func (r *rig) expect(reply Reply, want string) {
	r.t.Helper()
	got := fmt.Sprintf("%q running", reply.Output[Stdout].Head)
	if !reply.Running && reply.ExitCode != nil {
		got = fmt.Sprintf("%q exit %d", reply.Output[Stdout].Head, *reply.ExitCode)
	}
	if reply.EndedBy != "" {
		got += " " + string(reply.EndedBy)
	}
	if got != want {
		r.t.Errorf("got %s, want %s", got, want)
	}
}

func TestDetachAnswersTheWaitingCallAndTheNextManagerGoesOn(t *testing.T) {
	r := newDurableRig(t)
	ended := make(chan Record, 2)
	r.opts.Ended = func(record Record) { ended <- record }
	m, answer := r.open(), make(chan Reply)
	go func() {
		answer <- r.run(m, Command{Line: "echo one; " + awaitGo + "echo two; exit 3"}, Caller{Name: "laptop"})
	}()
	r.eventually(func() bool { return len(m.List()) == 1 && m.List()[0].Bytes[Stdout] > 0 })
	m.Detach()
	first := <-answer
	r.expect(first, `"one\n" running`)
	if _, err := m.Run(t.Context(), Command{Line: "true", Dir: r.work}, Patience{}, cut, Caller{}); err == nil || !first.Detached {
		t.Errorf("got %v and %+v", err, first)
	}

	m = r.open()
	r.letGo()
	r.expect(r.wait(m, first.ID, "laptop", time.Minute), `"two\n" exit 3`)
	m.Close()
	if record := <-ended; record.Client != "laptop" || *record.ExitCode != 3 || len(ended) > 0 {
		t.Errorf("got %+v and %d more", record, len(ended))
	}
}

func TestATerminalGoesOnInTheNextManagerWithItsScreen(t *testing.T) {
	r := newDurableRig(t)
	m := r.open()
	id := r.run(m, Command{Line: `printf '\033[?1049hup\n'; read x; printf '\033[?1049l'; echo got $x`, Terminal: true}, Caller{}).ID
	m.Detach()
	s, err := r.open().Get(id)
	if err != nil {
		t.Fatal(err)
	}
	if reply, _ := s.Wait(t.Context(), Wait{}, cut); reply.Screen != "up\n" {
		t.Errorf("got %+v", reply)
	}
	reply, _ := s.Type(t.Context(), "it\n", nil, Wait{For: time.Minute, Until: regexp.MustCompile("never")}, cut)
	r.expect(reply, `"got it\n" exit 0`)
}

func TestWhereNoKeeperCanStartCommandsRunAndEndWithTheManager(t *testing.T) {
	r := newDurableRig(t)
	for _, program := range []string{"/no/such/program", "false"} {
		warnings := 0
		r.opts.Keeper.Program, r.opts.Warn = []string{program}, func(error) { warnings++ }
		m := r.open()
		r.expect(r.run(m, Command{Line: "cat; exit 141", Stdin: "in"}, Caller{}), `"in" exit 141`)
		reply := r.run(m, Command{Line: "echo up; exec sleep 300", Terminal: true}, Caller{})
		m.Detach()
		m = r.open()
		r.expect(r.wait(m, reply.ID, "", 0), `"" exit 143 restart`)
		m.Close()
		if warnings != 1 || !reply.NoKeeper {
			t.Errorf("got %d warnings and %+v", warnings, reply)
		}
	}
}

func TestEachClientHasItsOwnPositionAlsoAfterARestart(t *testing.T) {
	r := newRig(t)
	m := r.open()
	id := r.run(m, Command{Line: "echo up; " + awaitGo + "echo done"}, Caller{Name: "a"}).ID
	r.expect(r.wait(m, id, "b", 0), `"up\n" running`)
	r.letGo()
	r.expect(r.wait(m, id, "a", time.Minute), `"done\n" exit 0`)
	m.Close()
	m = r.open()
	for client, want := range map[string]string{"a": "", "b": "done\n", "": "up\ndone\n"} {
		r.expect(r.wait(m, id, client, 0), fmt.Sprintf("%q exit 0", want))
	}
}

func TestAReplyThatCouldNotBeSentIsHeldUnread(t *testing.T) {
	r := newRig(t)
	const coloured = `printf '\033[1m%s\n' `
	m := r.open()
	id := r.run(m, Command{Line: coloured + "lost"}, Caller{Delivered: func() bool { return false }}).ID
	m.Close()
	m = r.open()
	for range 3 {
		r.run(m, Command{Line: coloured + "other"}, Caller{})
	}
	r.expect(r.wait(m, id, "", 0), `"lost\n" exit 0`)
}

func TestATimeoutHoldsInTheNextManagerButNotForWhatHasFinished(t *testing.T) {
	r := newDurableRig(t)
	m := r.open()
	const timeout = 2 * time.Second
	slow := r.run(m, Command{Line: "echo up; exec sleep 300", Timeout: timeout}, Caller{})
	quick := r.run(m, Command{Line: "echo up; " + awaitGo + "exit 5", Timeout: timeout}, Caller{})
	m.Detach()
	r.letGo()
	r.eventually(func() bool { return len(Running(r.opts.Dir)) <= 1 && time.Since(quick.Started) > timeout })
	m = r.open()
	r.expect(r.wait(m, quick.ID, "", 0), `"" exit 5`)
	r.expect(r.wait(m, slow.ID, "", time.Minute), `"" exit 143 timeout`)
}

func TestEndWorksWithAndWithoutAManager(t *testing.T) {
	r := newDurableRig(t)
	m := r.open()
	var ids []string
	for _, terminal := range []bool{false, true, false} {
		ids = append(ids, r.run(m, Command{Line: "echo up; exec sleep 300", Terminal: terminal}, Caller{}).ID)
	}
	for _, id := range ids[:2] {
		if ended := End([]string{r.opts.Dir}, id, KilledByOwner); len(ended) != 1 || ended[0].ID != id {
			t.Errorf("ended %+v", ended)
		}
		r.expect(r.wait(m, id, "", time.Minute), `"" exit 143 owner`)
	}
	m.Detach()
	if ended := End([]string{r.opts.Dir}, "", Locked); len(ended) != 1 || len(Running(r.opts.Dir)) > 0 {
		t.Errorf("ended %+v", ended)
	}
	r.expect(r.wait(r.open(), ids[2], "", time.Minute), `"" exit 143 lock`)
}

func TestACommandThatIsRefusedAtTheLastMomentDoesNotRun(t *testing.T) {
	r := newRig(t)
	refusal := errors.New("locked")
	r.opts.Admit = func() error { return refusal }
	m := r.open()
	for i := range 2 * r.opts.MaxRunning {
		_, err := m.Run(t.Context(), Command{Line: ": > ran", Dir: r.work, Terminal: i%2 == 0}, Patience{InAll: time.Minute}, cut, Caller{})
		if !errors.Is(err, refusal) {
			t.Errorf("got %v", err)
		}
	}
	for _, dir := range []string{r.work, r.opts.Dir} {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	}
}

func TestLongRunningTellsOfEachChange(t *testing.T) {
	r := newDurableRig(t)
	m := r.open()
	_, changed := m.LongRunning()
	r.run(m, Command{Line: "true"}, Caller{})
	job := r.run(m, Command{Line: "echo up; " + awaitGo}, Caller{})
	if keeper.IsClosed(changed) && time.Since(job.Started) < longAfter/2 {
		t.Error("a command that has just started counts as long")
	}
	// The next manager goes by the stored start, which spares us the wait.
	m.own(job.ID).entry.Update(func(state *store.State) { state.Started = state.Started.Add(-longAfter) })
	m.Detach()
	m = r.open()
	records, changed := m.LongRunning()
	if len(records) == 0 {
		<-changed
		records, changed = m.LongRunning()
	}
	if len(records) != 1 || records[0].ID != job.ID {
		t.Errorf("got %+v", records)
	}
	r.letGo()
	<-changed
	if records, _ := m.LongRunning(); len(records) > 0 {
		t.Errorf("got %+v", records)
	}
}
