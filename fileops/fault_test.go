package fileops

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"termux-mcp/fileops/tree"
	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/history"
)

// A scene is an engine and two folders on different file systems. A process that is to be killed gets one too.
type scene struct {
	*Engine
	dir, far string
}

func errOf[T any](_ T, err error) error { return err }

func (s scene) write(path string, options WriteOptions) error {
	return errOf(s.Write(context.Background(), path, "new", options))
}

func (s scene) editAll(dir string) error {
	edits := []FileEdit{editOf(dir+"/a", "old", "new"), editOf(dir+"/d/b", "old", "new"), editOf(dir+"/linked", "old", "new")}
	return errOf(s.EditAll(context.Background(), edits, "", EditOptions{}))
}

func (s scene) move(from, to string) error {
	return errOf(s.MoveAll(context.Background(), []string{from + "/a", from + "/d"}, to, TransferOptions{true}))
}

func (s scene) delete(dir string, permanent bool) error {
	return errOf(s.DeleteAll(context.Background(), []string{dir + "/a", dir + "/d"}, DeleteOptions{Recursive: true, Permanent: permanent}))
}

// busy makes changes that depend on each other.
func (s scene) busy() error {
	return errors.Join(s.editAll(s.dir), s.write(s.dir+"/d/b", WriteOptions{Append: true}), s.write(s.far+"/a", WriteOptions{}),
		s.move(s.dir, s.dir+"/new/deep"), s.move(s.dir+"/new/deep", s.far+"/out"), s.delete(s.far+"/out", false),
		s.write(s.dir+"/a", WriteOptions{}))
}

func (s scene) undoAll() error {
	return errOf(s.Undo(context.Background(), UndoOptions{Since: history.Since{Time: time.Unix(1, 0)}}))
}

func (s scene) undoLast() error {
	changes, _, _ := s.Changes(1)
	return errOf(s.Undo(context.Background(), UndoOptions{ChangeID: changes[0].ID}))
}

// A kind is one change, with what must come before it.
type kind struct {
	before, do func(s scene) error
	undoOff    bool
}

var kinds = map[string]kind{
	"create":         {do: func(s scene) error { return s.write(s.dir+"/new/deep/f", WriteOptions{}) }},
	"write":          {do: func(s scene) error { return s.write(s.dir+"/a", WriteOptions{}) }},
	"write far":      {do: func(s scene) error { return s.write(s.far+"/a", WriteOptions{}) }},
	"write in place": {do: func(s scene) error { return s.write(s.dir+"/linked", WriteOptions{}) }},
	"append":         {do: func(s scene) error { return s.write(s.dir+"/a", WriteOptions{Append: true}) }},
	"make a folder":  {do: func(s scene) error { return s.MakeDir(s.dir + "/new/deep") }},
	"edits":          {do: func(s scene) error { return s.editAll(s.dir) }},
	"edits far":      {do: func(s scene) error { return s.editAll(s.far) }},
	"edits, no undo": {do: func(s scene) error { return s.editAll(s.dir) }, undoOff: true},
	"copy over": {do: func(s scene) error {
		return errOf(s.CopyAll(context.Background(), []string{s.dir + "/a", s.dir + "/d"}, s.dir+"/out", TransferOptions{true}))
	}},
	"move over":       {do: func(s scene) error { return s.move(s.dir, s.dir+"/out") }},
	"move far":        {do: func(s scene) error { return s.move(s.dir, s.far+"/out") }},
	"delete":          {do: func(s scene) error { return s.delete(s.dir, false) }},
	"delete far":      {do: func(s scene) error { return s.delete(s.far, false) }},
	"delete for good": {do: func(s scene) error { return s.delete(s.dir, true) }, undoOff: true},
	"undo":            {before: func(s scene) error { return s.editAll(s.far) }, do: scene.undoLast},
	"undo by time":    {before: scene.busy, do: scene.undoAll},
	"redo":            {before: func(s scene) error { return errors.Join(s.busy(), s.undoAll()) }, do: scene.undoLast},
}

// failAt makes the nth file operation from now call fail, and returns whether it has been reached.
func failAt(n int, fail func() error) (reached func() bool) {
	var count atomic.Int64
	atomicfile.Fault = func() error {
		if count.Add(1) == int64(n) {
			return fail()
		}
		return nil
	}
	return func() bool { return count.Load() >= int64(n) }
}

const childEnv = "FILEOPS_TEST_CHILD"

