//go:build linux

package vm

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"termux-mcp/internal/base/quote"
)

// serve starts the daemon, with asapp's flags, and waits until it answers.
func (m *machine) serve(flags ...string) {
	m.t.Helper()
	m.asRoot(fmt.Sprintf(`
		mkfifo /tmp/output$$
		asapp %s /bin/termux-mcp serve >/tmp/output$$ 2>&1 &
		echo $! >/tmp/daemon.pid
		exec 3</tmp/output$$
		while read -r line <&3; do
			case $line in */mcp) cat <&3 >/dev/null & exit ;; esac
			echo "$line"
		done
		exit 1`, strings.Join(flags, " ")))
}

func (m *machine) killDaemon() {
	m.t.Helper()
	m.asRoot(`read -r pid </tmp/daemon.pid; kill -9 $pid; while [ -e /proc/$pid/fd/0 ]; do sleep 0.01; done`)
}

// result has the fields of the replies that these tests read.
type result struct {
	ExitCode  int    `json:"exit_code"`
	SessionID string `json:"session_id"`
	ChangeID  string `json:"change_id"`

	Running                               bool
	Deleted, Replaced, Moved, Count       int
	Stdout, Stderr, Screen, Content, Note string
	Changes                               []result
}

// call makes a tool call that must succeed. The arguments are JSON, formatted as by Sprintf.
func (m *machine) call(tool, arguments string, values ...any) result {
	m.t.Helper()
	request := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, fmt.Sprintf(arguments, values...))
	body := m.asRoot(`read -r token </data/home/.local/state/termux-mcp/token
		wget -qO- --header "Authorization: Bearer $token" --header 'Content-Type: application/json' --post-data ` +
		quote.Shell(request) + ` 'http://127.0.0.1:8088/mcp?replies=json'`)
	var reply struct {
		Result struct{ Content []struct{ Text string } }
	}
	var r result
	if json.Unmarshal([]byte(body), &reply) != nil || len(reply.Result.Content) == 0 || json.Unmarshal([]byte(reply.Result.Content[0].Text), &r) != nil {
		m.t.Fatalf("%s: %s", request, body)
	}
	return r
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\ngot  %#v\nwant %#v", what, got, want)
	}
}
