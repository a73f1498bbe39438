package search

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"termux-mcp/internal/base/confine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, root string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return root
}

func run(t testing.TB, q Query) Result {
	t.Helper()
	res, err := Run(t.Context(), q)
	must(t, err)
	return res
}

// found gives each match as "path" or "path:line:text".
func found(t testing.TB, q Query) (out []string) {
	t.Helper()
	for _, m := range run(t, q).Matches {
		s := strings.TrimPrefix(m.Path, q.Root+"/")
		if m.Line > 0 {
			s += fmt.Sprintf(":%d:%s", m.Line, m.Text)
		}
		out = append(out, s)
	}
	return out
}

func expect(t *testing.T, q Query, want ...string) {
	t.Helper()
	if got := found(t, q); !slices.Equal(got, want) {
		t.Errorf("%+v:\n got %q\nwant %q", q, got, want)
	}
}

func TestNamesMatchBySubstringOrGlobInAnyCase(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{
		"IMG_1.JPG": "", "src/main.go": "x", "src/app/[id].tsx": "", "src/app/main_test.go": "y", "cafe\u0301.txt": "",
	})
	for name, want := range map[string][]string{
		"MAIN":                  {"src/app/main_test.go", "src/main.go"},
		"*.jpg":                 {"IMG_1.JPG"},
		"*.{jpg,tsx}":           {"IMG_1.JPG", "src/app/[id].tsx"},
		"{img_1,main}.{jpg,go}": {"IMG_1.JPG", "src/main.go"},
		"{x,{y,[{m]ain}}.go":    {"src/main.go"},
		"{":                     nil,
		"img_?.*":               {"IMG_1.JPG"},
		"[id].tsx":              {"src/app/[id].tsx"},
		"src/*.go":              {"src/main.go"},
		"./src/*.go":            {"src/main.go"},
		root + "/src/*.go":      {"src/main.go"},
		"**/*.go":               {"src/app/main_test.go", "src/main.go"},
		"app/main":              {"src/app/main_test.go"},
		"*/":                    {"src"},
		"café":                  {"cafe\u0301.txt"},
		"nothing":               nil,
	} {
		expect(t, Query{Root: root, Name: name}, want...)
	}
	expect(t, Query{Root: root, Type: "directory"}, "src", "src/app")
	expect(t, Query{Root: root, Name: "*.go", Text: "x"}, "src/main.go:1:x")
}

func TestMatchesCarryTypeSizeAndTime(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{"a": "hello"})
	when := time.Unix(1_700_000_000, 0)
	must(t, os.Chtimes(root+"/a", when, when))
	for _, q := range []Query{{Root: root, Name: "a"}, {Root: root, Text: "ell"}, {Root: root + "/a"}} {
		if m := run(t, q).Matches[0]; m.Path != root+"/a" || m.Type != "file" || m.Size != 5 || !m.Modified.Equal(when) {
			t.Errorf("%+v: %+v", q, m)
		}
	}
}

func TestALinkedRootIsSearchedButNoInnerLink(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"real/a": "needle"})
	for link, target := range map[string]string{"sdcard": "real", "real/loop": ".", "real/b": "a"} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	expect(t, Query{Root: dir + "/sdcard", Text: "needle"}, "a:1:needle")
	expect(t, Query{Root: dir + "/sdcard", Type: "symlink"}, "b", "loop")
	expect(t, Query{Root: dir + "/real/b", Text: "needle"}, dir+"/real/b:1:needle")
}

func TestAFIFOIsListedButNeverRead(t *testing.T) {
	root := t.TempDir()
	must(t, syscall.Mkfifo(root+"/.gitignore", 0o600))
	pipe, err := os.OpenFile(root+"/.gitignore", os.O_RDWR, 0)
	must(t, err)
	defer pipe.Close()
	_, err = pipe.WriteString(".gitignore\n")
	must(t, err)
	expect(t, Query{Root: root, Type: "other"}, ".gitignore")
	if res := run(t, Query{Root: root, Text: "git", All: true}); len(res.Matches)+res.Skipped > 0 {
		t.Errorf("got %+v", res)
	}
}

func TestCappedResultsAreTheFirstOnesAndOnlyWhenMoreExist(t *testing.T) {
	files := map[string]string{}
	for i := range 300 {
		files[fmt.Sprintf("d%d/e%d/f%d", i%7, i%3, i)] = strings.Repeat("hay\n", i%5*3000) + strings.Repeat("needle\n", i%3)
	}
	root := write(t, t.TempDir(), files)
	for _, q := range []Query{{Root: root, Text: "needle"}, {Root: root, Name: "f"}} {
		q.MaxResults = 1000
		all := found(t, q)
		if len(all) != 300 {
			t.Fatalf("%d matches", len(all))
		}
		for _, q.MaxResults = range []int{1, 2, 7, 100, 299, 300} {
			expect(t, q, all[:q.MaxResults]...)
			if got := run(t, q).Capped; got != (q.MaxResults < 300) {
				t.Errorf("%+v: capped = %v", q, got)
			}
		}
	}
}

