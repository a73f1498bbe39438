//go:build unix

package cli

import (
	"errors"
	"flag"
	"fmt"

	"termux-mcp/internal/daemon"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/state"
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
	o, err := a.quietly().locate(nil) // The settings that count are the daemon's, and the check reports on those.
	if err != nil {
		return a.notRunning()
	}
	if len(o.State.Daemons()) == 0 {
		_, _ = a.serviceOf(o).Settled() // runit may be about to start one
	}
	daemons := o.State.Daemons()
	if len(daemons) == 0 {
		return a.notRunning()
	}
	for _, running := range daemons {
		if onlyCheck {
			err = daemon.CheckRestart(running, a.host, a.warn)
		} else {
			err = a.restartDaemon(o, running)
		}
		if err != nil {
			return err
		}
	}
	if onlyCheck {
		fmt.Fprintln(a.stdout, owner.WouldStart)
	}
	return nil
}

func (a *app) restartDaemon(o *owner.Owner, old state.Daemon) error {
	launch, known := old.Launch()
	if !known {
		if status, _ := a.newService().Status(); status.Pid == old.Pid {
			return a.startService("restart")
		}
		return fmt.Errorf("process %d is of version %s, which cannot restart itself\n"+
			"Run `termux-mcp stop`, which ends its commands, and start it again as before", old.Pid, old.Version)
	}
	now, err := o.Restart(old.Pid, launch)
	if errors.Is(err, owner.ErrGone) {
		return a.restart(nil)
	}
	if err == nil {
		a.say("Restarted process %d, as version %s. Its commands run on.", now.Pid, now.Version)
		a.printAddresses(now)
	}
	return err
}
