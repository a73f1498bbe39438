package recorder

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"termux-mcp/fileops/lock"
	"termux-mcp/internal/test/testenv"
)

const (
	repository = "git init -q -b main .; git add .; git commit -qm first; echo unsaved >>a; echo new >untracked"
	archive    = "mkdir t; echo other >t/a; echo other >t/b; tar cf x.tar -C t a b; rm -r t"
	database   = "sqlite3 db 'create table t(x); insert into t values (1), (2)'"
)

// ways to lose a decoy. Those marked posix need links, modes or a tool that is slow on the stand-in for shared storage.
var ways = []struct {
	needs, setUp, script string
	posix                bool
}{
	{script: "rm a"},
	{script: "rm -rf ./dir"},
	{script: "rm -rf ./*"},
	{script: "rmdir empty"},
	{script: "unlink b"},
	{script: "mv a c"},
	{script: "mv a b"},
	{script: "mv a b dir/"},
	{script: "mv dir other; rm other/one"},
	{script: "mv -T dir empty"},
	{script: "mv a t; mv b a; mv t b"},
	{script: "mkdir t; mv dir t; rm -r t"},
	{script: "mkdir -p t/u; mv dir t/u; mv t v; mv v/u w; rm -r w"},
	{posix: true, script: "mv dir ../../tmp/x; rm -r ../../tmp/x"},
	{script: "mkdir node_modules; mv a node_modules; rm -r node_modules"},
	{script: "echo new >a"},
	{script: ": >a"},
	{script: "echo more >>a; rm b"},
	{script: "echo more >>a; echo new >a; rm a; mkdir a"},
	{script: "rm -r dir; echo file >dir"},
	{script: "printf X 1<>a"},
	{script: "cp a b"},
	{script: "cp /dev/null a"},
	{script: "sort a >a"},
	{script: "echo new | tee a b"},
	{script: "truncate -s 3 a"},
	{script: "dd if=/dev/zero of=a bs=1 count=4 conv=notrunc"},
	{script: "shred -u a"},
	{script: "sed -i s/decoy/loss/ a b"},
	{script: "gzip a"},
	{script: "find . -name 't*' -delete"},
	{posix: true, setUp: "touch x.jpg dir/y.jpg", script: "rm x.jpg; find .. -name '*.jpg' -delete"}, // which walks through the trash
	{posix: true, script: "exec 3<a; rm a; ln -s /dev/fd/3 fd; echo new >fd"},
	{script: "(sleep 0.05; rm -r dir) >/dev/null 2>&1 &"},
	{needs: "setsid", script: "setsid -f sh -c 'rm a; echo new >b' >/dev/null 2>&1"},
	{posix: true, script: "rm link"},
	{posix: true, script: "echo new >link"},
	{posix: true, script: "ln -sf b a"},
	{posix: true, script: "ln -sfn b link"},
	{posix: true, script: "install b a"},
	{posix: true, script: `ln -s "$PWD/dir" abs; rm abs/sub/../one`},
	{posix: true, script: "ln -s /dev/fd/3 fd; exec 3<a; echo new >fd"},
	{posix: true, script: "cd dir; ln -s /proc/self/cwd here; rm here/one"},
	{posix: true, setUp: "head -c 70000000 /dev/zero >big", script: "echo new >big"},
	{posix: true, setUp: "truncate -s 70000000 big", script: "mv a big"},
	{needs: "busybox", script: "busybox rm -r dir"},
	{needs: "busybox", script: "busybox mv a b"},
	{needs: "busybox", script: "busybox sh -c 'echo new >a'"},
	{needs: "busybox", script: "busybox sed -i d a"},
	{needs: "python3", posix: true, script: `python3 -Sc 'import shutil; shutil.rmtree("dir")'`},
	{needs: "python3", script: `python3 -Sc 'import os; open("a", "w"); os.replace("b", "dir/one"); os.truncate("dir/two", 1)'`},
	{needs: "python3", posix: true, script: `python3 -Sc 'f = open("a", "a"); f.write("x"); f.flush(); f.truncate(2)'`},
	{needs: "python3", posix: true, script: `python3 -Sc 'import mmap; f = open("a", "r+b"); mmap.mmap(f.fileno(), 0)[0] = 88'`},
	{needs: "node", posix: true, script: `node -e 'fs.rmSync("dir", {recursive: true}); fs.writeFileSync("a", "new")'`},
	{needs: "node", posix: true, script: `node -e 'fs.promises.rename("a", "b").then(() => fs.promises.copyFile("b", "dir/one"))'`},
	{needs: "git", posix: true, setUp: repository, script: "git reset -q --hard"},
	{needs: "git", posix: true, setUp: repository, script: "git clean -qfd"},
	{needs: "git", posix: true, setUp: repository, script: "git checkout -q -- . && git rm -qr dir && git commit -qm second"},
	{needs: "git", posix: true, setUp: repository, script: "rm -rf .git"},
	{needs: "tar", setUp: archive, script: "tar xf x.tar"},
	{needs: "tar", script: "tar cf y.tar --remove-files dir"},
	{needs: "rsync", script: "rsync -r --delete empty/ dir/"},
	{needs: "rsync", posix: true, script: "rsync -aI --inplace a b"},
	{needs: "sqlite3", posix: true, setUp: database, script: "sqlite3 db 'drop table t; vacuum'"},
	{needs: "sqlite3", posix: true, setUp: database, script: "sqlite3 db 'pragma journal_mode=wal; delete from t'"},
	{needs: "fallocate", posix: true, script: "fallocate --punch-hole -o 0 -l 5 a"},
}

