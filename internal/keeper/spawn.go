package keeper

import (
	"errors"
	"os"
	"syscall"

	"termux-mcp/internal/base/proc"
)

// pipeAlwaysHolds is how much can be written to an empty pipe without blocking.
const pipeAlwaysHolds = 4096

// outputCount is how many descriptors a command's follower needs: its two pipes, or its terminal and a relay.
func (s Spec) outputCount() int {
	if s.Terminal {
		return 3
	}
	return 2
}

// withoutInput drops what only a start needs, unless the command is a service, which starts again.
func (s Spec) withoutInput() Spec {
	if s.Service == "" {
		s.Argv, s.Env, s.Stdin = nil, nil, ""
	}
	return s
}

// start runs a command. It holds mu throughout, so the reaper finds even one that ends at once.
func (k *keeper) start(c *conn, m message) {
	k.mu.Lock()
	defer k.mu.Unlock()
	const all = 4 // with the command's two pipes, or its side of the terminal
	if m.Spec == nil || len(m.Spec.Argv) == 0 || len(m.fds) != all || IsClosed(k.done) {
		closeAll(m.fds)
		c.send(message{Seq: m.Seq, Error: "the keeper has no descriptors left for the command"})
		return
	}
	spec := *m.Spec
	cmd := &command{spec: spec.withoutInput(), outputs: m.fds[:spec.outputCount()], follower: c}
	theirs := filesOf(m.fds[spec.outputCount():])
	c.send(message{Op: opForking, Seq: m.Seq})
	shell, err := k.fork(cmd, spec, theirs)
	if err != nil {
		closeAll(cmd.outputs)
		closeFiles(theirs)
		errno, _ := errors.AsType[syscall.Errno](err)
		c.send(message{Seq: m.Seq, Error: err.Error(), Errno: int(errno)})
		return
	}
	if spec.Terminal {
		cmd.slave = theirs[0] // see terminal.Terminal
	} else {
		closeFiles(theirs)
	}
	cmd.pid, cmd.birth = shell.Pid, shell.Birth()
	k.drop(spec.ID) // a service's last run
	k.commands[spec.ID] = cmd
	if cmd.recording != nil {
		k.keepRecording(spec.Run, cmd.recording, cmd.follower)
	}
	c.send(message{Op: opStart, Seq: m.Seq, ID: spec.ID, Pid: cmd.pid, Birth: cmd.birth})
	if !k.embedded {
		k.children = true
		k.shrink.Reset(quietBeforeShrink)
		wake(k.forked)
		return
	}
	go func() {
		exit := shell.Wait()
		k.locked(func() { cmd.ended(&exit) })
	}()
}

func (k *keeper) fork(cmd *command, spec Spec, theirs []*os.File) (shell *proc.Process, err error) {
	files := [3]*os.File{theirs[0], theirs[0], theirs[len(theirs)-1]}
	if !spec.Terminal {
		if files[0], err = openInput(string(spec.Stdin)); err != nil {
			return nil, err
		}
		defer files[0].Close()
	}
	fork := func(recording []*os.File) (err error) {
		// The daemon gets its copy first, since the command could change no file if we died with the only one.
		if len(recording) > 0 && k.daemons[cmd.follower] {
			cmd.follower.send(message{Op: opRecording, ID: spec.Run, fds: descriptors(recording)})
		}
		spawner := proc.Spawner{Env: spec.Env, Prefix: spec.Prefix, Linker: spec.Linker}
		shell, err = spawner.Start(proc.Spec{Argv: spec.Argv, Dir: string(spec.Dir), Files: files, Terminal: spec.Terminal})
		return err
	}
	// A recording that ended with the daemon would leave its processes unable to change any file.
	if spec.Recording == nil || k.opts.Recorder == nil || k.embedded {
		err = fork(nil)
	} else {
		cmd.recording, err = k.opts.Recorder.Start(spec.Recording, fork)
	}
	return shell, err
}

// openInput returns a command's stdin. The pipe is made to hold all of the text where it can: if we died
// while feeding it, the command would take half of its input for the whole.
func openInput(text string) (*os.File, error) {
	if text == "" {
		return os.OpenFile(os.DevNull, os.O_RDWR, 0)
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	if len(text) > pipeAlwaysHolds {
		growPipe(descriptor(w), len(text))
	}
	n, _ := syscall.Write(descriptor(w), []byte(text)) // takes what fits
	go func() {
		_, _ = w.WriteString(text[max(0, n):]) // a command need not read its input
		w.Close()
	}()
	return r, nil
}

// reap collects every child: the shells, and the orphans that come to a subreaper.
func (k *keeper) reap() {
	for range k.forked {
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			if errors.Is(err, syscall.ECHILD) {
				break
			}
			k.locked(func() {
				for _, cmd := range k.commands {
					if err == nil && cmd.pid == pid {
						cmd.ended(new(proc.ExitOf(status)))
					}
				}
			})
		}
		k.locked(func() {
			k.children = len(k.forked) > 0
			k.checkIdle()
		})
	}
}

// ended tells the follower that the shell has ended. It needs the keeper's mu.
func (cmd *command) ended(exit *proc.Exit) {
	if cmd.exited {
		return
	}
	cmd.exited, cmd.exit = true, exit
	cmd.slave.Close()
	cmd.follower.send(message{Op: opExited, ID: cmd.spec.ID, Pid: cmd.pid, Exit: exit})
}