func TestMain(m *testing.M) {
	// The power cuts in internal/test/vm show that changes are flushed. The benchmarks must pay for it.
	flag.Parse()
	atomicfile.SkipFlushes = flag.Lookup("test.bench").Value.String() == ""
	if job := strings.Split(os.Getenv(childEnv), "\n"); len(job) == 5 {
		n, _ := strconv.Atoi(job[1])
		failAt(n, func() error {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		})
		k := kinds[job[0]]
		if err := k.do(scene{New(k.options(job[4])), job[2], job[3]}); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func (k kind) options(undoDir string) Options {
	if k.undoOff {
		return Options{UndoDir: undoDir}
	}
	return Options{UndoDir: undoDir, UndoBytes: 1 << 20}
}

// forEveryN injects a fault at each of the change's file operations in turn. inject reports whether there was an nth, and
// whether the change said that it was made (1), made without a record (2), or not (-1), or nothing (0).
func (k kind) forEveryN(t *testing.T, inject func(s scene, n int) (reached bool, said int)) {
	dir, far, undoDir := otherDevice(t), tempDir(t, ""), otherDevice(t)
	round := func(n int) (s scene, before map[string]string, reached bool, said int) {
		must(t, errors.Join(tree.Remove(dir), tree.Remove(far), tree.Remove(undoDir)))
		b := &bed{New(k.options(undoDir)), t, dir, undoDir}
		for _, root := range []string{dir, far} {
			for _, name := range []string{"/a", "/d/b", "/out/a", "/other"} {
				b.put(root+name, "old"+name)
			}
			b.hardLink(root+"/other", root+"/linked")
		}
		s = scene{b.Engine, dir, far}
		if k.before != nil {
			must(t, k.before(s))
		}
		s.History().Wait()
		before = snapshot(t, dir, far)
		reached, said = inject(s, n)
		return s, before, reached, said
	}
	finish := func(s scene) {
		s.Close()
		must(t, s.EmptyTrash(t.Context()))
	}
	s, _, _, _ := round(1 << 30)
	after, outcomes := snapshot(t, dir, far), map[bool]int{}
	finish(s)
	for n := 1; ; n++ {
		s, before, reached, said := round(n)
		s.Sweep()
		now := snapshot(t, dir, far)
		// An undo that cannot be recorded leaves what it displaces in sight.
		maps.DeleteFunc(now, func(path, _ string) bool { return strings.Contains(path, "/before-undo-") })
		made := maps.Equal(now, after)
		if !made && !maps.Equal(now, before) || said != 0 && made != (said > 0) {
			t.Errorf("operation %d, after which it said %d, left the change half made or misreported", n, said)
			sameTree(t, before, dir, far)
		}
		outcomes[made]++
		if changes, _, _ := s.Changes(1); made && said < 2 && !k.undoOff {
			if len(changes) == 0 {
				t.Fatalf("operation %d left a change with no record", n)
			}
			must(t, s.undoLast())
			sameTree(t, before, dir, far)
		} else if !made {
			must(t, k.do(s))
			sameTree(t, after, dir, far)
		}
		finish(s)
		if !reached {
			break
		}
	}
	if outcomes[false] == 0 {
		t.Error("no fault stopped the change")
	}
}

func TestFailingAnyOperationLeavesAChangeWhollyMadeOrWhollyNot(t *testing.T) {
	for name, k := range kinds {
		if testing.Short() && k.before != nil {
			continue
		}
		t.Run(name, func(t *testing.T) {
			k.forEveryN(t, func(s scene, n int) (bool, int) {
				earlier, _, _ := s.Changes(1)
				reached := failAt(n, func() error { return syscall.EIO })
				err := k.do(s)
				s.History().Wait()
				atomicfile.Fault = nil
				if err != nil {
					return reached(), -1
				}
				// A change that cannot be recorded goes ahead, and says so.
				if later, _, _ := s.Changes(1); len(later) == 0 || len(earlier) > 0 && history.Number(later[0].ID) <= history.Number(earlier[0].ID) {
					return reached(), 2
				}
				return reached(), 1
			})
		})
	}
}

func TestAKillAtAnyOperationLeavesAChangeWhollyMadeOrWhollyNot(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts hundreds of processes")
	}
	for name, k := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k.forEveryN(t, func(s scene, n int) (bool, int) {
				child := exec.Command(os.Args[0])
				job := []string{name, strconv.Itoa(n), s.dir, s.far, s.History().Dir}
				child.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", childEnv+"="+strings.Join(job, "\n"))
				out, err := child.CombinedOutput()
				if child.ProcessState == nil || child.ProcessState.ExitCode() > 0 {
					t.Fatalf("%v: %s", err, out)
				}
				return err != nil, 0
			})
		})
	}
}
