package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestCancellingKills(t *testing.T) {
	d := start(t)
	defer d.background(toolCall(7, "run_command", args{"command": sleeper, "wait": 300}), "Mcp-Session-Id: mine")()
	equal(t, d.alive("pid"), true)
	for _, stranger := range []string{"Mcp-Session-Id: other", "Accept: */*"} {
		equal(t, d.request("POST", "/mcp", cancelMessage(7), d.bearer(), stranger).status, 202)
	}
	equal(t, d.sessions()[0].Running, true)
	d.request("POST", "/mcp", cancelMessage(7), d.bearer(), "Mcp-Session-Id: mine")
	d.awaitDeath("pid")
}

func TestACancellationAfterHangingUpStillKills(t *testing.T) {
	d := start(t)
	hangUp := d.background(toolCall(7, "run_command", args{"command": sleeper}), "Mcp-Session-Id: mine")
	equal(t, d.alive("pid"), true)
	hangUp()
	eventually(t, "the drop is logged", func() bool { return strings.Contains(d.auditLog(), "connection lost") })
	equal(t, d.alive("pid"), true)
	d.request("POST", "/mcp", cancelMessage(7), d.bearer(), "Mcp-Session-Id: mine")
	d.awaitDeath("pid")
}

func TestClosingTheStreamKillsInTheNewRevision(t *testing.T) {
	d := start(t)
	body, headers := modernCall(1, "run_command", args{"command": sleeper, "wait": 300})
	hangUp := d.background(body, headers...)
	equal(t, d.alive("pid"), true)
	hangUp()
	d.awaitDeath("pid")
}

func TestADroppedConnectionLosesNoResult(t *testing.T) {
	d := start(t)
	hangUp := d.background(toolCall(1, "run_command", args{"command": "mkfifo go; echo $$ > pid; read x < go; echo done; exit 4"}))
	equal(t, d.alive("pid"), true)
	d.request("POST", "/mcp", cancelMessage(1), d.bearer()) // without a session it could be anyone's
	hangUp()
	eventually(t, "the drop is logged", func() bool { return strings.Contains(d.auditLog(), "connection lost") })
	d.sh("echo > go")
	d.awaitDeath("pid")
	r := d.call("wait_session", args{"session_id": d.sessions()[0].SessionID})
	equal(t, fmt.Sprint(r.Stdout, r.exit()), "done\n4")
}

func TestProgressGoesOnlyToThoseWhoAsk(t *testing.T) {
	d := start(t)
	call := args{"name": "run_command", "arguments": args{"command": "sleep 2"}}
	equal(t, d.request("POST", "/mcp", message(1, "tools/call", call), d.bearer()).header.Get("Content-Type"), "application/json")
	call["_meta"] = args{"progressToken": "p"}
	contains(t, d.request("POST", "/mcp", message(1, "tools/call", call), d.bearer()).body, `"progressToken":"p"`, "exit_code=0")
}
