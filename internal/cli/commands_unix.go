//go:build unix

package cli

import (
	"os"

	"termux-mcp/internal/termux"
)

type host = termux.Host

func detect(env, args []string) (host, []string) {
	exe, _ := os.Executable() // only the service and the Play build need it
	return termux.Detect(env, args, exe)
}

// deviceCommands are those that work on this device, which Windows cannot be.
func deviceCommands() []command {
	return append([]command{
		serveCommand(), stdioCommand(), tokenCommand(), configCommand(), guardCommand(),
		connectCommand(), serviceCommand(), doctorCommand(), statusCommand(), logCommand(),
	}, fileCommands()...)
}
