package keeper

import (
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper/store"
)

// watchPause is how often we look for the end of a shell that was another keeper's child. The kernel tells only a parent.
const watchPause = 200 * time.Millisecond

// attach makes the client a command's follower. The client has the command's session folder, so any other follower has gone.
func (k *keeper) attach(c *conn, m message, ownClient bool) {
	if !ownClient { // whose request is part of a handover
		k.handover.Lock()
		defer k.handover.Unlock()
		k.stopOwnJob(m.ID)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	cmd := k.commands[m.ID]
	if cmd == nil {
		c.send(message{Seq: m.Seq})
		return
	}
	// The files move here, so that we know where they are whenever the client dies.
	if cmd.spec.SessionDir != m.SessionDir && store.Move(string(cmd.spec.SessionDir), string(m.SessionDir), m.ID) == nil {
		cmd.spec.SessionDir = m.SessionDir
	}
	cmd.follower = c
	c.send(message{
		Op: opAttach, Seq: m.Seq, ID: m.ID, Spec: &cmd.spec, Pid: cmd.pid, Birth: cmd.birth,
		Exited: cmd.exited, Exit: cmd.exit, fds: cmd.outputs,
	})
}

// stopOwnJob stops the ownClient from following a command, and waits until all of its output so far is on disk.
func (k *keeper) stopOwnJob(id string) {
	if job := k.ownJobs[id]; job != nil {
		job.Leave()
		<-job.over
		delete(k.ownJobs, id)
	}
}

// adopt takes a command from the daemon that followed it when the last keeper died.
func (k *keeper) adopt(c *conn, m message) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if m.Spec == nil || len(m.fds) != m.Spec.outputCount() {
		closeAll(m.fds)
		return
	}
	cmd := &command{spec: *m.Spec, pid: m.Pid, birth: m.Birth, outputs: m.fds, exited: m.Exited, exit: m.Exit, follower: c}
	if r := k.recordings[m.Spec.Run]; r != nil {
		cmd.recording = r.Recording
	}
	k.drop(m.Spec.ID)
	k.commands[m.Spec.ID] = cmd
	go func() {
		for shell := proc.Known(m.Pid, m.Birth); shell.Alive() && !IsClosed(k.done); {
			time.Sleep(watchPause)
		}
		k.locked(func() { cmd.ended(nil) })
	}()
}

// disconnected follows the commands of a client that has gone.
func (k *keeper) disconnected(c *conn) {
	c.Close()
	k.handover.Lock()
	defer k.handover.Unlock()
	var left []Spec
	k.locked(func() {
		for _, cmd := range k.commands {
			if cmd.follower == c {
				left = append(left, cmd.spec)
			}
		}
		if k.daemons[c] {
			delete(k.daemons, c)
			k.shareRecordings()
			k.checkIdle()
		}
	})
	for _, spec := range left {
		if k.embedded || !k.follow(spec) {
			k.locked(func() {
				k.drop(spec.ID) // its processes now count as detached
				k.checkIdle()
			})
		}
	}
}

// follow has the ownClient follow a command, which it cannot if the command has no record on disk.
func (k *keeper) follow(spec Spec) bool {
	entry, err := store.OpenOne(string(spec.SessionDir), spec.ID, spec.MaxOutput)
	if err != nil {
		return false
	}
	if k.ownClient == nil {
		ours, theirs, err := connPair()
		if err != nil {
			return false
		}
		go k.serve(ours, true)
		k.ownClient = NewClient(k.folder, proc.Spawner{}, k.opts, nil)
		k.ownClient.ownClient = true
		_, _ = k.ownClient.greet(theirs, false) // Attach finds out
	}
	job := k.ownClient.Attach(spec.ID, string(spec.SessionDir))
	if job == nil {
		return false
	}
	job.Resume(entry)
	k.ownJobs[spec.ID] = job
	go func() {
		job.Follow(Events{Output: func() {}, Exited: func() {}, Ending: func() {}})
		k.handover.Lock()
		defer k.handover.Unlock()
		if k.ownJobs[spec.ID] == job {
			delete(k.ownJobs, spec.ID)
		}
	}()
	return true
}
