//go:build linux

package packaging

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Checking types from source takes a tenth of the time that a first build for another system does.
func TestTheProgramTypeChecksForMacOSAndWindows(t *testing.T) {
	slow(t)
	for system, arch := range map[string]string{"darwin": "arm64", "windows": "amd64"} {
		env := append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0")
		loaded := must(packages.Load(&packages.Config{Mode: packages.LoadAllSyntax, Dir: checkout(), Env: env}, "."))
		if packages.PrintErrors(loaded) > 0 {
			t.Errorf("it would not compile for %s", system)
		}
	}
}
