package spelling

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func folder(t *testing.T, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		_ = os.MkdirAll(filepath.Dir(dir+"/"+name), 0o755)
		if err := os.WriteFile(dir+"/"+name, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestEveryShownNameLeadsBackToItsOwnFile(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", "e\u0301", " ", "\n", "\u202f", `"`, `\`, `\xff`, `\x5c`, `\n`,
		"\xff", "\xc3", "\xa9", "\ufffd", " -> ", "'"}
	var names []string
	for range 1000 {
		name := ""
		for range 1 + r.IntN(3) {
			name += pieces[r.IntN(len(pieces))]
		}
		names = append(names, name)
	}
	dir := folder(t, names...) + "/"
	f := NewFinder(t.Context(), nil)
	for _, name := range names {
		shown := Show(name)
		if got := f.Meant(dir + shown); got != dir+name || !utf8.ValidString(shown) {
			t.Errorf("%q is shown as %q, which leads to %q", name, shown, got)
		}
		line, back := Line(shown), ""
		if line == shown {
			continue
		}
		if json.Unmarshal([]byte(line), &back) != nil || back != shown || strings.ContainsFunc(line, invisible) {
			t.Errorf("%q is quoted as %s", shown, line)
		}
		// Sent back with its quotes, it is still that file, unless another really has that name.
		if got := f.Meant(dir + line); got != dir+name && !f.exists(dir+line) {
			t.Errorf("%q is quoted as %s, which leads to %q", name, line, got)
		}
	}
}

func TestOnlyASureEquivalentIsOpened(t *testing.T) {
	dir := folder(t, "cafe\u0301/\u304b\u3099.txt", "두", "a\nb", "bad\xff/f", "x y/z", `lit\xff`, "plain", "\u1e69", "s\u0323\u0307")
	for given, want := range map[string]string{
		"café/が.txt": "cafe\u0301/\u304b\u3099.txt", "café/new/": "cafe\u0301/new/", "\u1103\u116e": "두",
		`a\nb`: "a\nb", `bad\xff/new`: "bad\xff/new", `"x y"/z`: "x y/z", `"x y/z"`: "x y/z", `gone\xfe`: "gone\xfe", `lit\xff`: `lit\xff`,
		`"plain"`: "", "CAFÉ": "", "s\u0307\u0323": "", `dev\x2ddisk`: "", `new\nname`: "", `\xc3\xa9`: "",
	} {
		if want == "" {
			want = given
		}
		if got := NewFinder(t.Context(), nil).Meant(dir + "/" + given); got != dir+"/"+want {
			t.Errorf("%q leads to %q, not %q", given, got, want)
		}
	}
}

func TestNearMissesAreSuggested(t *testing.T) {
	dir := folder(t, "Shot 9.41\u202fAM.png", "README.md", "My Docs/Résumé.pdf", "it’s.txt", "ｆｕｌｌ",
		"app.yaml", "app.json", "IMG_0042.jpg", "tail ")
	for given, want := range map[string]string{
		"Shot 9.41 AM.png": "Shot 9.41\u202fAM.png", "readme.md": "README.md", "RAEDME.md": "README.md", "README": "README.md",
		"README.md\n": "README.md", `"README.md"`: "README.md", "my-docs/resume.pdf": "My Docs/Résumé.pdf", `My\ Docs`: "My Docs",
		"My%20Docs": "My Docs", `My Docs\Résumé.pdf`: "My Docs/Résumé.pdf", "it's.txt": "it’s.txt", "full": "ｆｕｌｌ", "tail": "tail ",
		"app.toml": "app.json|app.yaml", "IMG_0043.jpg": "", "unrelated": "", "app.yaml": "",
	} {
		got := strings.Join(NewFinder(t.Context(), nil).Suggest(dir+"/"+given), "|")
		got = strings.ReplaceAll(got, dir+"/", "")
		if got != want {
			t.Errorf("for %q: %q, not %q", given, got, want)
		}
	}
}

func TestOnlyJunkNamesHaveAFlaw(t *testing.T) {
	for _, name := range []string{"a\n", " a", "a\tb", "\ufeffa", `"a"`, "a'", `src\a`, "{src,docs}",
		"$OUT", "${x}", "~", "~me", "*.txt", "C:"} {
		if Flaw(name) == "" {
			t.Errorf("%q passes", name)
		}
	}
	for _, name := range []string{"a b", "it's.txt", "[id].tsx", "$slug.tsx", "{{name}}", "a~", "~$a.docx",
		"照片.jpg", "10:30.log", "👨\u200d👩"} {
		if flaw := Flaw(name); flaw != "" {
			t.Errorf("%q %s", name, flaw)
		}
	}
}