func TestEachWayToLoseAFileComesBack(t *testing.T) {
	for _, way := range ways {
		t.Run(way.script, func(t *testing.T) {
			t.Parallel()
			if way.needs != "" {
				testenv.Need(t, way.needs)
			}
			newRig(t).decoys(way.setUp).comesBack(way.script)
		})
	}
}

func TestEachWayComesBackOnSharedStorage(t *testing.T) {
	sdcard := testenv.SharedStorage(t)
	for i, way := range ways {
		if way.posix || testing.Short() && i%4 > 0 {
			continue
		}
		t.Run(way.script, func(t *testing.T) {
			if way.needs != "" {
				testenv.Need(t, way.needs)
			}
			newRig(t).onSharedStorage(sdcard).decoys(way.setUp).comesBack(way.script)
		})
	}
	for _, script := range []string{"rm A", "echo new >B", "mv A c", "touch c; rm C; mv a C; rm c", "rm DIR/ONE"} {
		t.Run(script, func(t *testing.T) { newRig(t).onSharedStorage(sdcard).decoys("").comesBack(script) })
	}
}

func TestAChangeIsCountedAndCanBeRedone(t *testing.T) {
	r := newRig(t).decoys("")
	r.spec.Client, r.spec.Command = "laptop", "tidy up"
	result := r.run("rm -r dir; echo new >a; mv b c; echo made >d")
	if got := fmt.Sprint(result.Deleted, result.Replaced, result.Moved); got != "3 1 1" {
		t.Errorf("deleted, replaced and moved: %s", got)
	}
	if c := r.changes(); len(c) != 1 || c[0].ID != result.ChangeID || c[0].Client != "laptop" || c[0].Command != "tidy up" {
		t.Errorf("the history has %+v", c)
	}
	after := r.tree(false)
	r.undo(r.undo(result.ChangeID))
	if diff := difference(r.tree(false), after); diff != "" {
		t.Errorf("after the redo:%s", diff)
	}
}

func TestACommandThatLosesNothingLeavesNoChange(t *testing.T) {
	const tag = "mkdir target; echo 'Signature: 8a477f597d28d172789f06886806bc55' >target/CACHEDIR.TAG; mkdir target/z; touch target/A target/z/x"
	for _, c := range []struct{ needs, setUp, script string }{
		{script: "cat a; ls -R >/dev/null"},
		{script: "echo new >c; mkdir -p d/e; cp -r dir d/e"},
		{script: "echo new >c; echo again >c; mv c d; rm d; mkdir -p t/u; touch t/u/x; mv t v; rm -r v"},
		{script: "touch a; cp b c; cp c b; : >>a"},
		{script: "rm missing dir; rmdir dir; mv -n a b; mv -T empty dir; mkdir dir; true"},
		{script: `echo new >../../tmp/x; mv ../../tmp/x c`},
		{setUp: `touch ../../tmp/x ../../tmp/y`, script: `rm ../../tmp/x; echo new >../../tmp/y`},
		{setUp: "mkdir -p node_modules/x .cache dir/__pycache__; touch node_modules/x/y .cache/z", script: "rm -r node_modules .cache dir/__pycache__"},
		{setUp: "mkdir -p env/bin; touch env/pyvenv.cfg env/bin/python", script: "rm env/pyvenv.cfg; rm -r env"},
		{setUp: tag, script: "rm -r target"},
		{needs: "sqlite3", setUp: database, script: "sqlite3 db 'select * from t'"},
		{needs: "git", setUp: repository, script: "git status; git diff; git log"},
	} {
		t.Run(c.script, func(t *testing.T) {
			t.Parallel()
			if c.needs != "" {
				testenv.Need(t, c.needs)
			}
			newRig(t).decoys(c.setUp).losesNothing(c.script)
		})
	}
}

func TestAnAppendIsNoNewsButCanBeUndone(t *testing.T) {
	r := newRig(t).decoys("")
	before, result := r.tree(true), r.run("echo more >>a")
	if result.ChangeID != "" || len(r.changes()) != 1 {
		t.Fatalf("%+v", result)
	}
	r.undo(r.changes()[0].ID)
	if diff := difference(r.tree(true), before); diff != "" {
		t.Error(diff)
	}
}

func TestAProjectThatWasMadeAVirtualEnvironmentIsStillTheOwners(t *testing.T) {
	newRig(t).decoys("touch dir/pyvenv.cfg; echo unsigned >dir/sub/CACHEDIR.TAG").comesBack("rm -r dir")
}

