package guard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
)

// No test here runs a command: the strings are only judged.

type example struct{ section, command string }

func examples(t testing.TB, file string) []example {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	var all []example
	section := ""
	for line := range strings.SplitSeq(string(data), "\n") {
		if len(line) > 2 && line[0] == '[' && line[1] >= 'a' && strings.HasSuffix(line, "]") {
			section = strings.Trim(line, "[]")
		} else if section != "" && line != "" {
			all = append(all, example{section, strings.ReplaceAll(line, "⏎", "\n")})
		}
	}
	if len(all) == 0 {
		t.Fatalf("%s holds no examples", file)
	}
	return all
}

// phone lays out Termux's folders in a temporary one, and returns a guard for them and a project below home.
func phone(t testing.TB) (g *Guard, project string) {
	t.Helper()
	top := t.TempDir()
	home, prefix := top+"/files/home", top+"/files/usr"
	project = home + "/project"
	err := errors.Join(
		os.MkdirAll(project, 0o700), os.MkdirAll(prefix+"/tmp", 0o700), os.Mkdir(home+"/storage", 0o700),
		os.Mkdir(top+"/shared", 0o700), os.Symlink(top+"/shared", home+"/storage/shared"),
		os.Symlink("..", project+"/link-to-home"), os.Symlink("/dev/sdz", project+"/link-to-disk"),
		os.Symlink("loop", project+"/loop"))
	if err != nil {
		t.Fatal(err)
	}
	return New(Options{Home: home, Prefix: prefix, Env: []string{"TMPDIR=" + prefix + "/tmp"}}), project
}

func ruleOf(t testing.TB, err error) Rule {
	t.Helper()
	if err == nil {
		return ""
	}
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || refusal.Rule == "" || refusal.Reason == "" || strings.ContainsAny(refusal.Reason, "\n\x1b") {
		t.Fatalf("not a well-formed refusal: %#v", err)
	}
	return refusal.Rule
}

func TestAccidentsAreRefusedByTheirRule(t *testing.T) {
	g, project := phone(t)
	for _, e := range examples(t, "refused.txt") {
		if err := g.Command(e.command, "", project); ruleOf(t, err) != Rule(e.section) {
			t.Errorf("%q: got %v, want rule %s", e.command, err, e.section)
		}
	}
}

func TestEverydayCommandsAreAllowed(t *testing.T) {
	g, project := phone(t)
	for _, e := range examples(t, "allowed.txt") {
		if err := g.Command(e.command, "", project); err != nil {
			t.Errorf("%q: %v", e.command, err)
		}
	}
}

func TestTermuxFoldersAreProtectedWithoutAnySetUp(t *testing.T) {
	g := New(Options{Home: t.TempDir()})
	for command, want := range map[string]Rule{
		"rm -rf ${PREFIX}": WipePrefix, "rm -rf ~/storage/shared/*": WipeStorage, "rm -rf $HOME": WipeHome,
		"rm -rf ~/storage/shared/old": "", "rm -rf *": "",
	} {
		if err := g.Command(command, "", ""); ruleOf(t, err) != want {
			t.Errorf("%q: got %v, want %q", command, err, want)
		}
	}
}

func TestCommandsThatStartAtHome(t *testing.T) {
	g, _ := phone(t)
	for command, want := range map[string]Rule{
		"git status; cd nope; rm -rf *": WipeHome, "npm test\ncd t\nrm -rf *": WipeHome, "mkdir other; cd nope/deep; rm -rf *": WipeHome,

		"git status; cd nope && rm -rf *": "", "git clone host:me/work.git; cd work; rm -rf *": "",
		"unzip -q app-1.2.zip; cd app-1.2/build; rm -rf *": "", "./setup; cd out; rm -rf *": "", "tar xf *.tgz; cd src; rm -rf *": "",
		"cargo build --target-dir=out; cd out; rm -rf *": "",
	} {
		if err := g.Command(command, "", g.home); ruleOf(t, err) != want {
			t.Errorf("%q: got %v, want %q", command, err, want)
		}
	}
}

func TestTheCallsVariablesAreJudged(t *testing.T) {
	g, project := phone(t)
	if err := g.Command(`sh -c 'rm -rf "$OUT"'`, "", project, "OUT="+g.home); ruleOf(t, err) != WipeHome {
		t.Errorf("OUT is home: got %v", err)
	}
	if err := g.Command(`rm -rf "$OUT"/* ~`, "", project, "OUT=build", "HOME="+project); err != nil {
		t.Error(err)
	}
}

func TestARefusalSaysWhatToDoInstead(t *testing.T) {
	g, _ := phone(t)
	for command, want := range map[string]string{"rm -rf /sdcard/DCIM": "use delete_path", "cd nope; rm -rf *": "join the two with &&"} {
		if err := g.Command(command, "", g.home); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", command, err)
		}
	}
}

func TestALongCommandNeedsLittleMemory(t *testing.T) {
	g, project := phone(t)
	for _, c := range [][3]string{
		{"", "a;", ""}, {"", "a|", "a"}, {"echo ", "a ", ""}, {"echo ", "$a", ""}, {"{ ", "a\n", "}"}, {"echo $((", "1+", "1))"},
	} {
		command := c[0] + strings.Repeat(c[1], 500_000/len(c[1])) + c[2]
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := g.Command(command, "", project)
		runtime.ReadMemStats(&after)
		// This counts garbage too, so the peak is lower.
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; err != nil || allocated > 48 {
			t.Errorf("%q: %d MiB, %v", c, allocated, err)
		}
	}
}

