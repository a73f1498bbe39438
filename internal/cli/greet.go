//go:build unix

package cli

import (
	"fmt"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/cli/connect"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
)

func (a *app) printAddresses(daemon state.Daemon) {
	for _, address := range termux.Reachable(daemon.Host) {
		a.row(address.Kind, "%s", address.URL(connect.SchemeAt(daemon, address), daemon.Port))
	}
}

// greet shows the token only on a terminal, since anything else is probably a log.
func (a *app) greet(daemon state.Daemon, token string) {
	if daemon.NoAuth {
		fmt.Fprint(a.stderr, "WARNING: authentication is off (MCP_NO_AUTH). Anyone who can reach this port,\n"+
			"WARNING: any app on this device included, can run commands and read your files.\n")
	}
	a.say("termux-mcp %s is listening on", version)
	a.printAddresses(daemon)
	var header string
	switch {
	case !a.onTerminal() && !daemon.NoAuth:
		fmt.Fprintln(a.stdout, "`termux-mcp token` prints the token.")
		return
	case !a.onTerminal():
		return
	case !daemon.NoAuth:
		a.row("token", "%s", token)
		header = " -H " + quote.Shell("Authorization: Bearer "+token)
	}
	here := termux.Reachable(daemon.Host)[0]
	if connect.SchemeAt(daemon, here) == "https" {
		header += " -k"
	}
	fmt.Fprintf(a.stdout, "\nTry it:\ncurl -s %s%s -d '%s'\n\n`termux-mcp connect` sets up a client.\n",
		quote.Shell(here.URL(connect.SchemeAt(daemon, here), daemon.Port)), header,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_command","arguments":{"command":"echo hello"}}}`)
}
