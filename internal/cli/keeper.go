//go:build unix

package cli

import (
	"fmt"

	"termux-mcp/internal/daemon"
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/state"
)

func keeperCommand() command {
	return command{
		name: "keeper", usage: "STATE_FOLDER", summary: "be the parent of the commands", unlisted: true,
		details: "The daemon starts it with the first command, and it ends by\nitself. Commands outlive the daemon in it.",
		run:     (*app).keep,
	}
}

func (a *app) keep(args []string) error {
	if len(args) == 1 && args[0] == daemon.SelfTestFlag {
		if err := daemon.SelfTest(a.host, a.env); err != nil {
			fmt.Fprintln(a.stdout, err)
			return errReported
		}
		return nil
	}
	if len(args) != 1 || args[0] == "--help" || args[0] == "-h" {
		return usageError("the keeper is started by the daemon, not by hand")
	}
	return keeper.Serve(keeper.FolderIn(args[0]), daemon.KeeperOptions(a.host, state.Dir(args[0])))
}
