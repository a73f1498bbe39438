package fileops

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/base/atomicfile"
)

const (
	groupSize = 24
	fuseEnv   = "FILEOPS_TEST_FUSE"
)

// A groupJob takes the files in dir/in from their first state to a second, as one change.
type groupJob struct {
	budget int64
	do     func(ctx context.Context, e *Engine, paths []string, dir, far string) (Result, error)
	back   func(ctx context.Context, e *Engine, paths []string) (Result, error) // where there is no undo
}

func swapWords(old, replacement string) func(context.Context, *Engine, []string) (Result, error) {
	return func(ctx context.Context, e *Engine, paths []string) (Result, error) {
		var edits []FileEdit
		for _, path := range paths {
			edits = append(edits, editOf(path, old, replacement))
		}
		result, err := e.EditAll(ctx, edits, "", EditOptions{NoDiff: true})
		return result.Result, err
	}
}

func editJob(ctx context.Context, e *Engine, paths []string, _, _ string) (Result, error) {
	return swapWords("photo", "image")(ctx, e, paths)
}

var groupJobs = map[string]groupJob{
	"edits":               {budget: 64 << 20, do: editJob},
	"edits with undo off": {do: editJob, back: swapWords("image", "photo")},
	"delete": {budget: 64 << 20, do: func(ctx context.Context, e *Engine, paths []string, _, _ string) (Result, error) {
		return e.DeleteAll(ctx, paths, DeleteOptions{})
	}},
	"copy over": {budget: 64 << 20, do: func(ctx context.Context, e *Engine, paths []string, dir, _ string) (Result, error) {
		return e.CopyAll(ctx, paths, dir+"/out", TransferOptions{true})
	}},
	"move over": {budget: 64 << 20, do: func(ctx context.Context, e *Engine, paths []string, dir, _ string) (Result, error) {
		return e.MoveAll(ctx, paths, dir+"/out", TransferOptions{true})
	}},
	"move far": {budget: 64 << 20, do: func(ctx context.Context, e *Engine, paths []string, _, far string) (Result, error) {
		return e.MoveAll(ctx, paths, far+"/new", TransferOptions{})
	}},
}

// A fuse is a context that counts how often a change asks whether to go on, which it does before each step.
// At the count of limit it kills the process.
type fuse struct {
	context.Context
	asked, limit int
}

func (f *fuse) Err() error {
	f.asked++
	if f.asked == f.limit {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	return nil
}

// repeat makes the change, and then undoes and redoes it until it is killed.
func (job groupJob) repeat(dir, far, undoDir string) error {
	e := New(Options{UndoDir: undoDir, UndoBytes: job.budget})
	limit, _ := strconv.Atoi(os.Getenv(fuseEnv))
	ctx := &fuse{Context: context.Background(), limit: limit}
	paths, _ := filepath.Glob(dir + "/in/*")
	fmt.Println("ready")
	for {
		result, err := job.do(ctx, e, paths, dir, far)
		if err == nil && job.back != nil {
			_, err = job.back(ctx, e, paths)
		}
		for i := 0; i < 3 && err == nil && job.back == nil; i++ {
			var undone UndoResult
			undone, err = e.Undo(ctx, UndoOptions{ChangeID: result.ChangeID})
			result = undone.Result
		}
		if err != nil {
			return err
		}
	}
}

func TestAKillLeavesEachGroupWhollyDoneOrWhollyUndone(t *testing.T) {
	kills := 40
	if testing.Short() {
		kills = 2
	}
	for name, job := range groupJobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The files are in memory, so that the kills fall among the renames and not all in a flush.
			dir, far := otherDevice(t), tempDir(t, "")
			undoDir := otherDevice(t)
			if name == "edits" || name == "delete" { // As on a phone's shared storage, the history is on another file system.
				undoDir = tempDir(t, "")
			}
			b := bedIn(t, dir, undoDir, job.budget)
			paths := b.many("in", groupSize)
			for _, path := range b.many("out", groupSize/2) {
				b.put(path, "in the way")
			}
			first := snapshot(t, dir, far)
			started, counter := time.Now(), &fuse{Context: context.Background()}
			result, err := job.do(counter, b.Engine, paths, dir, far)
			must(t, err)
			round := 5 * time.Since(started)
			second := snapshot(t, dir, far)
			reset := func(id string) {
				if job.back == nil {
					b.takeBack(id)
				} else {
					_, err := job.back(t.Context(), b.Engine, paths)
					must(t, err)
				}
				sameTree(t, first, dir, far)
			}
			reset(result.ChangeID)

			rng, halfMade := rand.New(rand.NewPCG(uint64(len(name)), 14)), 0
			for i := range kills {
				// Half of the kills come at any moment, and half between two steps.
				after, limit := time.Duration(rng.Float64()*float64(min(round, 100*time.Millisecond))), 0
				if i%2 == 0 {
					after, limit = time.Minute, 1+rng.IntN(3*counter.asked)
				}
				killWith(t, after, fmt.Sprint(fuseEnv, "=", limit), name, dir, far, undoDir)
				found := snapshot(t, dir, far)
				if !holdsFiles(found, first) && !holdsFiles(found, second) {
					halfMade++
				}
				b.Sweep()
				// A kill between making a folder and noting that down leaves it behind, empty.
				if err := os.Remove(far + "/new"); err == nil {
					t.Log("an empty folder was left")
				}
				if maps.Equal(snapshot(t, dir, far), first) {
					continue
				}
				sameTree(t, second, dir, far)
				changes, _, _ := b.Changes(1)
				reset(append(changes, Change{})[0].ID)
			}
			t.Logf("%d of %d kills left the group half made", halfMade, kills)
			if halfMade == 0 && !testing.Short() {
				t.Error("the recovery had nothing to do")
			}
		})
	}
}

// holdsFiles reports whether a snapshot has the files of want, and no others but temporary ones.
func holdsFiles(got, want map[string]string) bool {
	files := func(all map[string]string) map[string]string {
		all = maps.Clone(all)
		maps.DeleteFunc(all, func(path, description string) bool { return atomicfile.IsTemp(path) || description[0] == 'd' })
		return all
	}
	return maps.Equal(files(got), files(want))
}
