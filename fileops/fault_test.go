package fileops

import (
	"bufio"
	"context"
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
			if changes = append(changes, result); err == nil {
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

func kill(t *testing.T, after time.Duration, job ...string) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), victimEnv+"="+strings.Join(job, "\n"))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	_, _ = bufio.NewReader(out).ReadString('\n')
	time.Sleep(after) // This picks the moment; nothing depends on its length.
	_ = cmd.Process.Kill()
	if _ = cmd.Wait(); cmd.ProcessState.Exited() {
		t.Fatalf("the victim ended by itself: %s", &stderr)
	}
}

func TestAKillLeavesEveryFileOldOrNewAndNoTemporaryFile(t *testing.T) {
	other := otherDevice(t)
	rng := rand.New(rand.NewPCG(6, 6))
	leftovers := 0
	for _, plan := range []struct {
		job   string
		kills int
		span  time.Duration
	}{{"write", 40, 5}, {"large", 10, 30}, {"edit", 40, 5}, {"move", 50, 10}, {"undo", 60, 25}} {
		for range plan.kills {
			b, far := newBed(t), tempDir(t, other)
			old, updated := version(plan.job, "<A>"), version(plan.job, "<B>")
			b.put("f", old)
			inner := []string{"/d/1", "/d/sub/2", "/d/sub/3"}
			for _, name := range inner {
				b.put(b.dir+name, version("", name))
			}
			kill(t, time.Duration(rng.Int64N(int64(plan.span*time.Millisecond))), plan.job, b.dir, far, b.undoDir)

			if data, _ := os.ReadFile(b.at("f")); string(data) != old {
				b.holds("f", updated)
			}
			temps := func() (all []string) {
				for _, pattern := range []string{b.dir + "/.termux*", far + "/.termux*", b.undoDir + "/work/.termux*"} {
					found, _ := filepath.Glob(pattern)
					all = append(all, found...)
				}
				return all
			}
			leftovers += len(temps())
			if b.Sweep(); len(temps()) > 0 {
				t.Fatalf("%s: %v stayed", plan.job, temps())
			}
			changes, _, err := b.Changes(1)
			must(t, err)
			copies := 0
			for _, root := range []string{b.dir, far} {
				if tree.Sum(root+"/d") == "" && root == far && copies == 0 { // It was deleted, so it must come back.
					b.takeBack(changes[0].ID)
				}
				if tree.Sum(root+"/d") != "" {
					copies++
					for _, name := range inner {
						b.holds(root+name, version("", name))
					}
				}
			}
			if copies == 0 {
				t.Fatalf("%s: the folder is lost", plan.job)
			}
			if plan.job != "move" && plan.job != "undo" && len(changes) > 0 {
				b.takeBack(changes[0].ID)
			}
			b.takeBack(b.write("f", "no lock is left").ChangeID)
			must(t, tree.Remove(b.dir))
			must(t, tree.Remove(b.undoDir))
		}
	}
	if leftovers == 0 {
		t.Error("no kill came while a temporary file existed")
	}
}
