package session

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// linger is how long the pipes may stay open after the shell's exit before that counts
	// as a background child.
	linger = 100 * time.Millisecond
	// termGrace is the time between TERM and KILL.
	termGrace = 2 * time.Second
	// killGrace is how long KILL gets. A process of another user, or one stuck in the
	// kernel, outlives it and is given up.
	killGrace = 500 * time.Millisecond
	// endLimit is more than all the steps of ending a command take together.
	endLimit = 2 * (termGrace + killGrace)
)

// supervise is the one goroutine that waits for the shell.
func (s *Session) supervise() {
	exit := s.process.Wait()
	if s.terminal != nil {
		s.terminal.Slave.Close()
	}
	// The exit code becomes visible only once all that the shell wrote has been read.
	lingering := s.outputHeld()
	ending := false
	s.update(func() {
		if ending = s.ending; s.record.Running {
			s.record.ExitCode, s.record.Signal = &exit.Code, unix.SignalName(exit.Signal)
		}
	})
	close(s.reaped)
	if lingering && !ending {
		s.saveIfRunning()
		close(s.detached)
	}
	for _, p := range s.pumps {
		<-p.ended
	}
	if s.claimEnd("") {
		s.finish()
	}
}

// outputHeld reads all that has been written, and reports whether some process still has the
// output open after a moment.
func (s *Session) outputHeld() bool {
	timer := time.NewTimer(linger)
	defer timer.Stop()
	for _, p := range s.pumps {
		select {
		case <-p.ended:
		case <-timer.C:
			return !s.flush()
		}
	}
	return false
}

func (s *Session) flush() (eof bool) {
	eof = true
	for _, p := range s.pumps {
		eof = p.flush() && eof
	}
	return eof
}

// claimEnd lets exactly one caller go on to finish.
func (s *Session) claimEnd(cause Cause) (claimed bool) {
	s.update(func() {
		if claimed = !s.ending; claimed {
			s.ending, s.record.EndedBy = true, cause
		}
	})
	return claimed
}

// terminate starts to end every process in the session: TERM, then KILL. done closes after it.
func (s *Session) terminate(cause Cause) {
	if !s.claimEnd(cause) {
		return
	}
	go func() {
		s.process.Signal(syscall.SIGTERM)
		s.process.Signal(syscall.SIGCONT) // a stopped process would not act on TERM
		if !s.signalUntilGone(0, termGrace) {
			s.signalUntilGone(syscall.SIGKILL, killGrace)
		}
		select {
		case <-s.reaped:
		case <-time.After(killGrace):
		}
		escaped := s.outputHeld()
		s.update(func() { s.record.Escaped = escaped })
		s.finish()
	}()
}

// signalUntilGone has to poll: the kernel tells only a parent of a death, and these are
// grandchildren.
func (s *Session) signalUntilGone(sig syscall.Signal, within time.Duration) bool {
	deadline := time.Now().Add(within)
	for pause := time.Millisecond; s.process.Signal(sig); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// finish frees what the command held and makes its record final.
func (s *Session) finish() {
	s.release()
	for _, p := range s.pumps {
		<-p.ended
	}
	for _, buffer := range s.output {
		buffer.Close()
	}
	<-s.m.places
	s.store.Lock()
	s.update(func() { s.record.Running, s.record.Ended = false, time.Now() })
	if s.saved {
		s.save()
	}
	if s.kept {
		s.m.retire(s)
	}
	close(s.done)
	s.store.Unlock()
	s.m.settling.Done()
}

// Kill signals every process in the session and waits briefly for the effect. TERM, the
// default, is followed by KILL. Any other signal is only sent.
func (s *Session) Kill(ctx context.Context, signal string) error {
	sig, err := parseSignal(signal)
	if err != nil || closed(s.done) {
		return err
	}
	s.update(func() { s.signalled = true })
	if sig != syscall.SIGTERM {
		s.process.Signal(sig)
	}
	patience := time.Second
	if sig == syscall.SIGTERM || sig == syscall.SIGKILL {
		s.terminate(Killed)
		patience = endLimit
	}
	select {
	case <-s.done:
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return nil
}

func parseSignal(text string) (syscall.Signal, error) {
	name := strings.TrimPrefix(strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "-"), "SIG")
	if text == "" {
		return syscall.SIGTERM, nil
	}
	sig := unix.SignalNum("SIG" + name)
	if n, err := strconv.Atoi(name); err == nil && unix.SignalName(syscall.Signal(n)) != "" {
		sig = syscall.Signal(n)
	}
	if sig == 0 {
		return 0, fmt.Errorf("unknown signal %.20q; use a name such as TERM, KILL, INT, HUP, STOP or CONT", text)
	}
	return sig, nil
}
