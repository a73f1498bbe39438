//go:build unix

package cli

import "termux-mcp/server"

func stdioCommand() command {
	return command{
		name: "stdio", usage: "[--toolsets LIST]", summary: "serve the tools on stdin and stdout",
		details: "  --toolsets LIST  shell, files, device, messages, screen,\n" +
			"                   terminal or all\n\nIt needs no token, and may run beside the daemon.",
		run: (*app).stdio,
	}
}

func (a *app) stdio(args []string) error {
	d, err := a.open(args, "toolsets")
	if err != nil {
		return err
	}
	ctx, stop := untilStopped()
	defer stop()
	engines, err := a.toolbox(d, "stdio")
	if err != nil {
		return err
	}
	s := &server.Stdio{Tools: engines.Box, Version: version}
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(a.stdin, a.stdout) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	engines.close(false)
	s.Shutdown(replyGrace)
	return err
}
