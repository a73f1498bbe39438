//go:build unix

package cli

import (
	"cmp"
	"errors"
	"fmt"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/owner"
)

func lockCommand() command {
	return command{
		name: "lock", summary: "end every command, and refuse every call",
		details: "It holds for all clients, over stdio too, and across\nrestarts, until `termux-mcp unlock`.",
		run:     (*app).lock,
	}
}

func unlockCommand() command {
	return command{name: "unlock", summary: "let clients in again", run: (*app).unlock}
}

func killCommand() command {
	return command{
		name: "kill", usage: "SESSION|SERVICE|PID", summary: "end one command",
		details: "`termux-mcp status` shows the sessions, services and\ndetached processes. The output is kept. A service does not\nstart again.",
		run:     (*app).kill,
	}
}

func (a *app) lock(args []string) error {
	o, err := a.locate(args)
	if err != nil {
		return err
	}
	result, err := o.Lock()
	a.printLocked(result)
	if result.Daemons == 0 {
		a.say("No daemon is running with the state folder %s. One with another is not locked.", quote.Terminal(o.StateDir))
	}
	return err
}

func (a *app) printLocked(result owner.Locked) {
	if result.Locked {
		a.say("Locked. Every call is refused until `termux-mcp unlock`.")
	}
	a.printEnded(result.Ended)
	for _, p := range result.Detached {
		a.say("Ended the detached process %d: %s", p.Pid, quote.Terminal(p.Command))
	}
	for _, pid := range result.Stopped {
		a.say("Stopped process %d, which would not have seen the lock.", pid)
	}
}

func (a *app) unlock(args []string) error {
	o, err := a.locate(args)
	if err != nil {
		return err
	}
	wasLocked, err := o.Unlock()
	if a.paired() && len(o.State.Daemons()) == 0 {
		if !wasLocked {
			return errors.New("only the phone unlocks: run `termux-mcp unlock` there")
		}
		return a.done(err, "Unlocked this computer. For the phone, run `termux-mcp unlock` there.")
	}
	if !wasLocked {
		return a.done(err, "It was not locked.")
	}
	return a.done(err, "Unlocked.")
}

func (a *app) kill(args []string) error {
	o, id, err := a.locateFor(args, "kill needs a session's id, a service's name or a pid, as `termux-mcp status` shows it", nil)
	if err != nil {
		return err
	}
	ended, err := o.Kill(id)
	if err != nil {
		return fmt.Errorf("%w\n`termux-mcp status` shows those that run", err)
	}
	a.printEnded(ended)
	return nil
}

func (a *app) printEnded(commands []owner.Command) {
	for _, c := range commands {
		a.say("Ended %s: %s", quote.Terminal(cmp.Or(c.Service, c.ID)), instance.CommandLine(c.Client, c.Line))
	}
}
