package search

import (
	"os"
	"strings"
	"testing"
)

func remarks(t *testing.T, q Query) string {
	t.Helper()
	return strings.ReplaceAll(strings.Join(Remarks(t.Context(), q, run(t, q)), " "), q.Root+"/", "")
}

func TestAnEmptySearchNamesWhatWouldHaveMatched(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{"app/src/main.go": "Hello print(x)\nalpha beta\ncafe\u0301", "my.notes.md": "",
		"ru": "привет мир", "wide": "\x60\x4f\x7d\x59\x16\x4e\x4c\x75"})
	for want, q := range map[string]Query{
		`ignore_case=true`:                {Text: "hello"},
		`regex=true`:                      {Text: "alpha|gamma"},
		`regex=false`:                     {Text: "print(x)", Regex: true},
		`text="alpha|gamma" regex=true`:   {Text: `alpha\|gamma`},
		`text="\\bbeta\\b"`:               {Text: `\<beta\>`, Regex: true},
		`text="al.*ta" regex=true`:        {Text: "al*ta"},
		`text="ALPHA" regex=true ignore_`: {Text: "/ALPHA/i"},
		`text="alpha"`:                    {Text: `"alpha"`},
		"text=\"caf(e\u0301)\"":           {Text: "caf(é)", Regex: true},
		`text="alpha[\\t\\pZ]+beta"`:      {Text: "alpha  beta"},
		`name in place of text`:           {Text: "main.go"},
		`name="**/src/*.go"`:              {Name: "src/*.go"},
		`name="{*.go,*.rs}"`:              {Name: "*.go, *.rs", Text: "alpha"},
		`name="*.go"`:                     {Name: `.*\.go$`},
		`name="*.{go,rs}"`:                {Name: `\.(go|rs)$`},
		`name="*notes*"`:                  {Name: "notes*"},
		`name="src/main"`:                 {Name: `src\main`},
		`text="мир"`:                      {Text: `\bмир\b`, Regex: true},
		`text="^[\\pL\\pN_]+ мир"`:        {Text: `^\w+ мир`, Regex: true},
		`no encoding`:                     {Text: "привет", Encoding: "gbk"},
		`encoding=utf-16le`:               {Text: "你好"},
		`no type`:                         {Name: "main", Type: "dir"},
	} {
		q.Root = root
		if got := remarks(t, q); !strings.HasPrefix(got, "With "+want) || !strings.Contains(got, "there is a match") {
			t.Errorf("want %s, got %q", want, got)
		}
	}
	for want, q := range map[string]Query{
		"": {Text: "absent"},
		"No file matches name, so no text was searched.": {Name: "*.rs", Text: "alpha"},
		"offset is past the last match, as there are 1.": {Text: "alpha", Offset: 5},
	} {
		q.Root = root
		if got := remarks(t, q); got != want {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestAnEmptySearchAcrossLinesSaysThatItGoesByLine(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{"f": "foo\nbar\n"})
	for text, want := range map[string]bool{
		`(?s)foo.*bar`: true, `foo[\s\S]*bar`: true, `foo(.|\n)+bar`: true, `foo[\r\n]+bar`: true, `foo\n?bar`: true,
		`foo.*bar`: false, `foo\s+baz`: false, `foo[^\n]+bar`: false,
	} {
		if got := remarks(t, Query{Root: root, Text: text, Regex: true}); strings.Contains(got, "Each line is searched alone") != want {
			t.Errorf("%s: %q", text, got)
		}
	}
}

func TestAnEmptySearchSaysWhatItLeftOut(t *testing.T) {
	top := write(t, t.TempDir(), map[string]string{
		"home/.git/HEAD": "", "home/.gitignore": ".env\n*.log\n", "home/.env": "KEY=1", "home/a.log": "", "home/bin": "\x00KEY",
		"home/gbk": "\xc4\xe3\xba\xc3 hi", "home/wide": "\x60\x4f\x7d\x59\x0a\x00", "home/docs/x": "found",
		"sdcard/Download/bill.pdf": "",
	})
	root := top + "/home"
	for link, target := range map[string]string{"downloads": "../sdcard/Download", "inner": "docs", "broken": "nowhere"} {
		must(t, os.Symlink(target, root+"/"+link))
	}
	for _, c := range []struct {
		q    Query
		want []string
	}{
		{Query{Name: "bill"}, []string{"With path=downloads there is a match (downloads/bill.pdf)."}},
		{Query{Name: ".env"}, []string{"Left out without all=true: 2 ignored paths (such as .env).", "path: 1 link (downloads)."}},
		{Query{Text: "KEY"}, []string{"3 ignored paths (such as .env), 2 binary files (such as bin)."}},
		{Query{Text: "你好"}, []string{"read as windows-1252: 1 file (gbk)", "give encoding (gbk,", "encoding=utf-16le: 1 file (wide)"}},
		{Query{Text: `\p{Han}`, Regex: true}, []string{"read as windows-1252: 1 file (gbk)"}},
		{Query{Text: " hi"}, []string{"read as windows-1252: 1 file (gbk)"}},
		{Query{Text: "你好", LegacyEncoding: "gbk"}, []string{"read as gbk"}},
	} {
		c.q.Root = root
		for _, want := range c.want {
			if got := remarks(t, c.q); !strings.Contains(got, want) {
				t.Errorf("want %q in %q", want, got)
			}
		}
	}
	if got := remarks(t, Query{Root: root, Text: "found"}); got != "" {
		t.Errorf("a search that found something says %q", got)
	}
}