func TestPagesJoinToTheWholeResult(t *testing.T) {
	files := map[string]string{}
	for i := range 40 {
		files[fmt.Sprintf("d%d/f%d", i%3, i)] = strings.Repeat("hay\nneedle\n", i%4)
	}
	root := write(t, t.TempDir(), files)
	for _, q := range []Query{{Text: "needle"}, {Text: "needle", Context: 1}, {Text: "needle", FilesOnly: true}, {Name: "f"}} {
		q.Root, q.MaxResults = root, 1000
		want := found(t, q)
		for _, limits := range [][2]int{{1, 0}, {7, 0}, {1000, 500}, {1000, 1}} {
			q.Offset, q.MaxResults, q.MaxBytes = 0, limits[0], limits[1]
			var got []string
			for more := true; more; q.Offset = len(got) {
				got, more = append(got, found(t, q)...), run(t, q).Capped
			}
			if !slices.Equal(got, want) || len(want) < 30 {
				t.Errorf("%+v:\n got %q\nwant %q", q, got, want)
			}
		}
	}
}

func TestFilesOnlyCountsEveryMatchingLine(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{"a": strings.Repeat("Needle\nhay\n", 20_000), "b": "hay", "c": "needle needle"})
	got := run(t, Query{Root: root, Text: "needle", IgnoreCase: true, FilesOnly: true, MaxResults: 2}).Matches
	if len(got) != 2 || got[0].Count != 20_000 || got[1].Count != 1 || got[1].Path != root+"/c" || got[1].Line != 0 {
		t.Errorf("%+v", got)
	}
}

func TestContextStopsAtTheByteCap(t *testing.T) {
	line := strings.Repeat(".", 290) + "\n"
	root := write(t, t.TempDir(), map[string]string{"f": strings.Repeat(strings.Repeat(line, 40)+"needle\n", 500)})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	res := run(t, Query{Root: root, Text: "needle", Context: 20, MaxResults: 5000, MaxBytes: 100_000})
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; len(res.Matches) != 8 || !res.Capped || used > 3<<20 {
		t.Errorf("%d matches took %d bytes", len(res.Matches), used)
	}
}

func TestTheTrashIsSearchedOnlyAsTheRoot(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{confine.TrashName + "/1/a": "needle"})
	expect(t, Query{Root: root, All: true})
	expect(t, Query{Root: root + "/" + confine.TrashName, Text: "needle"}, "1/a:1:needle")
}

func TestADeadlineKeepsWhatWasFoundAndACancelIsAnError(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{"a": "needle\n", "b": "needle\n"})
	if err := os.Truncate(root+"/b", 1<<40); err != nil { // sparse, and minutes of reading
		t.Skip(err)
	}
	q := Query{Root: root, Text: "needle", All: true}
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if res, err := Run(ctx, q); err != nil || !res.TimedOut || res.Capped || len(res.Matches) != 2 || res.Skipped != 0 {
		t.Errorf("got %+v, %v", res, err)
	}
	ctx, cancel = context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, q); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestUnreadableThingsAreSkippedAndCounted(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{"z": "needle", "big/.gitignore": strings.Repeat("#", 256<<10+1)})
	// A path too long to open is unreadable for root too.
	inside, err := os.OpenRoot(root)
	must(t, err)
	defer inside.Close()
	must(t, inside.MkdirAll(strings.Repeat(strings.Repeat("d", 200)+"/", 25), 0o755))
	want := 2
	if os.Getuid() != 0 {
		must(t, os.Mkdir(root+"/closed", 0))
		must(t, os.WriteFile(root+"/secret", []byte("needle"), 0))
		want += 2
		if _, err := Run(t.Context(), Query{Root: root + "/closed"}); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("an unreadable root: %v", err)
		}
	}
	if res := run(t, Query{Root: root, Text: "needle"}); len(res.Matches) != 1 || res.Skipped != want {
		t.Errorf("got %+v, want %d skipped", res, want)
	}
}

func TestBadQueriesNameTheirCause(t *testing.T) {
	root := t.TempDir()
	for want, q := range map[string]Query{
		"missing closing )":       {Root: root, Text: "f(x", Regex: true},
		"look-around":             {Root: root, Text: "a(?=b)", Regex: true},
		"too large":               {Root: root, Text: "(abcdefghijklm){1000}", Regex: true},
		"spans lines":             {Root: root, Text: "a\nb"},
		"searched alone":          {Root: root, Text: `a\nb`, Regex: true},
		"at most 4096":            {Root: root, Text: strings.Repeat("a", 5000)},
		"not a valid glob":        {Root: root, Name: "[a"},
		"groups":                  {Root: root, Name: strings.Repeat("{a,*}", 30)},
		`unknown type "pdf"`:      {Root: root, Type: "pdf"},
		"has no text":             {Root: root, Type: "dir", Text: "a"},
		"context is -1":           {Root: root, Context: -1},
		"max_results is -1":       {Root: root, MaxResults: -1},
		"more than 512 globs":     {Root: root, Name: strings.Repeat("*{a,b,c,d,e,f,g,h}", 4)},
		"offset is -1":            {Root: root, Offset: -1},
		`"klingon" is unknown`:    {Root: root, Encoding: "klingon"},
		"absolute":                {Root: "here"},
		"FIFO, socket or device":  {Root: "/dev/zero", Text: "a"},
		"gone: no such file or d": {Root: root + "/gone"},
	} {
		if _, err := Run(t.Context(), q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	_, err := Run(t.Context(), Query{Root: root + "/gone"})
	if _, ok := errors.AsType[*fs.PathError](err); !ok {
		t.Errorf("%v wraps no PathError", err)
	}
}
