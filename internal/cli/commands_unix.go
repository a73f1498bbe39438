//go:build unix

package cli

import (
	"slices"

	"termux-mcp/internal/termux"
)

type host = termux.Host

func detect(env, args []string) (host, []string) {
	return termux.Detect(env, args, termux.Executable())
}

// deviceCommands are those that work on this device, which Windows cannot be.
func deviceCommands() []command {
	return slices.Concat([]command{
		serveCommand(), stdioCommand(), tokenCommand(), configCommand(), guardCommand(),
		connectCommand(), serviceCommand(), doctorCommand(), stopCommand(), restartCommand(), killCommand(), keeperCommand(),
	}, orOnPhone(remoteCommands()), []command{unlockCommand(), pageCommand(), outputCommand(), diffCommand()}, fileCommands())
}
