package spelling

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"
)

// Whatever a file is called, the name that is shown is one line of UTF-8, and leads back to the file.
func FuzzName(f *testing.F) {
	for _, name := range []string{"caf\xe9", `a\xe9`, "cafe\u0301", "two\nlines", `"quoted"`} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		path := t.TempDir() + "/" + name
		if strings.Contains(name, "/") || os.WriteFile(path, nil, 0o600) != nil {
			return
		}
		shown := Show(path)
		if line := Line(shown); !utf8.ValidString(line) || strings.ContainsAny(line, "\r\n") {
			t.Errorf("%q is shown as %q", name, line)
		}
		if meant := NewFinder(t.Context(), nil).Meant(shown); meant != path {
			t.Errorf("%q is shown as %q, which leads to %q", path, shown, meant)
		}
	})
}
