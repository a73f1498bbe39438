package keeper

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"syscall"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper/store"
)

// In state format 2, each command without a terminal ran below a `sh`, its holder, which led the session and kept
// these descriptors open. One that runs during an upgrade is followed to its end.
const holderStdout, holderStderr, holderStatus = 5, 6, 9

// reopenHolder gets the pipes of the run's holder, if it has one that lives.
func (r *run) reopenHolder(state store.State) bool {
	if state.Direct || state.Terminal || !r.shell.Alive() {
		return false
	}
	var pipes []*os.File
	for _, fd := range []int{holderStdout, holderStderr, holderStatus} {
		f, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/%d", state.Pid, fd), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			closeFiles(pipes)
			return false
		}
		pipes = append(pipes, f)
	}
	r.outputs, r.holder = pipes[:2], pipes[2]
	return true
}

// AttachHolder is Attach for a command that runs below a holder.
func (c *Client) AttachHolder(dir string, state store.State) *Job {
	r := storedRun(dir, state)
	if !r.reopenHolder(state) {
		return nil
	}
	return newJob(c, nil, r)
}

func (r *run) awaitHolder() {
	// The holder writes the file and then the pipe, so in this order we cannot miss both.
	exit := r.storedExit()
	if exit == nil {
		exit = readStatus(r.holder)
	}
	r.ended(exit)
}

func (r *run) releaseHolder() {
	r.shell.Kill()
	r.shell.Wait() // it is our child if the daemon restarted by executing itself
	os.Remove(r.path(store.ExitSuffix))
}

// storedExit returns how the shell ended, if its holder had to write that down.
func (r *run) storedExit() *proc.Exit {
	file, err := os.Open(r.path(store.ExitSuffix))
	if err != nil {
		return nil
	}
	defer file.Close()
	return readStatus(file)
}

// readStatus reads a holder's report, such as "signal 143", and returns nil if there is none.
func readStatus(from io.Reader) *proc.Exit {
	line, err := bufio.NewReaderSize(from, 32).ReadSlice('\n')
	if err != nil {
		return nil
	}
	var how string
	var exit proc.Exit
	if _, err := fmt.Sscan(string(line), &how, &exit.Code); err != nil {
		return nil
	}
	if how == "signal" && exit.Code > 128 {
		exit.Signal = syscall.Signal(exit.Code - 128)
	}
	return &exit
}
