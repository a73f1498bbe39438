//go:build linux

package packaging

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Checking types from source takes a small part of the time that a first build for another system does.
func TestTheProgramTypeChecksForMacOSAndWindows(t *testing.T) {
	slow(t)
	t.Parallel()
	for system, arch := range map[string]string{"darwin": "arm64", "windows": "amd64"} {
		loaded := must(packages.Load(&packages.Config{
			Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes,
			Dir:  checkout(), Env: append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0"),
			ParseFile: parseOnlyOurBodies,
		}, "."))
		for pkg := range packages.Postorder(loaded) {
			if strings.HasPrefix(pkg.PkgPath, "termux-mcp") && len(pkg.Errors) > 0 {
				t.Errorf("%s would not compile for %s: %v", pkg.PkgPath, system, pkg.Errors)
			}
		}
	}
}

// parseOnlyOurBodies drops the function bodies of libraries, whose declarations are all that our code needs.
func parseOnlyOurBodies(fset *token.FileSet, name string, source []byte) (*ast.File, error) {
	file, err := parser.ParseFile(fset, name, source, parser.SkipObjectResolution)
	if err != nil || strings.HasPrefix(name, checkout()+"/") {
		return file, err
	}
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			function.Body = nil
		}
	}
	return file, nil
}
