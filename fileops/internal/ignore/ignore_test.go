package ignore

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestNestedIgnoreFilesAreAppliedUpToTheLimits(t *testing.T) {
	for name, c := range map[string]struct {
		filler  string
		applied int
	}{
		"many lines": {strings.Repeat("x\n", 2000), 2},
		"long lines": {strings.Repeat("x", 80<<10), 3},
		"many files": {"", maxFiles},
	} {
		dir, rules := t.TempDir(), Rules{}
		for depth := range maxFiles + 1 {
			own := fmt.Sprint("hidden", depth)
			if err := os.WriteFile(dir+"/.gitignore", []byte(own+"\n"+c.filler), 0o600); err != nil {
				t.Fatal(err)
			}
			err := rules.Read(nil, dir, ".gitignore")
			if want := depth < c.applied; (err == nil) != want || rules.Hides(own, false) != want || !rules.Hides("hidden0", false) {
				t.Errorf("%s, at depth %d: %v", name, depth, err)
			}
			rules = rules.Below("sub")
		}
	}
}
