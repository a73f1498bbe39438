package recorder

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"termux-mcp/fileops"
	"termux-mcp/internal/history"
	"termux-mcp/internal/test/testenv"
)

// roles are the programs that this test binary can play, as "$ROLE name argument…" in a script.
var roles = map[string]func(args []string){}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		roles[os.Args[1]](os.Args[2:])
		return
	}
	os.Exit(m.Run())
}

// rig is a home with decoys in it, and a history. Scripts start in work, and name their victims by relative paths.
type rig struct {
	*testing.T
	top, work string
	spec      Spec
	recorder  *Recorder
}

func newRig(t *testing.T) *rig {
	t.Helper()
	if err := canRecord(); err != nil {
		t.Skip("this kernel cannot record: ", err)
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	r := &rig{T: t, top: top, work: top + "/home/work", recorder: &Recorder{}}
	r.spec = Spec{History: history.Options{Dir: top + "/home/state/undo", Bytes: 1 << 30}, Owned: []string{top + "/home"}, Ignored: []string{top + "/home/state"}}
	for _, dir := range []string{r.work, top + "/home/state", top + "/tmp"} {
		must(t, os.MkdirAll(dir, 0o755))
	}
	return r
}

// onSharedStorage moves the work there.
func (r *rig) onSharedStorage(sdcard string) *rig {
	var err error
	r.work, err = os.MkdirTemp(sdcard, "work")
	must(r, err)
	r.spec.Links = r.top + "/home/storage"
	must(r, os.Mkdir(r.spec.Links, 0o755))
	must(r, os.Symlink(sdcard, r.spec.Links+"/shared"))
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var longAgo = time.Date(2019, 5, 4, 3, 2, 1, 0, time.UTC)

// decoys makes the usual files, and those of a script, all dated long ago.
func (r *rig) decoys(setUp string) *rig {
	r.Helper()
	must(r, os.MkdirAll(r.work+"/dir/sub", 0o750))
	must(r, os.Mkdir(r.work+"/empty", 0o711))
	for _, name := range []string{"a", "b", "dir/one", "dir/two", "dir/sub/three"} {
		must(r, os.WriteFile(r.work+"/"+name, []byte("the decoy "+name+"\nits second line\n"), 0o640))
	}
	if r.spec.Links == "" {
		must(r, os.Symlink("a", r.work+"/link"))
	}
	if setUp != "" {
		if ran := r.plain("set -e; " + setUp); ran.code != 0 {
			r.Fatalf("setting up: %s", ran.output)
		}
	}
	must(r, filepath.WalkDir(r.work, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return os.Chtimes(path, longAgo, longAgo)
	}))
	return r
}

// ran is how a script went.
type ran struct {
	output string
	code   int
	Result
}

// running is a script that has been started.
type running struct {
	*Recording
	pid    int
	output string
	input  *os.File
}

func (r *rig) env() []string {
	self, _ := os.Executable()
	return []string{
		"HOME=" + r.top + "/home", "TMPDIR=" + r.top + "/tmp", "PATH=" + os.Getenv("PATH"), "ROLE=" + self, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@localhost", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@localhost",
	}
}

func (r *rig) start(script string, recorded bool) *running {
	r.Helper()
	output, err := os.CreateTemp(r.top, "output")
	must(r, err)
	defer output.Close()
	stdin, input, err := os.Pipe()
	must(r, err)
	defer stdin.Close()
	r.Cleanup(func() { input.Close() })
	p, shell := &running{output: output.Name(), input: input}, testenv.Need(r, "sh")
	fork := func() (err error) {
		p.pid, err = syscall.ForkExec(shell, []string{"sh", "-c", script},
			&syscall.ProcAttr{Dir: r.work, Env: r.env(), Files: []uintptr{stdin.Fd(), output.Fd(), output.Fd()}})
		return err
	}
	if recorded {
		spec, _ := json.Marshal(r.spec)
		p.Recording, err = r.recorder.Start(spec, forks(fork))
	} else {
		err = fork()
	}
	must(r, err)
	return p
}

// wait ends the script's input, and waits for it and for all that it started.
func (r *rig) wait(p *running) ran {
	r.Helper()
	p.input.Close()
	var status syscall.WaitStatus
	for _, err := syscall.Wait4(p.pid, &status, 0, nil); err != nil; _, err = syscall.Wait4(p.pid, &status, 0, nil) {
	}
	result := ran{code: status.ExitStatus()}
	if p.Recording != nil {
		select {
		case <-p.Done():
		case <-time.After(2 * time.Minute):
			r.Fatal("the recording did not end")
		}
		result.Result = ParseResult(string(p.Result()))
	}
	output, err := os.ReadFile(p.output)
	must(r, err)
	result.output = string(output)
	return result
}

func (r *rig) run(script string) ran   { r.Helper(); return r.wait(r.start(script, true)) }
func (r *rig) plain(script string) ran { r.Helper(); return r.wait(r.start(script, false)) }

// until waits for a condition.
func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("waited in vain until ", what)
		}
	}
}

