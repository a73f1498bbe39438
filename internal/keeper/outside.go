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

// These functions work on rings from any process, whoever follows their commands, or if nobody does.

// living returns the run of a record if anything is left of it, and otherwise nil. It has no outputs to close.
func living(ring string, state store.State) *run {
	if !state.Running {
		return nil
	}
	r := recordedRun(ring, state)
	if r.reopenHolder(state) {
		over := r.over()
		closeFiles(append(r.outputs, r.holder))
		if over {
			return nil
		}
		return r
	}
	// With no process in its session, a service may be about to start again, or a detached child may hold the output.
	if r.signal(0) || r.storedCause() == "" && (time.Since(state.Due) < EndLimit || len(r.detached()) > 0) {
		return r
	}
	return nil
}

// Running lists the commands of a ring that really run, oldest first.
func Running(ring string) []store.State {
	return slices.DeleteFunc(store.Read(ring, func(error) {}), func(state store.State) bool { return !Lives(ring, state) })
}

// End ends the running command with this id in any of the rings, or with an empty id all of them, and returns
// those that it ended. If we are part of one of them, that goes last, after a call of beforeOurs: its follower will end us with it.
func End(rings []string, id, cause string, beforeOurs func()) (ended []store.State) {
	ownSession, _ := unix.Getsid(0)
	var ours []*run
	var others sync.WaitGroup
	for _, ring := range rings {
		for _, state := range store.Read(ring, func(error) {}) {
			if id != "" && state.ID != id {
				continue
			}
			r := living(ring, state)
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
func Signal(ring string, state store.State, sig syscall.Signal) { recordedRun(ring, state).signal(sig) }

// endFromOutside leaves the cause for whoever follows the command, or will.
func (r *run) endFromOutside(cause string) {
	_ = os.WriteFile(r.path(store.CauseSuffix), []byte(cause), 0o600) // on a full disk it ends without a reason
	r.kill()
	r.home.ask(message{Op: opNudge, ID: r.spec.ID})
}

// Kept reports whether the keeper, or a holder, still has a command that its record calls running.
func Kept(ring string, state store.State) bool {
	if !state.Direct {
		return Lives(ring, state)
	}
	reply, _ := HomeOf(ring).ask(message{Op: opQuery, ID: state.ID})
	return reply.Pid != 0
}

// GiveUp finishes the record of a command whose daemon and keeper have both died, and ends what is left of it,
// which could never be read or typed at again.
func GiveUp(ring string, entry *store.Entry) {
	r := recordedRun(ring, entry.State())
	cause := cmp.Or(r.storedCause(), causeLost)
	r.kill()
	if entry.State().Service != "" {
		endAll(r.detached)
	}
	left := r.nameDetached()
	entry.Finish(func(state *store.State) {
		setExit(state, r.storedExit())
		state.EndedBy, state.Left, state.Due = cmp.Or(state.EndedBy, cause), left, time.Time{}
	})
	os.Remove(r.path(store.ExitSuffix))
}

// Lives reports whether anything is left of a command that its record calls running.
func Lives(ring string, state store.State) bool { return living(ring, state) != nil }
