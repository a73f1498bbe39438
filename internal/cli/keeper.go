//go:build unix

package cli

import (
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/recorder"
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
	if len(args) == 1 && args[0] == selfTestFlag {
		return a.selfTest()
	}
	if len(args) != 1 || args[0] == "--help" || args[0] == "-h" {
		return usageError("the keeper is started by the daemon, not by hand")
	}
	return keeper.Serve(keeper.HomeIn(args[0]), a.keeperOptions(state.Dir(args[0])))
}

// keeperOptions are the same in the keeper and in its clients. They read no settings, which may differ between those.
func (a *app) keeperOptions(dir state.Dir) keeper.Options {
	options := owner.KeeperOptions(a.host, dir)
	options.Recorder = keepersRecorder{&recorder.Recorder{}}
	return options
}
