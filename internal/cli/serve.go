//go:build unix

package cli

import (
	"termux-mcp/internal/daemon"
	"termux-mcp/internal/instance"
)

func serveCommand() command {
	return command{
		name: "serve", usage: "[FLAGS]", summary: "run the HTTP daemon (the default)",
		details: `  --host ADDRESS   where to listen (0.0.0.0)
  --port NUMBER    the port (8088)
  --toolsets LIST  shell, files, device, messages, screen,
                   terminal or all
  --no-auth        let in anyone who reaches the port

Example: termux-mcp serve --port 9000`,
		run: (*app).serve,
	}
}

func (a *app) serve(args []string) error {
	return daemon.Serve(daemon.Options{
		Env: a.env, Args: args, Version: version, Stderr: a.stderr,
		UnderRunit: a.serviceLayout().IsParent, Listening: a.greet, Remote: a.serveRemote,
		Open: func() (*instance.Instance, error) {
			cfg, err := a.settings(args, "host", "port", "no-auth", "toolsets")
			if err != nil {
				return nil, err
			}
			return instance.Open(cfg, a.host, a.warn)
		},
	})
}

func stdioCommand() command {
	return command{
		name: "stdio", usage: "[--toolsets LIST]", summary: "serve the tools on stdin and stdout",
		details: "  --toolsets LIST  shell, files, device, messages, screen,\n" +
			"                   terminal or all\n\nIt needs no token, and may run beside the daemon.",
		run: (*app).stdio,
	}
}

func (a *app) stdio(args []string) error {
	o, err := a.open(args, "toolsets")
	if err != nil {
		return err
	}
	return daemon.ServeStdio(o.Instance, version, a.stdin, a.stdout)
}
