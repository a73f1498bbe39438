package search

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func output(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Need(t, program), args...)
	cmd.Dir = dir
	if program != "go" {
		cmd.Env = []string{"HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v", program, args, err)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func goSource(t testing.TB) string { return filepath.Join(output(t, "", "go", "env", "GOROOT"), "src") }

var sourceQueries = []Query{
	{Text: "ErrUnexpectedEOF"},
	{Text: "func (c *Conn) "},
	{Text: "世界"},
	{Text: `func \w+Timeout\(`, Regex: true},
	{Text: `(?i)deadline exceeded`, Regex: true},
	{Text: `(?i)\bkeep-?alives?\b`, Regex: true},
	{Text: `(?i)ПРИВЕТ|ÜBER|BÜCHER`, Regex: true},
	{Text: `FIXME|XXX|BUG\(`, Regex: true},
	{Text: `^\s+[A-Z][A-Za-z]{20,}\s+[a-z]+$`, Regex: true},
}

func TestContentSearchAgreesWithRipgrep(t *testing.T) {
	root := filepath.Join(goSource(t), "net")
	for _, q := range sourceQueries {
		q.Root, q.MaxResults = root, maxResults
		args := []string{"--line-number", "--hidden", "--no-ignore", "--crlf", "--sort=path", "-e", q.Text}
		if !q.Regex {
			args = append(args, "--fixed-strings")
		}
		want, got := strings.Split(output(t, root, "rg", args...), "\n"), found(t, q)
		if !slices.EqualFunc(got, want, func(got, want string) bool {
			if strings.Contains(got, "…") {
				return slices.Equal(strings.SplitN(got, ":", 3)[:2], strings.SplitN(want, ":", 3)[:2])
			}
			return got == strings.TrimSuffix(want, "\r")
		}) {
			t.Errorf("%q:\n got %q\nwant %q", q.Text, got, want)
		}
	}
}

func BenchmarkGoSource(b *testing.B) {
	root := goSource(b)
	for _, q := range append([]Query{{Name: "*_arm64.s"}}, sourceQueries...) {
		q.Root, q.MaxResults = root, maxResults
		b.Run(q.Name+q.Text, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.ReportMetric(float64(len(run(b, q).Matches)), "matches")
			}
		})
	}
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	root := t.TempDir()
	output(t, root, "git", "init", "-q")
	files := map[string]string{
		".git/info/exclude": "*.tmp\nnotes\n",
		".gitignore":        "\ufeff*.log\r\n!keep.log\r\n/top\r\nbuild/\r\n# note\r\ndoc/**/*.pdf\r\n\\#hash\r\n!b.tmp\r\nspace  \r\n[xy].o",
		"a/.gitignore":      "!build/\n/top\n!x.log\n",
		"a/b/.gitignore":    "*\n!*/\n!*.pdf\n",
		"build/.gitignore":  "!*\n",
	}
	for _, dir := range []string{".", "a", "a/b", "a/b/c", "a/build", "a/d", "build", "doc", "doc/e/f", "g/build"} {
		for name := range strings.FieldsSeq("x.log X.LOG keep.log top a.tmp b.tmp notes m.pdf #hash space x.o z.o .env") {
			files[filepath.Join(dir, name)] = "needle"
		}
	}
	write(t, root, files)
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(root+"/a/d", link))
	for _, dir := range []string{root, root + "/a", root + "/a/b/c", root + "/a/build", root + "/doc/e", link} {
		want := strings.Split(output(t, dir, "git", "ls-files", "--others", "--exclude-standard"), "\n")
		got := found(t, Query{Root: dir, Type: "file", MaxResults: 1000})
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", dir, got, want)
		}
	}
	if n := len(found(t, Query{Root: root, Text: "needle", All: true, MaxResults: 1000})); n != 130 {
		t.Errorf("all found %d of 130", n)
	}
}

func TestEachRepositoryHasItsOwnRules(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{
		".gitignore": "*.log\n", "a.log": "needle",
		"repo/.git/info/exclude": "*.tmp\n", "repo/.git/config": "needle", "repo/a.log": "needle", "repo/a.tmp": "needle",
		"repo/.git/worktrees/w/commondir": "../..\n",
		"w/.git":                          "gitdir: ../repo/.git/worktrees/w\n", "w/sub/a.log": "needle", "w/sub/a.tmp": "needle",
	})
	expect(t, Query{Root: root, Text: "needle"}, "repo/a.log:1:needle", "w/sub/a.log:1:needle")
	expect(t, Query{Root: root + "/w/sub"}, "a.log")
}

func TestAnIgnoredRootIsSearchedAllTheSame(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{
		".git/HEAD": "", ".gitignore": "vendor/\n*.log\n", "vendor/x/a": "needle", "a.log": "needle",
	})
	expect(t, Query{Root: root + "/vendor/x", Text: "needle"}, "a:1:needle")
	expect(t, Query{Root: root + "/a.log", Text: "needle"}, fmt.Sprintf("%s/a.log:1:needle", root))
}
