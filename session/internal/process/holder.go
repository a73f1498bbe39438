package process

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/base/proc"
)

//go:embed holder.sh
var holderScript string

// The holder's descriptors that a later daemon reopens.
const (
	stdoutFD = 5
	stderrFD = 6
	statusFD = 9
)

// pipeAlwaysHolds is how much can be written to an empty pipe without blocking.
const pipeAlwaysHolds = 4096

// startHolder starts the holder, which waits for Begin before it runs the command.
func (p *Process) startHolder(spec Spec) error {
	stdin, err := openInput(spec.Stdin, spec.Files.Temp)
	if err != nil {
		return err
	}
	defer stdin.Close()
	const stdout, stderr, status, messages, lifeline = 0, 1, 2, 3, 4
	var r, w [5]*os.File
	for i := range r {
		r[i], w[i], err = os.Pipe()
		if err != nil {
			return err
		}
		ours, theirs := r[i], w[i]
		if i == lifeline {
			ours, theirs = theirs, ours
		}
		p.open = append(p.open, ours)
		defer theirs.Close()
	}
	defer r[messages].Close()
	p.outputs, p.status, p.lifeline = []*os.File{r[stdout], r[stderr]}, r[status], w[lifeline]

	argv, env := holderCommand(spec)
	p.leader, err = spec.Spawner.Start(proc.Spec{
		Argv: argv, Env: env, Dir: spec.Dir, Files: [3]*os.File{stdin, w[stdout], w[messages]},
		Extra: []uintptr{
			r[lifeline].Fd(), w[status].Fd(), shared(r[stdout]), shared(r[stderr]), w[stderr].Fd(), r[messages].Fd(), shared(r[status]),
		},
	})
	return err
}

// shared is the descriptor of a file that we go on reading. File.Fd would make it block.
func shared(f *os.File) (fd uintptr) {
	conn, _ := f.SyscallConn()                       // fails only for a nil file
	_ = conn.Control(func(raw uintptr) { fd = raw }) // or a closed one
	return fd
}

// holderCommand passes the script and its arguments in the environment. In the holder's command line,
// `pgrep -f` and `pkill -f` would take them for the command itself.
func holderCommand(spec Spec) (argv, env []string) {
	holder := spec.Spawner
	holder.Env = proc.Setenv(holder.Env, spec.Env...)
	command, launchEnv := holder.Indirect(spec.Argv)
	env = slices.Concat(spec.Env, launchEnv)
	if odd := oddVariables(slices.Clone(holder.Env)); len(odd) > 0 {
		if program, err := spec.Spawner.LookPath("env"); err == nil {
			command, _ = holder.Indirect(slices.Concat([]string{program}, odd, command))
			env = append(env, shellVariables...) // a name alone removes its variable
		}
	}
	set, unset := "set --", "unset MCP_HOLDER"
	for i, arg := range slices.Concat([]string{spec.Files.Exit}, command) {
		name := fmt.Sprint("MCP_HOLDER_", i)
		env = append(env, name+"="+arg)
		set += ` "$` + name + `"`
		unset += " " + name
	}
	env = append(env, "MCP_HOLDER="+set+"\n"+unset+"\n"+holderScript)
	return []string{holderShell(spec.Spawner), "-c", `eval "$MCP_HOLDER"`}, env
}

func holderShell(s proc.Spawner) string {
	if path, err := s.LookPath(s.Prefix + "/bin/sh"); err == nil {
		return path
	}
	return "sh"
}

// shellVariables are those that sh resets, or acts on, when it starts.
var shellVariables = []string{"IFS", "OPTIND", "PPID", "PS4", "LINENO", "SHELLOPTS", "BASHOPTS"}

// oddVariables are those that must go around the holder: sh's own, and those that it drops for their names.
func oddVariables(env []string) []string {
	return slices.DeleteFunc(env, func(pair string) bool {
		name, _, set := strings.Cut(pair, "=")
		return !set || name == "" || name[0] == '-' || proc.IsIdentifier(name) && !slices.Contains(shellVariables, name)
	})
}

// openInput returns the command's stdin, or nil for none. All of the text is in it before the command
// starts: if we were feeding a pipe and died, the command would take half of its input for the whole.
func openInput(text, tempDir string) (*os.File, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > pipeAlwaysHolds {
		if f, err := namelessFile(tempDir, text); err == nil {
			return f, nil
		}
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	feed := func() {
		_, _ = w.WriteString(text) // a command need not read its input
		w.Close()
	}
	if len(text) > pipeAlwaysHolds {
		go feed() // a full disk stops no work
	} else {
		feed()
	}
	return r, nil
}

func namelessFile(dir, text string) (*os.File, error) {
	path := atomicfile.TempName(dir)
	defer os.Remove(path)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return nil, err
	}
	return os.Open(path)
}

// reopen gets the pipes of a holder that another process started.
func (p *Process) reopen() error {
	if runtime.GOOS == "darwin" {
		return errors.ErrUnsupported
	}
	var pipes []*os.File
	for _, fd := range []int{stdoutFD, stderrFD, statusFD} {
		f, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/%d", p.leader.Pid, fd), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		pipes = append(pipes, f)
		p.open = append(p.open, f)
	}
	p.outputs, p.status = pipes[:2], pipes[2]
	return nil
}

// readStatus reads the holder's report, and returns nil if there is none.
func readStatus(r io.Reader) *proc.Exit {
	line, err := bufio.NewReaderSize(r, 32).ReadSlice('\n')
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

// StoredExit returns how the shell ended, if its holder had to write that down.
func (f Files) StoredExit() *proc.Exit {
	file, err := os.Open(f.Exit)
	if err != nil {
		return nil
	}
	defer file.Close()
	return readStatus(file)
}
