package keeper

import (
	"cmp"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/keeper/store"
)

// These functions work on session folders from any process, whoever follows their commands, or if nobody does.

// living returns the run of a record if anything is left of it, and otherwise nil. It has no outputs to close.
func living(dir string, state store.State) *run {
	if !state.Running {
		return nil
	}
	r := storedRun(dir, state)
	if r.reopenHolder(state) {
		over := r.over()
		closeFiles(append(r.outputs, r.holder))
		if over {
			return nil
		}
		return r
	}
	// With no process in its session, a service may be about to start again, or a detached child may hold the output.
	if r.signal(0) || r.storedCause() == "" && (time.Since(state.RestartAt) < EndLimit || len(r.detached()) > 0) {
		return r
	}
	return nil
}

// Running lists the commands of a session folder that really run, oldest first.
func Running(dir string) []store.State {
	return slices.DeleteFunc(store.Read(dir, func(error) {}), func(state store.State) bool { return !Alive(dir, state) })
}

// End ends the running command with this id in any of the session folders, or with an empty id all of them, and returns
// those that it ended. If we are part of one of them, that goes last, after a call of beforeOurs: its follower will end us with it.
func End(dirs []string, id, cause string, beforeOurs func()) (ended []store.State) {
	ownSession, _ := unix.Getsid(0)
	var ours []*run
	var others sync.WaitGroup
	for _, dir := range dirs {
		for _, state := range store.Read(dir, func(error) {}) {
			if id != "" && state.ID != id {
				continue
			}
			r := living(dir, state)
			if r == nil {
				continue
			}
			ended = append(ended, state)
			if state.Pid == ownSession {
				ours = append(ours, r)
			} else {
				others.Go(func() { r.endFromOutside(cause) })
			}
		}
	}
	others.Wait()
	if beforeOurs != nil {
		beforeOurs()
	}
	for _, r := range ours {
		r.endFromOutside(cause)
	}
	slices.SortFunc(ended, func(a, b store.State) int { return a.Started.Compare(b.Started) })
	return ended
}

// Signal sends sig to every process in a running command's session.
func Signal(dir string, state store.State, sig syscall.Signal) { storedRun(dir, state).signal(sig) }

// endFromOutside leaves the cause for whoever follows the command, or will.
func (r *run) endFromOutside(cause string) {
	_ = os.WriteFile(r.path(store.CauseSuffix), []byte(cause), 0o600) // on a full disk it ends without a reason
	r.kill(false)
	r.folder.ask(message{Op: opEndAsked, ID: r.spec.ID})
}

// HasKeeper reports whether the keeper, or a holder, still has a command that its record calls running.
func HasKeeper(dir string, state store.State) bool {
	if !state.Direct {
		return Alive(dir, state)
	}
	reply, _ := FolderOf(dir).ask(message{Op: opQuery, ID: state.ID})
	return reply.Pid != 0
}

// FinishLost finishes the record of a command whose daemon and keeper have both died, and ends what is left of it,
// which could never be read or typed at again.
func FinishLost(dir string, entry *store.Entry) {
	r := storedRun(dir, entry.State())
	cause := cmp.Or(r.storedCause(), causeLost)
	r.kill(entry.State().Service != "")
	left := r.nameDetached()
	entry.Finish(func(state *store.State) {
		setExit(state, r.storedExit())
		state.EndedBy, state.LeftRunning, state.RestartAt = cmp.Or(state.EndedBy, cause), left, time.Time{}
	})
	os.Remove(r.path(store.ExitSuffix))
}

// Alive reports whether anything is left of a command that its record calls running.
func Alive(dir string, state store.State) bool { return living(dir, state) != nil }
