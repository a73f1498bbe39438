//go:build unix

package owner

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
	"termux-mcp/server/tools"
	"termux-mcp/session"
	"termux-mcp/session/spool"
)

// Command is a command that runs, or that the owner has just ended.
type Command struct {
	ID       string    `json:"id"` // what Kill takes; empty for a service that waits for the daemon
	Client   string    `json:"client"`
	Line     string    `json:"command"`
	Dir      string    `json:"cwd"`
	Started  time.Time `json:"started"`
	Service  string    `json:"service,omitempty"` // its name, which Kill takes too
	Restarts int       `json:"restarts,omitempty"`
}

// Process is a detached process: one that a command has started, and that no session follows.
type Process = keeper.Process

// Output is a page of a command's output, and how the command stands.
type Output struct {
	Command
	Running  bool
	ExitCode *int
	spool.Page
}

func commandOf(s store.State) Command {
	return Command{ID: s.ID, Client: s.Client, Line: s.Command, Dir: s.Dir, Started: s.Started, Service: s.Service, Restarts: s.Restarts}
}

// waiting describes a service that is not running, and will start with the daemon.
func waiting(s keeper.Service) Command {
	return Command{Client: s.Client, Line: s.Line, Dir: string(s.Dir), Service: s.Name}
}

// KeeperOptions say how a state folder's keeper is started, and whose services it starts again.
func KeeperOptions(host termux.Host, dir state.Dir) keeper.Options {
	return keeper.Options{
		Program: []string{host.Self, "keeper", string(dir)},
		Allowed: func(client string) bool { return !dir.Locked() && (client == "" || dir.HasClient(client)) },
	}
}

func (o *Owner) keeper() keeper.Folder { return keeper.FolderIn(string(o.State)) }

func (o *Owner) daemonPids() (pids []int) {
	for _, daemon := range o.State.Daemons() {
		pids = append(pids, daemon.Pid)
	}
	return pids
}

// Commands lists what runs, also for stdio processes and for a daemon that was killed, and then the services that do not.
func (o *Owner) Commands() (commands []Command) {
	for _, dir := range o.State.SessionDirs("") {
		for _, running := range keeper.Running(dir) {
			commands = append(commands, commandOf(running))
		}
	}
	return withWaiting(commands, o.keeper().Services())
}

// withWaiting adds the services that are not among the commands.
func withWaiting(commands []Command, services []keeper.Service) []Command {
	for _, service := range services {
		if !slices.ContainsFunc(commands, func(c Command) bool { return c.Service == service.Name }) {
			commands = append(commands, waiting(service))
		}
	}
	return commands
}

// Detached lists the detached processes.
func (o *Owner) Detached() []Process { return o.keeper().Detached(o.daemonPids()) }

// find returns the record with this id, or the latest of the service with this name, and its session folder.
func (o *Owner) find(name string) (dir string, found store.State) {
	for _, in := range o.State.SessionDirs("") {
		if record, err := store.ReadOne(in, name); err == nil {
			return in, record
		}
		for _, record := range store.Read(in, func(error) {}) {
			if name != "" && record.Service == name && record.Started.After(found.Started) {
				dir, found = in, record
			}
		}
	}
	return dir, found
}

// Output reads about length bytes of a session's or a service's output, and marks nothing as read.
// A negative offset counts from the end.
func (o *Owner) Output(name string, stream session.Stream, offset int64, length int) (Output, error) {
	dir, record := o.find(name)
	if dir == "" {
		return Output{}, fmt.Errorf("no session that is kept has the id or name %.40q", name)
	}
	page, err := store.Peek(dir, record).Output[stream].Page(offset, length)
	running := record.Running && (keeper.Alive(dir, record) || keeper.HasKeeper(dir, record))
	page.EOF = page.EOF && !running
	return Output{commandOf(record), running, record.ExitCode, page}, err
}

// Kill ends a command by its id, a service for good by its id or name, or a detached process and
// those below it by its pid. It returns what it ended.
func (o *Owner) Kill(name string) (ended []Command, err error) {
	if pid, notPid := strconv.Atoi(name); notPid == nil {
		for _, p := range o.keeper().EndDetached(o.daemonPids(), pid) {
			ended = append(ended, Command{ID: strconv.Itoa(p.Pid), Line: p.Command})
		}
		if len(ended) == 0 {
			return nil, fmt.Errorf("no detached process has the pid %d", pid)
		}
		return ended, nil
	}
	_, record := o.find(name)
	service, isService := keeper.Service{}, false
	for _, s := range o.keeper().Services() {
		if s.Name == name || s.Session == name {
			service, isService = s, true
			err = o.keeper().ForgetService(s.Name, s.Session)
		}
	}
	if record.ID != "" {
		ended = o.end("", record.ID, session.KilledByOwner, nil)
	}
	switch {
	case len(ended) > 0:
		return ended, err
	case isService:
		return []Command{waiting(service)}, err
	}
	return nil, fmt.Errorf("no running command has the id %.40q", name)
}

// EndLeftCommands ends what a killed daemon has left running, unless another daemon is there to take it up.
func (o *Owner) EndLeftCommands() []Command {
	if len(o.State.Daemons()) > 0 {
		return nil
	}
	defer o.RemoveNotifications(o.State.SessionDirs("daemon")...)
	return o.end("daemon", "", session.Stopped, nil)
}

// end ends running commands, whether or not the process that started them lives. An empty kind or id matches all.
func (o *Owner) end(kind, id string, cause session.Cause, beforeOurs func()) (ended []Command) {
	for _, record := range keeper.End(o.State.SessionDirs(kind), id, string(cause), beforeOurs) {
		ended = append(ended, commandOf(record))
	}
	for _, dir := range o.State.SessionDirs("") {
		if slices.ContainsFunc(store.Read(dir, func(error) {}), func(r store.State) bool { return r.Running || r.Unlogged }) {
			o.State.Borrow(dir, func() { o.collectResults(dir) })
		}
	}
	return ended
}

// collectResults stores and logs the ends of an abandoned session folder's commands.
// It drops nothing: the session folder's daemon may have had higher limits than our settings.
func (o *Owner) collectResults(dir string) {
	session.Open(session.Options{
		Dir: dir, MaxSessions: math.MaxInt, MaxOutput: math.MaxInt64, MaxSpool: math.MaxInt64, Warn: o.Warn,
		Ended:   func(record session.Record) { tools.LogEnd(o.Audit, record) },
		Spawner: proc.Spawner{Prefix: o.Machine.Prefix, Linker: o.Machine.Linker}, Keeper: KeeperOptions(o.Machine, o.State),
	}).Detach()
}
