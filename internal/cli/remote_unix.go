//go:build unix

package cli

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/protocol"
	"termux-mcp/internal/state"
)

// remoteCommands are those that a paired laptop may run on the phone. Unlocking is not among them,
// since the lock must also hold against an agent on that laptop.
func remoteCommands() []command { return []command{statusCommand(), logCommand(), lockCommand()} }

// orOnPhone makes commands act on the paired phone, where this computer has no daemon of its own.
func orOnPhone(commands []command) []command {
	for i, here := range commands {
		commands[i].details += "\n\nOn a paired laptop with no daemon, it acts on the phone."
		commands[i].run = func(a *app, args []string) error {
			if !a.paired() {
				return here.run(a, args)
			}
			o, err := a.quietly().locate(nil)
			if err == nil && len(o.State.Daemons()) > 0 {
				a.remark("On this computer, which has a daemon of its own, and not on the paired phone:")
				return here.run(a, args)
			}
			// `termux-mcp stdio` may be serving here, and whoever locks wants every agent stopped.
			var lockErr error
			if here.name == "lock" && len(args) == 0 && err == nil && exists(o.StateDir) {
				_, lockErr = o.Lock()
				if lockErr == nil {
					a.remark("This computer's own termux-mcp refuses calls too, until `termux-mcp unlock` here.")
				}
			}
			return errors.Join(lockErr, a.onPhone(here.name, args))
		}
	}
	return commands
}

// paired reports whether this is a laptop with a paired phone. A phone that is paired with another still means itself.
func (a *app) paired() bool {
	file, err := link.FindPhoneFile()
	return err == nil && exists(string(file)) && !a.host.Android
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// serveRemote runs a laptop's command in the daemon.
func (a *app) serveRemote(connected context.Context, dir state.Dir, request protocol.OwnerCommand) {
	asked := *a
	asked.remote = &remoteRequest{request, connected}
	// The settings file may name another state folder by now.
	asked.env = proc.Setenv(a.env, "MCP_STATE_DIR="+string(dir), "COLUMNS="+strconv.Itoa(request.Columns))
	asked.stdout = &wholeLines{emit: func(text string) error { return request.Print(protocol.OwnerOutput{Stdout: text}) }}
	asked.stderr = &wholeLines{emit: func(text string) error { return request.Print(protocol.OwnerOutput{Stderr: text}) }}
	var c command
	var err error = usageError("a laptop can run only status, log and lock on the phone")
	if i := slices.IndexFunc(remoteCommands(), func(c command) bool { return len(request.Args) > 0 && c.name == request.Args[0] }); i >= 0 {
		c = remoteCommands()[i]
		err = c.run(&asked, request.Args[1:])
	}
	code := asked.finish(c, err)
	if c.name == "lock" && code == 0 {
		asked.say("Only the phone can unlock.")
	}
	_ = request.Print(protocol.OwnerOutput{Exit: &code}) // the laptop has gone
}

// wholeLines holds back what is written until its line ends.
type wholeLines struct {
	emit    func(text string) error
	pending []byte
}

func (w *wholeLines) Write(p []byte) (n int, err error) {
	w.pending = append(w.pending, p...)
	if end := bytes.LastIndexByte(w.pending, '\n') + 1; end > 0 {
		err = w.emit(string(w.pending[:end]))
		w.pending = w.pending[end:]
	}
	return len(p), err
}
