// Package process is one command's life, from its start or adoption to its end.
//
// A command without a terminal runs below a holder (see holder.sh), which lets it outlive us.
// One goroutine, in Watch, takes every decision; the other methods only send it requests.
package process

import (
	"os"
	"runtime"
	"sync"
	"syscall"

	"termux-mcp/internal/base/proc"
	"termux-mcp/session/terminal"
)

// Spec is a command to start.
type Spec struct {
	Spawner  proc.Spawner
	Argv     []string // the first is a path
	Env      []string // laid over the Spawner's
	Dir      string
	Stdin    string             // not for a terminal
	Terminal *terminal.Terminal // if set, the process takes it over
	Files    Files
}

// Files are where other processes leave word for whoever watches the command.
type Files struct {
	Exit  string // the holder writes the exit status here when no daemon listens
	Cause string // EndFromOutside writes its reason here
	Temp  string // a private folder
}

// ID finds a command's process session again, and never a stranger's.
type ID struct {
	Pid   int
	Birth string
}

// Process is a running command.
type Process struct {
	leader   *proc.Process // the holder, or on a terminal the shell
	files    Files
	terminal *terminal.Terminal
	outputs  []*os.File
	status   *os.File   // nil without a holder
	lifeline *os.File   // nil unless we started the holder
	open     []*os.File // all that Release closes

	end    chan string // takes the first request to end, with its cause
	detach chan struct{}
	once   sync.Once // closes detach

	exited chan struct{} // closed once exit is set
	exit   *proc.Exit    // nil if it cannot be known
	pumps  []*pump
}

func newProcess(files Files) *Process {
	return &Process{files: files, end: make(chan string, 1), detach: make(chan struct{}), exited: make(chan struct{})}
}

// Start starts a command, which without a terminal does nothing before Begin. The caller must Release it.
func Start(spec Spec) (*Process, error) {
	p := newProcess(spec.Files)
	var err error
	if t := spec.Terminal; t != nil {
		p.terminal, p.outputs = t, []*os.File{t.Master}
		p.leader, err = spec.Spawner.Start(proc.Spec{
			Argv: spec.Argv, Env: spec.Env, Dir: spec.Dir, Files: [3]*os.File{t.Slave, t.Slave, t.Slave}, Terminal: true,
		})
	} else {
		err = p.startHolder(spec)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Begin lets a started command run. From here on it does so even if we die.
func (p *Process) Begin() {
	if p.lifeline != nil {
		_, _ = p.lifeline.WriteString("\n") // Watch notices a holder that has died
	}
}

// Adopt takes up a command that another process started. It returns nil if the command's leader has gone.
// If its output cannot be had, as on a terminal, the result is not Durable and must not be watched.
func Adopt(id ID, held bool, files Files) *Process {
	p := newProcess(files)
	p.leader = proc.Find(id.Pid, id.Birth)
	if p.leader == nil {
		return nil
	}
	if held && p.reopen() != nil {
		p.Close()
	}
	return p
}

// ID identifies the command for Adopt.
func (p *Process) ID() ID { return ID{p.leader.Pid, p.leader.Birth()} }

// Durable reports whether a later process could take the command up. macOS cannot reopen another process's pipes.
func (p *Process) Durable() bool { return p.status != nil && runtime.GOOS != "darwin" }

// End asks Watch to end every process of the command: TERM, then KILL. The first cause counts.
func (p *Process) End(cause string) {
	select {
	case p.end <- cause:
	default:
	}
}

// Detach asks Watch to return, and to leave the command running.
func (p *Process) Detach() { p.once.Do(func() { close(p.detach) }) }

// Signal sends sig to every process of the command, and reports whether there was one. Signal 0 only asks.
func (p *Process) Signal(sig syscall.Signal) bool {
	if p.status != nil {
		return p.leader.SignalBelow(sig)
	}
	return p.leader.Signal(sig)
}

// Release lets the holder go. Call it only when the result is stored: until then the holder has the only copy.
func (p *Process) Release() {
	if p.status != nil {
		p.leader.Kill()
		// An adopted holder is our child too, if the daemon restarted by executing itself.
		p.leader.Wait()
	}
	p.Close()
}

// Abort ends a command instead of Begin.
func (p *Process) Abort() {
	p.leader.Signal(syscall.SIGKILL)
	p.leader.Wait()
	p.Close()
}

// Close gives up the command's pipes or terminal, and signals nothing.
func (p *Process) Close() {
	for _, f := range p.open {
		f.Close()
	}
	if p.terminal != nil {
		p.terminal.Close()
	}
}
