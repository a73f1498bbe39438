//go:build unix

package cli_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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
	smoke, err := filepath.Abs("../../scripts/smoke.sh")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("SETTINGS", filepath.Join(env.WorkDir, ".config/termux-mcp/env"))
			env.Setenv("STATE", filepath.Join(env.WorkDir, ".local/state/termux-mcp"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("SMOKE", smoke)
			env.Setenv("TZ", "UTC")
			env.Values["t"] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"await-daemon": awaitDaemon, "call": call, "needs-recorder": needsRecorder, "refused": refused,
		},
	})
}

// await-daemon waits until the daemon listens, and sets $PORT.
func awaitDaemon(ts *testscript.TestScript, _ bool, _ []string) {
	for deadline := time.Now().Add(time.Minute); ts.Exec("termux-mcp", "status") != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("the daemon did not start")
		}
	}
	ts.Setenv("PORT", regexp.MustCompile(`:(\d+)/mcp`).FindStringSubmatch(ts.ReadFile("stdout"))[1])
}

// needs-recorder skips the transcript where commands cannot be undone.
func needsRecorder(ts *testscript.TestScript, _ bool, _ []string) {
	if ts.Exec("termux-mcp", "keeper", "--self-test") != nil {
		ts.Value("t").(testscript.T).Skip(ts.ReadFile("stdout"))
	}
}

// refused TEXT [NAME=VALUE…] ARG… expects termux-mcp to exit with 2, with TEXT on stderr and nothing on stdout.
func refused(ts *testscript.TestScript, _ bool, args []string) {
	want, rest := args[0], slices.Clone(args[1:])
	settings := slices.IndexFunc(rest, func(arg string) bool { return !strings.Contains(arg, "=") })
	exit, _ := errors.AsType[*exec.ExitError](ts.Exec("env", slices.Insert(rest, settings, "termux-mcp")...))
	if exit == nil || exit.ExitCode() != 2 || ts.ReadFile("stdout") != "" || !strings.Contains(ts.ReadFile("stderr"), want) {
		ts.Fatalf("it was not refused with %q", want)
	}
}

// call TOOL JSON is an agent's call to the daemon. The reply is its stdout, and $ID the session or change that it names.
func call(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("termux-mcp", "status"))
	url := regexp.MustCompile(`http://\S+`).FindString(ts.ReadFile("stdout"))
	ts.Check(ts.Exec("termux-mcp", "token"))
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, args[0], args[1])
	response, err := http.Post(url+"/"+strings.TrimSpace(ts.ReadFile("stdout")), "application/json", strings.NewReader(body))
	ts.Check(err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	ts.Check(err)
	if id := regexp.MustCompile(`(?:session|change)_id=([\w-]+)`).FindSubmatch(reply); id != nil {
		ts.Setenv("ID", string(id[1]))
	}
	_, _ = ts.Stdout().Write(reply)
}