func TestTheCallsFolderAndStdinAreJudged(t *testing.T) {
	g, project := phone(t)
	for _, c := range []struct {
		command, stdin, cwd string
		want                Rule
	}{
		{"rm -rf *", "", g.home, WipeHome},
		{"rm -rf *", "", project + "/link-to-home", WipeHome},
		{"find -delete", "", g.prefix, WipePrefix},
		{"cd build && rm -rf *", "", g.home, ""},
		{"find . -name '*.o' -delete", "", g.home, ""},
		{"sh", "ls\nreboot\n", project, Power},
		{"cat | sudo bash", "reboot", project, Power},
		{"xargs rm -rf", "/\n", project, WipeRoot},
		{"cat", "reboot", project, ""},
		{"sh build.sh", "reboot", project, ""},
		{"sh < build.sh", "reboot", project, ""},
	} {
		if err := g.Command(c.command, c.stdin, c.cwd); ruleOf(t, err) != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestPathProtectsRootsButNotLinksToThem(t *testing.T) {
	g, project := phone(t)
	for abs, want := range map[string]Rule{
		"/": WipeRoot, "//": WipeRoot, g.home: WipeHome, g.home + "/": WipeHome, filepath.Dir(g.home): WipeHome,
		g.prefix: WipePrefix, "/sdcard": WipeStorage, "/storage/EMULATED/0": WipeStorage,
		project + "/..": WipeHome, project + "/link-to-home/../usr": WipePrefix,
		g.home + "/../../shared": WipeStorage,

		project: "", project + "/link-to-home": "", project + "/link-to-home/": "", g.home + "/storage/shared/": "",
		g.home + "/*": "", g.home + "2": "", "/sdcard/DCIM": "", project + "/loop/x": "",
	} {
		if err := g.Path(abs); ruleOf(t, err) != want {
			t.Errorf("%s: got %v, want %q", abs, err, want)
		}
	}
}

func TestPathNamesTheOneAmongManyThatIsRefused(t *testing.T) {
	g, project := phone(t)
	var paths []string
	for i := range 5000 {
		paths = append(paths, fmt.Sprint(project, "/", i))
	}
	err := g.Path(append(paths, project+"/..")...)
	if ruleOf(t, err) != WipeHome || !strings.Contains(err.Error(), `/project/.." is `) || g.Path(paths...) != nil {
		t.Errorf("got %v", err)
	}
}

func TestARefusalNamesTheProgramAndTheResolvedPath(t *testing.T) {
	err := New(Options{}).Command(`sudo rm -rf "$HOME/$UNSET"/*`, "", "/")
	want := `rule wipe-home: rm would delete "` + termuxHome + `/*", the contents of the home folder`
	if err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestALongCommandIsJudgedToItsEnd(t *testing.T) {
	g, project := phone(t)
	long := func(unit string) string { return strings.Repeat(unit, 200_000/len(unit)) }
	for _, start := range []string{
		long("true\n"), long("make && "), long("cat | "), "rm -f " + long("some-file.o ") + ";",
		"cat > x <<EOF\n" + long("text\n") + "EOF\n", strings.Repeat("sudo ", 50),
	} {
		if err := g.Command(start+"reboot", "", project); ruleOf(t, err) != Power {
			t.Errorf("%.20q...: got %v", start, err)
		}
	}
}

func TestNoInputExhaustsTheStackOrRunsForEver(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(16 << 20))
	g, project := phone(t)
	var inputs []string
	for _, unit := range []string{
		"( ", "(", "$(", "{ ", "${a:-", `"$(`, "$((", "if ", "! ", "eval ", "sudo ", "f() ", "a=$a$a$HOME;", "{a,b}",
	} {
		inputs = append(inputs, strings.Repeat(unit, 200_000/len(unit)))
	}
	inputs = append(inputs,
		"echo $(("+strings.Repeat("1+", 100_000)+"1))",
		"[[ "+strings.Repeat("a && ", 40_000)+"a ]]",
		"if a; then b; "+strings.Repeat("elif a; then b; ", 10_000)+"fi",
		"echo "+strings.Repeat("{a,b}", 200),
		strings.Repeat("for a in 1 2 3 4 5 6 7 8; do ", 30)+"rm -r x"+strings.Repeat("; done", 30),
		"a=(x);"+strings.Repeat(`a=("${a[@]}" "${a[@]}");`, 100),
		`s='eval "$s"; eval "$s"'; eval "$s"`,
		strings.Repeat(" ", maxScript-len("rm -rf ~/"))+"rm -rf ~/build",
		strings.Repeat("a;", maxTreeBytes/300-2)+"rm -rf ~/build/a/b/c/d/e/f",
		strings.Repeat("(", 16<<20))
	for _, input := range inputs {
		if err := g.Command(input, "", project); err != nil {
			t.Errorf("%.30q...: %v", input, err)
		}
	}
	if err := g.Command("reboot\n"+inputs[0], "", project); ruleOf(t, err) != Power {
		t.Errorf("a statement before the deep one: got %v", err)
	}
}

func FuzzCommand(f *testing.F) {
	for _, e := range append(examples(f, "refused.txt"), examples(f, "allowed.txt")...) {
		f.Add(e.command, "/\n")
	}
	g, project := phone(f)
	f.Fuzz(func(t *testing.T, command, stdin string) {
		ruleOf(t, g.Command(command, stdin, project))
		ruleOf(t, g.Path("/"+command))
		if strings.ContainsAny(command, "'\x00") {
			return
		}
		if err := g.Command("echo '"+command+"'", stdin, project); err != nil {
			t.Errorf("quoted text was refused: %v", err)
		}
	})
}

func BenchmarkPlainCommand(b *testing.B) {
	g, project := phone(b)
	for b.Loop() {
		if err := g.Command("true", "", project); err != nil {
			b.Fatal(err)
		}
	}
}