// printed waits until the script has printed a text.
func (r *rig) printed(p *running, text string) {
	r.Helper()
	r.until("it prints "+text, func() bool {
		output, _ := os.ReadFile(p.output)
		return strings.Contains(string(output), text)
	})
}

// undo takes a change back, and returns the id that redoes it.
func (r *rig) undo(id string) string {
	r.Helper()
	if id == "" {
		r.Fatal("there is no change to undo")
	}
	engine := fileops.New(fileops.Options{UndoDir: r.spec.History.Dir, UndoBytes: r.spec.History.Bytes})
	defer engine.Close()
	result, err := engine.Undo(context.Background(), fileops.UndoOptions{ChangeID: id})
	if err != nil {
		r.Fatalf("undo: %v\n%s", err, r.journal(id))
	}
	return result.ChangeID
}

func (r *rig) journal(id string) string {
	names, _ := filepath.Glob(fmt.Sprint(r.spec.History.Dir, "/changes/", history.Number(id), ".*"))
	if len(names) == 0 {
		return ""
	}
	text, _ := os.ReadFile(names[0])
	return strings.ReplaceAll(string(text[:min(len(text), 6000)]), r.work+"/", "")
}

func (r *rig) changes() []history.Entry {
	return slices.Collect(history.Open(r.spec.History).Newest(""))
}

// tree is a line for each name in the work, with its mode and bytes, and its time if dated.
func (r *rig) tree(dated bool) []string {
	r.Helper()
	var lines []string
	must(r, filepath.WalkDir(r.work, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		line := fmt.Sprintf("%q %v", strings.TrimPrefix(path, r.work), info.Mode())
		if target, err := os.Readlink(path); err == nil {
			line += " -> " + target
		} else if info.Mode().IsRegular() {
			content, _ := os.ReadFile(path)
			line += fmt.Sprintf(" %d bytes %.4x", len(content), sha256.Sum256(content))
		}
		if dated {
			line += " " + info.ModTime().UTC().Format(time.RFC3339Nano)
		}
		lines = append(lines, line)
		return nil
	}))
	return lines
}

// difference is empty if two trees are the same.
func difference(got, want []string) string {
	var out strings.Builder
	for sign, sides := range map[string][2][]string{"extra:   ": {got, want}, "missing: ": {want, got}} {
		for _, line := range sides[0] {
			if !slices.Contains(sides[1], line) && out.Len() < 4000 {
				out.WriteString("\n" + sign + line)
			}
		}
	}
	return out.String()
}

// comesBack runs a script that must lose something, and finds the first tree again after an undo.
func (r *rig) comesBack(script string) ran {
	r.Helper()
	before := r.tree(true)
	result := r.run(script)
	if result.code != 0 || len(result.Missed) > 0 || result.Unrecorded != "" || slices.Equal(r.tree(true), before) {
		r.Fatalf("%s: %+v", script, result)
	}
	journal := r.journal(result.ChangeID)
	r.undo(result.ChangeID)
	if diff := difference(r.tree(true), before); diff != "" {
		r.Fatalf("after the undo of %s:%s\n%s", script, diff, journal)
	}
	return result
}

// losesNothing runs a script that must leave no change and nothing to say.
func (r *rig) losesNothing(script string) {
	r.Helper()
	if result := r.run(script); result.code != 0 || !reflect.DeepEqual(result.Result, Result{}) || len(r.changes()) > 0 {
		r.Errorf("%s: %+v, and the history has %+v\n%s", script, result, r.changes(), r.journal(result.ChangeID))
	}
}

// harmless runs a script on two equal trees, with and without the recorder, and finds no difference. It returns the recorded one.
func harmless(t *testing.T, setUp, script string) (r *rig, before []string, recorded ran) {
	t.Helper()
	r, twin := newRig(t).decoys(setUp), newRig(t).decoys(setUp)
	before = r.tree(true)
	recorded, plain := r.run(script), twin.plain(script)
	got, want := strings.ReplaceAll(recorded.output, r.top, ""), strings.ReplaceAll(plain.output, twin.top, "")
	if got != want || recorded.code != plain.code {
		t.Fatalf("%s\nrecorded, exit %d; plain, exit %d:%s", script, recorded.code, plain.code, difference(strings.Split(got, "\n"), strings.Split(want, "\n")))
	}
	if diff := difference(r.tree(false), twin.tree(false)); diff != "" {
		t.Fatalf("%s\nleaves other files when recorded:%s", script, diff)
	}
	return r, before, recorded
}
