package testenv

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// updating is set by `UPDATE=1 go test ./...`, which rewrites the generated files.
func updating() bool { return os.Getenv("UPDATE") != "" }

// Generated fails if the file at path does not hold want.
func Generated(t testing.TB, path, want string) {
	t.Helper()
	if updating() {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s is out of date; run this test with UPDATE=1", path)
	}
}

// Promised checks names that users rely on against the list at path, which may only grow.
func Promised(t testing.TB, path string, offered []string) {
	t.Helper()
	text, _ := os.ReadFile(path) // Generated reports a missing list
	for line := range strings.Lines(string(text)) {
		if name := strings.TrimSpace(line); !slices.Contains(offered, name) {
			t.Fatalf("%q was offered before and must keep working", name)
		}
	}
	Generated(t, path, strings.Join(slices.Compact(slices.Sorted(slices.Values(offered))), "\n")+"\n")
}
