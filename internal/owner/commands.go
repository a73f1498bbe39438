//go:build unix

package owner

import (
	"fmt"
	"math"
	"slices"
	"time"

	"termux-mcp/session"
)

// Command is a command that runs, or that the owner has just ended.
type Command struct {
	ID      string    `json:"id"` // what Kill takes
	Client  string    `json:"client"`
	Line    string    `json:"command"`
	Dir     string    `json:"cwd"`
	Started time.Time `json:"started"`
}

func commandsOf(records []session.Record) []Command {
	var commands []Command
	for _, r := range records {
		commands = append(commands, Command{ID: r.ID, Client: r.Client, Line: r.Command, Dir: r.Dir, Started: r.Started})
	}
	return commands
}

// Commands lists what runs, also for stdio processes and for a daemon that was killed.
func (o *Owner) Commands() []Command {
	var running []session.Record
	for _, ring := range o.State.Rings("") {
		running = append(running, session.Running(ring)...)
	}
	return commandsOf(running)
}

// Kill ends one command, and returns what it ended.
func (o *Owner) Kill(id string) ([]Command, error) {
	if id != "" {
		if ended := o.end("", id, session.KilledByOwner); len(ended) > 0 {
			return ended, nil
		}
	}
	return nil, fmt.Errorf("no running command has the id %.40q", id)
}

// EndLeftCommands ends what a killed daemon has left running.
func (o *Owner) EndLeftCommands() []Command { return o.end("daemon", "", session.Stopped) }

// end ends running commands, whether or not the process that started them lives. An empty kind or id matches all.
func (o *Owner) end(kind, id string, cause session.Cause) []Command {
	rings := o.State.Rings(kind)
	ended := session.End(rings, id, cause)
	for _, ring := range rings {
		if slices.ContainsFunc(session.Records(ring, func(error) {}), func(r session.Record) bool { return r.Running }) {
			o.State.Borrow(ring, func() { o.collectResults(ring) })
		}
	}
	return commandsOf(ended)
}

// collectResults stores the results of a ring's finished commands, which lets their holders go.
// It drops nothing: the ring's daemon may have had higher limits than our settings.
func (o *Owner) collectResults(ring string) {
	session.Open(session.Options{
		Dir: ring, MaxSessions: math.MaxInt, MaxOutput: math.MaxInt64, MaxSpool: math.MaxInt64, Warn: o.Warn, Ended: o.LogEnd,
	}).Detach()
}
