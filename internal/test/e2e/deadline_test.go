package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// timeOutMessage is how the TypeScript SDK gives up on a request.
func timeOutMessage(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled",`+
		`"params":{"requestId":%d,"reason":"McpError: MCP error -32001: Request timed out"}}`, id)
}

func TestAClientsTimeOutEndsOnlyTheWait(t *testing.T) {
	d := start(t)
	const session = "Mcp-Session-Id: mine"
	c := d.dialAndSend(toolCall(7, "run_command", args{"command": "echo early; " + gated, "wait": 300}), session)
	equal(t, d.alive("pid"), true)
	d.request("POST", "/mcp", timeOutMessage(7), d.bearer(), session)
	readAll(t, c)
	d.request("POST", "/mcp", cancelMessage(7), d.bearer(), session)
	d.write("go", "")
	r := d.finish(result{Running: true, SessionID: d.sessions()[0].SessionID})
	equal(t, fmt.Sprint(r.Stdout, r.exit()), "early\ndone\n0")
}

func TestAClientsTimeOutOverStdioEndsOnlyTheWait(t *testing.T) {
	bothPipes(t, func(t *testing.T, h *home, p *piped) {
		p.send(toolCall(7, "run_command", args{"command": "echo early; " + gated, "wait": 300}))
		equal(t, h.alive("pid"), true)
		p.send(timeOutMessage(7))
		eventually(t, "the wait has ended", func() bool { return strings.Contains((&daemon{home: h}).auditLog(), "connection lost") })
		id := exampleID.FindStringSubmatch(p.call(8, "list_sessions", nil))[1]
		h.write("go", "")
		contains(t, p.call(9, "wait_session", args{"session_id": id}), "exit_code=0", "\nearly\ndone\n")
	})
}

func TestWaitInTheURLCapsEachWait(t *testing.T) {
	d := start(t)
	text := d.expect(false, "/mcp?wait=1", "run_command", args{"command": gated, "wait": 300}).text()
	contains(t, text, "running=true")
	id := exampleID.FindStringSubmatch(text)[1]
	contains(t, d.expect(false, "/mcp?wait=1", "wait_session", args{"session_id": id, "wait": 300}).text(), "running=true")
	for _, bad := range []string{"0", "-1", "soon", "NaN", "1e9"} {
		contains(t, d.request("POST", "/mcp?wait="+bad, "{}", d.bearer()).body, "wait must be")
	}
}

func TestAClosedConnectionOnATokenURLKillsNothing(t *testing.T) {
	d := start(t)
	body, headers := modernCall(1, "run_command", args{"command": gated, "wait": 300})
	c := d.dialAndSendTo("/mcp/"+d.auth, body, headers...)
	equal(t, d.alive("pid"), true)
	c.Close()
	eventually(t, "the drop is logged", func() bool { return strings.Contains(d.auditLog(), "connection lost") })
	d.write("go", "")
	equal(t, d.finish(result{Running: true, SessionID: d.sessions()[0].SessionID}).Stdout, "done\n")
}

func TestTheWholeReplyFitsThePage(t *testing.T) {
	d := start(t, "MCP_TRUNC_LIMIT=100000")
	d.write("line", strings.Repeat("x", 100_000))
	d.write("lines", strings.Repeat(strings.Repeat("y", 99)+"\n", 1000))
	d.sh(`mkdir many; cd many; seq -f '%0200g' 400 | xargs touch`)
	both := args{"command": "cat line; cat lines >&2"}
	id := d.call("run_command", args{"command": "cat line lines"}).SessionID
	for _, page := range []int{32 << 10, 4 << 10} {
		for _, c := range []struct {
			tool string
			args args
		}{
			{"read_file", args{"path": "line"}},
			{"read_file", args{"path": "lines"}},
			{"run_command", both},
			{"read_output", args{"session_id": id, "length": 100_000}},
			{"list_dir", args{"path": "many"}},
			{"search_files", args{"path": "lines", "pattern": "y", "limit": 1000}},
			{"edit_file", args{"path": "lines", "dry_run": true, "edits": []args{{"old_text": "y\n", "new_text": "z\n", "replace_all": true}}}},
		} {
			if size := len(d.expect(false, fmt.Sprint("/mcp?page=", page), c.tool, c.args).text()); size > page {
				t.Errorf("%s %v gave %d bytes for a page of %d", c.tool, c.args, size, page)
			}
		}
	}
}
