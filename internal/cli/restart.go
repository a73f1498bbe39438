//go:build unix

package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/state"
	"termux-mcp/server"
	"termux-mcp/session"
)

const (
	restartWait = 30 * time.Second
	wouldStart  = "The daemon would start again."
)

func restartCommand() command {
	return command{
		name: "restart", usage: "[--check]", summary: "apply new settings or a new version",
		details: `  --check  only say whether the daemon would start again

Commands run on. A transfer or a change of files that is under
way gets 15 s to finish, while the daemon goes on answering. If
the program or a setting is broken, the daemon is left as it is.`,
		run: (*app).restart,
	}
}

func (a *app) restart(args []string) error {
	var onlyCheck bool
	if _, err := parse(args, 0, func(flags *flag.FlagSet) { flags.BoolVar(&onlyCheck, "check", false, "") }); err != nil {
		return err
	}
	d, _ := a.quietly().locate(nil) // the settings that count are the daemon's, and the check reports on those
	if len(d.state.Daemons()) == 0 {
		_, _ = a.serviceOn(d.state).Settled() // runit may be about to start one
	}
	daemons := d.state.Daemons()
	if len(daemons) == 0 {
		return a.notRunning()
	}
	if onlyCheck {
		for _, daemon := range daemons {
			if err := a.checkSettings(daemon); err != nil {
				return err
			}
		}
		return a.done(nil, wouldStart)
	}
	for _, daemon := range daemons {
		if err := a.restartDaemon(d, daemon); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) restartDaemon(d device, old state.Daemon) error {
	launch, known := old.Launch()
	if !known {
		if status, _ := a.newService().Status(); status.Pid == old.Pid {
			return a.startService("restart")
		}
		return fmt.Errorf("process %d is of version %s, which cannot restart itself\n"+
			"Run `termux-mcp stop`, which ends its commands, and start it again as before", old.Pid, old.Version)
	}
	err := a.checkProgram(d.StateDir, launch)
	// The check takes a while, and a process id is safe to signal only while it is listed.
	old, listed := daemonWithPid(d.state.Daemons(), old.Pid)
	if !listed {
		return a.restart(nil)
	}
	if err != nil {
		return err
	}
	if err := owner.Signal(old, restartSignal); err != nil {
		return err
	}
	var now state.Daemon
	settled := owner.Await(restartWait, func() bool {
		now, listed = daemonWithPid(d.state.Daemons(), old.Pid)
		return listed && !now.Started.Equal(old.Started) || !listed && owner.Exited(old.Pid)
	})
	switch {
	case !settled:
		return fmt.Errorf("process %d has not come back within %v; its terminal or log says why", old.Pid, restartWait)
	case !listed:
		return fmt.Errorf("process %d has ended instead of restarting: it was stopped or replaced, or its terminal or log says why", old.Pid)
	}
	fmt.Fprintf(a.stdout, "Restarted process %d, as version %s. Its commands run on.\n", now.Pid, now.Version)
	a.printAddresses(now)
	return nil
}

// checkProgram has the program that a daemon would become check the settings, since it may
// be newer than this one. That also shows that it runs at all.
func (a *app) checkProgram(stateDir string, launch state.Launch) error {
	ctx, cancel := context.WithTimeout(context.Background(), restartWait)
	defer cancel()
	spawner := a.spawner()
	spawner.Env = proc.Setenv(spawner.Env, "MCP_STATE_DIR="+stateDir)
	out, err := spawner.Run(ctx, "", launch.Program, "restart", "--check")
	if err == nil && out.Exit.Code == 0 && strings.TrimSpace(string(out.Stdout)) == wouldStart {
		return nil
	}
	why := fmt.Sprintf("%s does not work: %v", launch.Program, cmp.Or(err, fmt.Errorf("exit code %d", out.Exit.Code)))
	if said, ours := strings.CutPrefix(string(out.Stderr), "termux-mcp: "); ours {
		why = said
	} else {
		why += fmt.Sprintf("\n%.500s", out.Stderr)
	}
	return errors.New("the daemon is left as it is, because it would not start again:\n" + strings.TrimSpace(why))
}

// checkSettings makes the checks of a start, with the daemon's own flags and environment.
func (a *app) checkSettings(daemon state.Daemon) error {
	launch, known := daemon.Launch()
	if !known {
		return fmt.Errorf("process %d is of version %s, which does not record its settings", daemon.Pid, daemon.Version)
	}
	cfg, err := launch.Settings.Reload()
	if err != nil {
		return err
	}
	d, err := a.openDevice(cfg)
	if err != nil {
		return err
	}
	if _, err := d.checkSecrets(); err != nil {
		return err
	}
	spawner := a.spawner()
	spawner.Env = proc.Setenv(spawner.Env, "PATH="+launch.Path)
	shell, err := d.checkShell(spawner)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), restartWait)
	defer cancel()
	if out, _ := spawner.Run(ctx, "", shell.Args("echo works")...); !strings.Contains(string(out.Stdout), "works") {
		return d.Bad("MCP_SHELL", "it does not run `echo works` when given that after -c")
	}
	port := int(d.Port)
	if port == daemon.Port {
		port = 0 // the daemon will give it up, so only the address is in question
	}
	listener, err := server.Listen(string(d.Host), port)
	if err != nil {
		return explainListen(d, err)
	}
	return listener.Close()
}

// checkSecrets loads the token, if one is needed, and the owner's own certificate.
func (d device) checkSecrets() (token string, err error) {
	if !d.NoAuth {
		token, err = d.token()
	}
	if d.TLSCert != "" && err == nil {
		_, err = d.certificate()
	}
	return token, err
}

// checkShell finds the shell, and the folder that commands start in.
func (d device) checkShell(spawner proc.Spawner) (proc.Shell, error) {
	if err := session.CheckDir(d.Cwd); err != nil {
		return proc.Shell{}, d.Bad("TERMINAL_CWD", err.Error())
	}
	return findShell(d, spawner)
}
