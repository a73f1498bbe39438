//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"termux-mcp/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"termux-mcp": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// TestTranscripts runs each file of testdata in a home of its own.
func TestTranscripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("SETTINGS", filepath.Join(env.WorkDir, ".config/termux-mcp/env"))
			env.Setenv("STATE", filepath.Join(env.WorkDir, ".local/state/termux-mcp"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("TZ", "UTC")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"await-daemon": awaitDaemon},
	})
}

func awaitDaemon(ts *testscript.TestScript, _ bool, _ []string) {
	for deadline := time.Now().Add(time.Minute); ts.Exec("termux-mcp", "status") != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("the daemon did not start")
		}
	}
}
