package keeper

import (
	"os"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/rawfd"
)

// recording is one that still has processes, with copies of its files for the daemons.
type recording struct {
	Recording
	fds    []int
	shared map[*conn]bool
}

// keepRecording holds r until its last process has gone. The daemon at sharedWith has a copy already. It needs mu.
func (k *keeper) keepRecording(id string, r Recording, sharedWith *conn) {
	kept := &recording{Recording: r, fds: duplicate(r.Files()), shared: map[*conn]bool{sharedWith: true}}
	k.recordings[id] = kept
	go func() {
		<-r.Done()
		k.locked(func() {
			closeAll(kept.fds)
			delete(k.recordings, id)
			for daemon := range kept.shared {
				daemon.send(message{Op: opRecording, ID: id})
			}
			k.checkIdle()
		})
	}()
}

// shareRecordings gives each daemon a copy, as a recorded process can change no file once the last has gone. It needs mu.
func (k *keeper) shareRecordings() {
	for id, r := range k.recordings {
		for daemon := range k.daemons {
			if len(r.fds) > 0 && !r.shared[daemon] {
				r.shared[daemon] = true
				daemon.send(message{Op: opRecording, ID: id, fds: r.fds})
			}
		}
	}
}

func (k *keeper) resumeRecording(c *conn, m message) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.recordings[m.ID] != nil || k.opts.Recorder == nil { // another daemon was first
		closeAll(m.fds)
		return
	}
	if r, err := k.opts.Recorder.Resume(filesOf(m.fds)); err == nil {
		k.keepRecording(m.ID, r, c)
	}
}

func (k *keeper) result(c *conn, m message) {
	var r Recording
	k.locked(func() {
		if cmd := k.commands[m.ID]; cmd != nil {
			r = cmd.recording
		}
	})
	reply := message{Seq: m.Seq}
	if r != nil {
		reply.Text = string(r.Result())
	}
	c.send(reply)
}

// duplicate returns copies of the files' descriptors, or none if one has been closed.
func duplicate(files []*os.File) (fds []int) {
	for _, f := range files {
		fd := -1
		rawfd.Control(f, func(raw int) { fd, _ = unix.FcntlInt(uintptr(raw), unix.F_DUPFD_CLOEXEC, 0) })
		if fd < 0 {
			closeAll(fds)
			return nil
		}
		fds = append(fds, fd)
	}
	return fds
}
