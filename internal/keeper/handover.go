package keeper

import (
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper/store"
)

// watchPause is how often we look for the end of a shell that was another keeper's child. The kernel tells only a parent.
const watchPause = 200 * time.Millisecond

// attach makes the client a command's follower. The client has the command's session folder, so any other follower has gone.
func (k *keeper) attach(c *conn, m message, standIn bool) {
	if !standIn { // whose request is part of a handover
		k.handover.Lock()
		defer k.handover.Unlock()
		k.recall(m.ID)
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

// recall stops the standIn from following a command, and waits until all of its output so far is on disk.
func (k *keeper) recall(id string) {
	if job := k.orphans[id]; job != nil {
		job.Detach()
		<-job.over
		delete(k.orphans, id)
	}
}

// hold takes a command from the daemon that followed it when the last keeper died.
func (k *keeper) hold(c *conn, m message) {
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

// lose follows the commands of a client that has gone.
func (k *keeper) lose(c *conn) {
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
			k.settle()
		}
	})
	for _, spec := range left {
		if !k.alone || !k.follow(spec) {
			k.locked(func() {
				k.drop(spec.ID) // its processes now count as detached
				k.settle()
			})
		}
	}
}

// follow has the standIn follow a command, which it cannot if the command has no record on disk.
func (k *keeper) follow(spec Spec) bool {
	entry, err := store.OpenOne(string(spec.SessionDir), spec.ID, spec.MaxOutput)
	if err != nil {
		return false
	}
	if k.standIn == nil {
		ours, theirs, err := connPair()
		if err != nil {
			return false
		}
		go k.serve(ours, true)
		k.standIn = NewClient(k.home, proc.Spawner{}, k.opts, nil)
		k.standIn.standIn = true
		_, _ = k.standIn.greet(theirs, false) // Attach finds out
	}
	job := k.standIn.Attach(spec.ID, string(spec.SessionDir))
	if job == nil {
		return false
	}
	job.Resume(entry)
	k.orphans[spec.ID] = job
	go func() {
		job.Follow(Events{Output: func() {}, Exited: func() {}, Ending: func() {}})
		k.handover.Lock()
		defer k.handover.Unlock()
		if k.orphans[spec.ID] == job {
			delete(k.orphans, spec.ID)
		}
	}()
	return true
}
