package cli

import (
	"fmt"
	"runtime"
)

// version is stamped by scripts/build.sh.
var version = "dev"

func versionCommand() command {
	return command{name: "version", summary: "print the version", run: func(a *app, args []string) error {
		_, err := parse(args, 0, nil)
		if err == nil {
			fmt.Fprintf(a.stdout, "termux-mcp %s %s/%s\n", version, runtime.GOOS, runtime.GOARCH)
		}
		return err
	}}
}
