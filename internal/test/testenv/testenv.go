// Package testenv holds what tests need from the machine they run on.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Need returns the path of a program in PATH. Without it the test is Missing.
func Need(t testing.TB, program string) string {
	t.Helper()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path := filepath.Join(dir, program)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	Missing(t, program+" is not installed")
	return ""
}

// Missing skips the test on a user's machine and fails it in CI, where a skip would hide a lost check.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}
