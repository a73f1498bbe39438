package e2e

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

// slow marks a test that takes long and shows nothing more under the race detector.
func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow")
	}
}

func inClients(name string) string {
	path, _ := filepath.Abs(filepath.Join("clients", name))
	return path
}

// node is the command line for a script that uses the official TypeScript clients.
func node(t *testing.T, script string, argv ...string) []string {
	t.Helper()
	if slow(t); !exists(inClients("node_modules")) {
		testenv.Missing(t, "run `npm ci` in internal/test/e2e/clients")
	}
	return append([]string{testenv.Need(t, "node"), inClients(script)}, argv...)
}

// drive runs a client script, which must succeed, and does what it asks for on the way.
func (h *home) drive(argv []string, asked map[string]func()) {
	h.t.Helper()
	cmd, said := h.command(argv...), &transcript{}
	cmd.Stderr = said
	in, err := cmd.StdinPipe()
	must(h.t, err)
	out, err := cmd.StdoutPipe()
	must(h.t, err)
	must(h.t, cmd.Start())
	defer time.AfterFunc(3*patience, func() { _ = cmd.Process.Kill() }).Stop()
	defer in.Close()
	for lines := bufio.NewScanner(out); lines.Scan(); fmt.Fprintln(said, lines.Text()) {
		if what, ok := strings.CutPrefix(lines.Text(), "ask "); ok {
			asked[what]()
			fmt.Fprintln(in)
		}
	}
	if err := cmd.Wait(); err != nil {
		h.t.Fatalf("%q: %v\n%s", argv, err, said)
	}
}

func TestTheTypeScriptClientFixesAProjectAcrossAKill(t *testing.T) {
	script := node(t, "job.mjs")
	// With the tester's cache and flags, the standard library is compiled already.
	settings, err := exec.Command(testenv.Need(t, "go"), "env", "GOCACHE", "GOFLAGS").Output()
	must(t, err)
	cache, flags, _ := strings.Cut(strings.TrimSpace(string(settings)), "\n")
	d := start(t, "GOCACHE="+cache, "GOFLAGS=-count=1 -vet=off "+flags)
	d.write("project/go.mod", "module project\n\ngo 1.26\n")
	d.write("project/add.go", "package project\n\nfunc Add(a, b int) int { return a - b }\n")
	d.write("project/add_test.go", `package project

import "testing"

func TestAdd(t *testing.T) {
	for i := range 5000 {
		if t.Log("case", i); Add(i, 1) != i+1 {
			t.Fatal("Add is wrong")
		}
	}
}
`)
	d.drive(append(script, d.base+"/mcp", d.auth), map[string]func(){"restart": func() { d.killAndRestart() }})
	contains(t, d.read("project/add.go")+d.read("project/NOTES"), "a + b", "subtracted")
}

func TestTheTypeScriptClientUsesEveryToolOverStdio(t *testing.T) {
	h, _ := onPhone(t)
	h.drive(node(t, "every-tool.mjs", program, "stdio", "--toolsets", "all"), nil)
}

func TestTheSecondTypeScriptClientSpeaksTheNewRevision(t *testing.T) {
	d := start(t)
	d.drive(node(t, "modern.mjs", d.base+"/mcp", d.auth), nil)
	d.drive(node(t, "modern.mjs", program, "stdio"), nil)
	newHome(t, "MCP_AUTH_TOKEN="+d.auth).drive(node(t, "modern.mjs", program, "bridge", d.base, "--pin", d.pin()), nil)
}

func TestThePythonClientWorks(t *testing.T) {
	slow(t)
	python := testenv.Need(t, "python3")
	if exec.Command(python, "-c", "import mcp").Run() != nil {
		testenv.Missing(t, "python3 lacks the mcp package")
	}
	d := start(t)
	d.drive([]string{python, inClients("client.py"), d.base + "/mcp", d.auth}, nil)
}

func TestConformanceScenarios(t *testing.T) {
	suite := node(t, "node_modules/.bin/conformance", "server")
	if exec.Command(suite[0], "-e", "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)").Run() != nil {
		testenv.Missing(t, "the conformance suite needs Node 22")
	}
	// The suite cannot send a header, and rebinding matters only where there is no token.
	guarded, open := start(t), newHome(t, "MCP_NO_AUTH=1").serve()
	for _, scenario := range []string{
		"server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection",
	} {
		url := guarded.base + "/mcp/" + guarded.auth
		if strings.HasPrefix(scenario, "dns") {
			url = open.base + "/mcp"
		}
		guarded.drive(slices.Concat(suite, []string{"--url", url, "--scenario", scenario}), nil)
	}
}