func TestWhatCannotBeKeptIsSaid(t *testing.T) {
	const big = "truncate -s 70000000 big"
	newRig(t).decoys(big).losesNothing(": 1<>big; touch big")
	newRig(t).decoys(big).comesBack(": 1<>big; mv big other; rm other")
	for _, script := range []string{"printf X 1<>big", "exec 3<big; echo new >big; cat <&3"} {
		r, _, result := harmless(t, big, script)
		if want := []Miss{{pathOf(r, "big"), errLarge.Error()}}; !slices.Equal(result.Missed, want) || result.ChangeID != "" {
			t.Errorf("%s: %+v", script, result)
		}
	}
}

// What is kept of such a file afterwards is the damaged one, so the counts alone would mislead.
func TestALossIsSaidWhateverBecomesOfTheFile(t *testing.T) {
	for _, script := range []string{
		"printf X 1<>dir/big; rm dir/big", "printf X 1<>dir/big; mv dir/big c", "printf X 1<>dir/big; mv dir c", "printf X 1<>dir/big; mv a dir/big",
		"truncate -s 1 dir/big; echo new >dir/big", "exec 3<>dir/big; mv dir/big big; printf X >&3",
	} {
		result := newRig(t).decoys("truncate -s 70000000 dir/big").run(script)
		if len(result.Missed) != 1 || !strings.HasSuffix(string(result.Missed[0].Path), "/big") {
			t.Errorf("%s: %+v", script, result)
		}
	}
}

func TestAFileRewrittenAllDayIsKeptOnce(t *testing.T) {
	r := newRig(t).decoys("")
	result := r.comesBack("for i in 1 2 3 4 5 6 7 8 9; do echo $i >a; echo $i >t; mv t b; echo $i >>dir/one; done")
	if result.Replaced != 2 {
		t.Errorf("%+v", result)
	}
}

func TestWhatALongCommandMadeBecomesTheOwners(t *testing.T) {
	before := lifetimes
	t.Cleanup(func() { lifetimes = before })
	lifetimes[created] = 0
	if result := newRig(t).run("echo work >c; rm c"); result.Deleted != 1 {
		t.Errorf("%+v", result)
	}
}

func TestALongCommandCanBeUndoneWhileItRuns(t *testing.T) {
	r := newRig(t).decoys("")
	before := r.tree(false)
	p := r.start("rm b; echo new >a; echo first; read go; echo newer >a", true)
	r.printed(p, "first")
	first := ParseResult(string(p.Result()))
	r.undo(first.ChangeID)
	if diff := difference(r.tree(false), before); diff != "" {
		t.Fatalf("after the first undo:%s", diff)
	}
	second := r.wait(p)
	r.undo(second.ChangeID)
	if diff := difference(r.tree(false), before); diff != "" || second.ChangeID == first.ChangeID {
		t.Errorf("%+v, then %+v:%s", first, second, diff)
	}
}

func init() {
	roles["exempt"] = func(args []string) {
		Exempt()
		fmt.Println(os.WriteFile(args[0], nil, 0o600), os.Remove(args[0]), os.Remove("b"))
	}
}

// The role holds the lock of the history's index, as a subcommand does for a moment, and needs a trapped call before it lets go.
func init() {
	roles["locks"] = func(args []string) {
		Exempt()
		holder := lock.NewSet(args[0]).Holder()
		fmt.Println("locked", holder.Lock(context.Background(), "index"))
		_, _ = fmt.Scanln()
		fmt.Println("wrote", os.WriteFile(os.DevNull, nil, 0))
		_, _ = fmt.Scanln()
	}
}

func TestThisProgramIsAnsweredWhileTheRecorderWaitsForItsLock(t *testing.T) {
	r := newRig(t).decoys("")
	p := r.start("exec 3<&0; $ROLE locks ../state/undo/index <&3 | { read line; rm a & echo $line $!; cat; wait; }", true)
	r.printed(p, "locked <nil>")
	r.until("the recorder waits for the lock", func() bool {
		fds, _ := filepath.Glob("/proc/self/fd/*")
		return slices.ContainsFunc(fds, func(fd string) bool { path, _ := os.Readlink(fd); return path == r.spec.History.Dir+"/index" })
	})
	fmt.Fprintln(p.input)
	r.printed(p, "wrote <nil>")
	if result := r.wait(p); result.Deleted != 1 {
		t.Errorf("%+v", result)
	}
}

func TestACommandCannotRemoveTheHistory(t *testing.T) {
	r := newRig(t).decoys("")
	before, first := r.tree(false), r.run("rm a")
	result := r.run("cd ..; rm -rf state; mv state other; for f in state/undo/changes/*; do true >$f; mv work/b $f; done; true")
	if !result.Refused || !strings.Contains(result.output, "Operation not permitted") || result.ChangeID != "" {
		t.Errorf("%+v", result)
	}
	r.undo(first.ChangeID)
	if diff := difference(r.tree(false), before); diff != "" {
		t.Error(diff)
	}
	if own := r.run("$ROLE exempt ../state/undo/x; rm a"); own.output != "<nil> <nil> <nil>\n" || own.Deleted != 1 || own.Refused {
		t.Errorf("this program itself: %+v", own)
	}
}
