package fileops

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"termux-mcp/fileops/tree"
)

const victimEnv = "FILEOPS_TEST_VICTIM"

func TestMain(m *testing.M) {
	if job := strings.Split(os.Getenv(victimEnv), "\n"); len(job) == 4 {
		if group, ok := groupJobs[job[0]]; ok {
			fmt.Fprintln(os.Stderr, group.repeat(job[1], job[2], job[3]))
			os.Exit(1)
		}
		fmt.Fprintln(os.Stderr, victim(job[0], job[1], job[2], job[3]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// version is one of the two contents that a victim's file may have.
func version(job, mark string) string {
	if job == "large" {
		return mark + strings.Repeat("x", tree.Small) + mark
	}
	return mark + strings.Repeat("some line\n", 5000) + mark
}

// victim repeats one kind of change until it is killed, and says when it starts.
func victim(job, dir, far, undoDir string) error {
	e, ctx := New(Options{UndoDir: undoDir, UndoBytes: 16 << 20}), context.Background()
	marks := []string{"<A>", "<B>"}
	versions := []string{version(job, marks[0]), version(job, marks[1])}
	fmt.Println("ready")
	for i := 0; ; i++ {
		var changes []Result
		var err error
		did := func(result Result, failed error) {
			changes = append(changes, result)
			if err == nil {
				err = failed
			}
		}
		switch job {
		case "write", "large":
			result, err := e.Write(ctx, dir+"/f", versions[1-i%2], WriteOptions{})
			did(result.Result, err)
		case "edit":
			result, err := e.Edit(ctx, dir+"/f", []Edit{{marks[i%2], marks[1-i%2], true}}, EditOptions{})
			did(result.Result, err)
		case "move":
			ends := []string{dir + "/d", far + "/d"}
			did(e.Move(ctx, ends[i%2], ends[1-i%2], TransferOptions{}))
		case "undo":
			result, writeErr := e.Write(ctx, dir+"/f", versions[1], WriteOptions{})
			did(result.Result, writeErr)
			did(e.Move(ctx, dir+"/d", far+"/d", TransferOptions{}))
			did(e.Delete(ctx, far+"/d", DeleteOptions{Recursive: true}))
			for j := 2; j >= 0 && err == nil; j-- {
				_, err = e.Undo(ctx, UndoOptions{ChangeID: changes[j].ChangeID})
			}
		}
		if err != nil {
			return err
		}
	}
}

// killWith starts a victim with one more variable, and kills it after that time unless it has killed itself.
func killWith(t *testing.T, after time.Duration, variable string, job ...string) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), variable, victimEnv+"="+strings.Join(job, "\n"))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	_, _ = bufio.NewReader(out).ReadString('\n')
	defer time.AfterFunc(after, func() { _ = cmd.Process.Kill() }).Stop() // This picks the moment; nothing depends on its length.
	_ = cmd.Wait()
	if cmd.ProcessState.Exited() {
		t.Fatalf("the victim ended by itself: %s", &stderr)
	}
}

func TestAKillLeavesEveryFileOldOrNewAndNoTemporaryFile(t *testing.T) {
	for seed, plan := range []struct {
		job   string
		kills int
		span  time.Duration // about one round of the job
	}{{"undo", 60, 25}, {"move", 50, 10}, {"write", 40, 5}, {"edit", 40, 5}, {"large", 10, 30}} {
		t.Run(plan.job, func(t *testing.T) {
			t.Parallel()
			rng, other, leftovers := rand.New(rand.NewPCG(uint64(seed), 6)), otherDevice(t), 0
			if testing.Short() {
				plan.kills /= 10
			}
			for range plan.kills {
				leftovers += killOnce(t, plan.job, tempDir(t, other), time.Duration(rng.Int64N(int64(plan.span*time.Millisecond))))
			}
			t.Logf("%d kills left %d temporary paths to sweep", plan.kills, leftovers)
		})
	}
}

// killOnce checks what one kill leaves, and returns how many temporary paths Sweep had to remove.
func killOnce(t *testing.T, job, far string, after time.Duration) int {
	b := newBed(t)
	old, inner := version(job, "<A>"), []string{"/d/1", "/d/sub/2", "/d/sub/3"}
	b.put("f", old)
	for _, name := range inner {
		b.put(b.dir+name, version("", name))
	}
	killWith(t, after, fuseEnv+"=0", job, b.dir, far, b.undoDir)

	if data, _ := os.ReadFile(b.at("f")); string(data) != old {
		b.holds("f", version(job, "<B>"))
	}
	temps := func() (all []string) {
		for _, dir := range []string{b.dir, far, b.undoDir + "/*"} {
			found, _ := filepath.Glob(dir + "/.termux*")
			all = append(all, found...)
		}
		return all
	}
	leftovers := len(temps())
	if b.Sweep(); len(temps()) > 0 {
		t.Fatalf("%v stayed", temps())
	}
	changes, _, err := b.Changes(1)
	must(t, err)
	if tree.Sum(b.dir+"/d")+tree.Sum(far+"/d") == "" { // Only a delete that can be undone may explain that.
		if len(changes) == 0 || changes[0].Op != opDelete {
			t.Fatalf("the folder is lost; the last change is %v", changes)
		}
		b.takeBack(changes[0].ID)
		b.stat(far + "/d")
	} else if job != "move" && job != "undo" && len(changes) > 0 {
		b.takeBack(changes[0].ID)
	}
	for _, root := range []string{b.dir, far} {
		for _, name := range inner {
			if tree.Sum(root+"/d") != "" {
				b.holds(root+name, version("", name))
			}
		}
	}
	b.takeBack(b.write("f", "no lock is left").ChangeID)
	must(t, errors.Join(b.EmptyTrash(t.Context()), tree.Remove(b.dir), tree.Remove(b.undoDir), tree.Remove(far)))
	return leftovers
}
