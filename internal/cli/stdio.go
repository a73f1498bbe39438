//go:build unix

package cli

import "termux-mcp/server"

func stdioCommand() command {
	return command{
		name: "stdio", usage: "[--toolsets LIST]", summary: "serve the tools on stdin and stdout",
		details: "  --toolsets LIST  shell, files, device, terminal or all\n\nIt needs no token, and may run beside the daemon.",
		run:     (*app).stdio,
	}
}

func (a *app) stdio(args []string) error {
	d, err := a.open(args, "toolsets")
	if err != nil {
		return err
	}
	ctx, stop := untilStopped()
	defer stop()
	box, ring, err := a.toolbox(d, "stdio")
	if err != nil {
		return err
	}
	defer ring.Release()
	s := &server.Stdio{Tools: box, Version: version}
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(a.stdin, a.stdout) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	box.Sessions.Close()
	s.Shutdown(replyGrace)
	return err
}
