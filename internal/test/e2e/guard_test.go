package e2e

import "testing"

// The refused commands are harmless even if they ran: the shell here only prints its arguments,
// and the file tools are aimed at a destination that cannot exist.
func TestTheGuardStandsBeforeCommandsAndFileTools(t *testing.T) {
	d := start(t, "MCP_SHELL=echo")
	d.fails("run_command", args{"command": "rm -rf *"}, "wipe-home", "ALLOW_DANGEROUS", "Nothing ran")
	d.fails("run_command", args{"command": "sh", "stdin": "reboot"}, "power")
	d.fails("terminal_execute", args{"command": "reboot"}, "power")
	d.fails("move_path", args{"source": "~", "destination": "/dev/null/x"}, "wipe-home")
	d.fails("delete_path", args{"path": "~", "recursive": false}, "wipe-home")
	equal(t, newHome(t, "MCP_SHELL=echo", "ALLOW_DANGEROUS=1").serve().run("reboot").Stdout, "-c reboot\n")
}
