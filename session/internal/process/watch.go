package process

import (
	"io"
	"os"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
)

const (
	// linger is how long the output may stay open after the shell's exit before that counts
	// as a background child.
	linger = 100 * time.Millisecond
	// termGrace is the time between TERM and KILL.
	termGrace = 2 * time.Second
	// killGrace is how long KILL gets. A process of another user, or one stuck in the
	// kernel, outlives it and is given up.
	killGrace = 500 * time.Millisecond
	// EndLimit is more than all the steps of ending a command take together.
	EndLimit = 2 * (termGrace + killGrace)

	maxCauseBytes = 32
)

// Events are what Watch reports. Streams count from 0, for stdout.
type Events struct {
	// Splice moves output from a pipe that has some, without reading it. If it cannot, Output gets it.
	Splice func(stream, pipe int) (moved bool)
	Output func(stream int, data []byte)
	// Exited says that the shell has gone and all that it wrote has been passed on, but a child holds the output.
	Exited func(proc.Exit)
	Ending func(cause string)
}

// Outcome is how a command ended.
type Outcome struct {
	Exit     *proc.Exit // nil if it cannot be known
	Cause    string     // empty if it ran to its own end
	Escaped  bool       // a process that no signal reached still held the output
	Detached bool       // it has not ended, and the other fields are unset
}

// Watch runs the command to its end, or until Detach. No event comes after it has returned.
func (p *Process) Watch(events Events) Outcome {
	for stream, f := range p.outputs {
		p.pumps = append(p.pumps, startPump(f, stream, p.terminal == nil, events))
	}
	go p.awaitExit()
	if p.status != nil && p.lifeline == nil {
		if cause := p.files.StoredCause(); cause != "" {
			p.End(cause)
		}
	}
	outcome := p.supervise(events)
	for _, pump := range p.pumps {
		pump.stop()
	}
	if outcome.Detached || p.terminal != nil {
		p.Close()
	}
	return outcome
}

func (p *Process) supervise(events Events) Outcome {
	exited, detach := p.exited, p.detach
	var drained chan struct{}
	for {
		select {
		case <-exited:
			if p.drains(linger) {
				return p.ownEnd()
			}
			if cause := p.files.StoredCause(); cause != "" {
				return p.terminate(cause, events)
			}
			if p.exit != nil {
				events.Exited(*p.exit)
			}
			exited, drained = nil, p.whenDrained()
		case <-drained:
			return p.ownEnd()
		case cause := <-p.end:
			// We may have been frozen, or away, while the command finished in good time.
			if !p.Over() {
				return p.terminate(cause, events)
			}
			p.Signal(syscall.SIGCONT) // in case the holder was stopped before it could report
			detach = nil
		case <-detach:
			if len(p.end) == 0 && !p.Over() {
				return Outcome{Detached: true}
			}
			detach = nil
		}
	}
}

func (p *Process) ownEnd() Outcome { return Outcome{Exit: p.exit, Cause: p.files.StoredCause()} }

// awaitExit learns how the shell ended.
func (p *Process) awaitExit() {
	defer close(p.exited)
	switch {
	case p.terminal != nil:
		p.exit = new(p.leader.Wait())
		p.terminal.Slave.Close()
		return
	case p.lifeline == nil:
		p.exit = p.files.StoredExit()
	}
	if p.exit == nil {
		p.exit = readStatus(p.status)
	}
	if p.exit != nil || isClosed(p.detach) {
		return
	}
	// The holder was killed. If the whole command went with it, as after `kill -9 0`, its end is the command's.
	holder := p.leader.Wait()
	if holder.Code >= 0 && p.signalUntil(0, linger, nil) {
		p.exit = &holder
	}
}

// Over reports whether the command has ended by itself, whether or not we have seen all of that yet.
func (p *Process) Over() bool {
	if p.terminal != nil {
		return !p.Signal(0) && waitFor(p.exited, killGrace) && p.drains(linger)
	}
	// The holder has the write ends open until the shell has exited.
	return p.status != nil && hungUp(p.outputs[0]) && hungUp(p.outputs[1])
}

func (p *Process) terminate(cause string, events Events) Outcome {
	events.Ending(cause)
	p.kill(p.exited)
	outcome := Outcome{Cause: cause}
	if waitFor(p.exited, killGrace) {
		outcome.Exit = p.exit
	}
	outcome.Escaped = !p.drains(linger)
	return outcome
}

// kill sends TERM, and KILL to what is left after the grace.
func (p *Process) kill(exited chan struct{}) {
	p.Signal(syscall.SIGTERM)
	p.Signal(syscall.SIGCONT) // a stopped process would not act on TERM
	if !p.signalUntil(0, termGrace, exited) {
		p.signalUntil(syscall.SIGKILL, killGrace, exited)
	}
}

// signalUntil repeats sig until no process is left and exited, if given, is closed: before that, the holder
// may be about to fork. It has to poll, as the kernel tells only a parent of a death.
func (p *Process) signalUntil(sig syscall.Signal, within time.Duration, exited chan struct{}) bool {
	deadline := time.Now().Add(within)
	for pause := time.Millisecond; p.Signal(sig) || exited != nil && !isClosed(exited); pause = min(2*pause, linger) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// EndFromOutside ends and closes an adopted command that another process watches, or will, and leaves the cause for that one.
// It reports whether the command was still running.
func (p *Process) EndFromOutside(cause string) bool {
	defer p.Close()
	if p.Over() {
		return false
	}
	_ = os.WriteFile(p.files.Cause, []byte(cause), 0o600) // on a full disk it ends without a reason
	p.kill(nil)
	return true
}

// StoredCause returns the reason that EndFromOutside left, if any.
func (f Files) StoredCause() string {
	file, err := os.Open(f.Cause)
	if err != nil {
		return ""
	}
	defer file.Close()
	cause, _ := io.ReadAll(io.LimitReader(file, maxCauseBytes))
	return string(cause)
}

// drains passes on all that has been written, and reports whether the output ends within the time.
func (p *Process) drains(within time.Duration) bool {
	deadline := time.Now().Add(within)
	ended := true
	for _, pump := range p.pumps {
		ended = (waitFor(pump.ended, time.Until(deadline)) || pump.flush()) && ended
	}
	return ended
}

func (p *Process) whenDrained() chan struct{} {
	drained := make(chan struct{})
	go func() {
		for _, pump := range p.pumps {
			<-pump.ended
		}
		close(drained)
	}()
	return drained
}

func waitFor(ch chan struct{}, within time.Duration) bool {
	select {
	case <-ch:
		return true
	case <-time.After(within):
		return isClosed(ch)
	}
}

func isClosed(ch chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
