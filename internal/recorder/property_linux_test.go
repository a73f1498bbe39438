package recorder

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/history"
	"termux-mcp/internal/test/testenv"
)

// seedsVar asks for a longer run, with that many random scripts.
const seedsVar = "RECORDER_SEEDS"

func pathOf(r *rig, name string) history.Path { return history.Path(r.work + "/" + name) }

// randomPath never leaves the folder of decoys: no link that a test makes leads upwards.
func randomPath(random *rand.Rand) string {
	names := []string{"a", "b", "c", "link", "dir", "empty", "new", "dir/one", "dir/sub", "dir/sub/three", "new/a", "new/sub", "new/one", "link/one", "empty/c"}
	path := names[random.IntN(len(names))]
	if random.IntN(12) == 0 {
		path += []string{"/", "/.", "//"}[random.IntN(3)]
	}
	return path
}

func randomScript(random *rand.Rand) string {
	commands := []string{
		"rm A", "rm -rf A", "rmdir A", "mv A B", "mv A B", "mv -T A B", "mv -n A B", "cp A B", "mkdir A", "mkdir -p A", "ln -s dir A", "ln -sfn b A",
		"echo N >A", "echo N >>A", "printf N 1<>A", "truncate -s 5 A", "sed -i s/e/N/ A", "cat A", "(exec 3<A; rm A; cat <&3)", "(cd A && rmdir ../\"${PWD##*/}\" && touch x)",
	}
	var lines []string
	for n := range 25 {
		line := commands[random.IntN(len(commands))]
		lines = append(lines, strings.NewReplacer("A", randomPath(random), "B", randomPath(random), "N", strconv.Itoa(n)).Replace(line)+"; echo $?")
	}
	return strings.Join(lines, "\n")
}

// The role makes random system calls, most of which fail, and prints each answer.
func init() {
	roles["calls"] = func(args []string) {
		seed, _ := strconv.ParseUint(args[0], 10, 64)
		random := rand.New(rand.NewPCG(seed, 0))
		for n := range 120 {
			a, b, kind, err := randomPath(random), randomPath(random), random.IntN(12), error(nil)
			switch kind {
			case 0:
				err = unix.Unlink(a)
			case 1:
				err = unix.Unlinkat(unix.AT_FDCWD, a, []int{unix.AT_REMOVEDIR, unix.AT_REMOVEDIR, 1}[n%3])
			case 2, 3, 4:
				err = unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, []uint{0, 0, 0, unix.RENAME_NOREPLACE, unix.RENAME_EXCHANGE, 3}[random.IntN(6)])
			case 5:
				err = unix.Mkdir(a, 0o755)
			case 6:
				err = unix.Symlink([]string{"a", "dir", "c"}[n%3], a)
			case 7:
				err = unix.Truncate(a, int64(n%9))
			default:
				flags := random.IntN(3)
				for _, flag := range []int{unix.O_CREAT, unix.O_CREAT, unix.O_EXCL, unix.O_TRUNC, unix.O_APPEND, unix.O_NOFOLLOW} {
					if random.IntN(3) == 0 {
						flags |= flag
					}
				}
				var fd int
				if fd, err = unix.Open(a, flags, 0o644); err == nil {
					if _, err = unix.Write(fd, []byte(strconv.Itoa(n))); n%4 == 0 {
						err = unix.Ftruncate(fd, 2)
					}
					unix.Close(fd)
				}
			}
			fmt.Println(n, kind, a, b, err)
		}
	}
}

func TestRandomScriptsGiveTheSameResultsAndComeBack(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv(seedsVar))
	for seed := range max(seeds, 30) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			script := fmt.Sprint("$ROLE calls ", seed)
			if seed%3 == 0 {
				script = randomScript(rand.New(rand.NewPCG(uint64(seed), 1)))
			}
			r, before, result := harmless(t, "echo last >victim", script+"\nrm victim")
			journal := r.journal(result.ChangeID)
			r.undo(result.ChangeID)
			if diff := difference(r.tree(true), before); diff != "" || len(result.Missed) > 0 || result.Unrecorded != "" {
				t.Errorf("%s\n%+v\nafter the undo:%s\n%s", script, result, diff, journal)
			}
		})
	}
}

func TestGosOwnTestsOfPackageOSPassUnderTheRecorder(t *testing.T) {
	if testing.Short() || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("it builds those tests")
	}
	testenv.HardLink(t, os.Args[0], t.TempDir()+"/link") // Some of them make links.
	r, tool := newRig(t), testenv.Need(t, "go")
	root, err := exec.Command(tool, "env", "GOROOT").Output()
	must(t, err)
	if out, err := exec.Command(tool, "test", "-c", "-vet=off", "-o", r.top+"/os.test", "os").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	// To the recorder their temporary files are the owner's, and none is the command's own work, so it keeps them all.
	before := lifetimes
	t.Cleanup(func() { lifetimes = before })
	clear(lifetimes[:])
	r.spec.Owned, r.work = append(r.spec.Owned, r.top+"/tmp"), filepath.Join(strings.TrimSpace(string(root)), "src/os")
	// Those left out take long, wait on timers or use the network, and change no files.
	skip := "Deadline|Timeout|Splice|SendFile|Fluctuation|Racy|Hostname|Executable|LargeCopy"
	if os.Getenv(seedsVar) == "" {
		skip += "|RootMulti" // thousands of combinations
	}
	result := r.run(r.top + "/os.test -test.short -test.v -test.skip '" + skip + "'")
	lines := strings.Split(result.output, "\n")
	passed := len(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, "--- PASS") }))
	if t.Logf("%d passed; %d deleted, %d replaced, %d moved", passed, result.Deleted, result.Replaced, result.Moved); result.code != 0 || passed < 500 || result.Deleted < 500 {
		t.Error(strings.Join(slices.DeleteFunc(lines, func(line string) bool {
			return strings.HasPrefix(line, "=== ") || strings.Contains(line, "--- PASS") || strings.Contains(line, "--- SKIP")
		}), "\n"))
	}
}
