//go:build unix

package cli

import (
	"termux-mcp/internal/termux"
)

type host = termux.Host

func detect(env, args []string) (host, []string) {
	return termux.Detect(env, args, termux.Executable())
}

// deviceCommands are those that work on this device, which Windows cannot be.
func deviceCommands() []command {
	return append([]command{
		serveCommand(), stdioCommand(), tokenCommand(), configCommand(), guardCommand(),
		connectCommand(), serviceCommand(), doctorCommand(), statusCommand(), logCommand(),
		stopCommand(), restartCommand(), killCommand(), lockCommand(), unlockCommand(),
	}, fileCommands()...)
}
