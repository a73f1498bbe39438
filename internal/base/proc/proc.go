// Package proc is the only place that starts programs. It avoids os/exec, whose
// pidfd and faccessat2 calls are fatal under Android's seccomp filter.
package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// ErrNotFound means that no folder in PATH holds the program.
var ErrNotFound = errors.New("not found in PATH")

// Spawner starts programs. Outside Termux only Env is set.
type Spawner struct {
	Env    []string // the environment of every child
	Prefix string   // Termux's prefix, which stands in for /usr and /bin in a shebang
	Linker string   // the system linker, where Android forbids executing app data directly

	MaxOutput int64 // of each stream that Run keeps; 0 means 4 MiB
}

// Spec describes one program to start.
type Spec struct {
	Argv     []string
	Dir      string
	Env      []string    // KEY=value pairs laid over all others
	Files    [3]*os.File // stdin, stdout and stderr; nil is /dev/null
	Terminal bool        // stdin becomes the controlling terminal
}

// Getenv returns the value of key in a list of KEY=value pairs.
func Getenv(env []string, key string) string {
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); name == key {
			return value
		}
	}
	return ""
}

// Setenv returns a copy of env in which each of the pairs replaces any of the same name.
// A pair without "=" only removes.
func Setenv(env []string, pairs ...string) []string {
	out := append(make([]string, 0, len(env)+len(pairs)), env...)
	for _, pair := range pairs {
		name, _, set := strings.Cut(pair, "=")
		prefix := name + "="
		out = slices.DeleteFunc(out, func(old string) bool { return strings.HasPrefix(old, prefix) })
		if set {
			out = append(out, pair)
		}
	}
	return out
}

// LookPath finds a program in the children's PATH. A name with a slash is only checked.
func (s Spawner) LookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		if !executable(name) {
			return "", fmt.Errorf("%s is not an executable file", name)
		}
		return filepath.Abs(name)
	}
	for _, dir := range filepath.SplitList(Getenv(s.Env, "PATH")) {
		if path := filepath.Join(dir, name); filepath.IsAbs(dir) && executable(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: %w", name, ErrNotFound)
}

func executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// Start runs a program in a new process session. The caller must Wait for it.
func (s Spawner) Start(spec Spec) (*Process, error) {
	path, err := s.LookPath(spec.Argv[0])
	if err != nil {
		return nil, err
	}
	launch := s.launchFor(path, spec.Argv)
	var fds [3]uintptr
	for i, f := range spec.Files {
		if f == nil {
			f, err = os.OpenFile(os.DevNull, os.O_RDWR, 0)
			if err != nil {
				return nil, err
			}
			defer f.Close()
		}
		fds[i] = f.Fd()
	}
	pid, err := syscall.ForkExec(launch.path, launch.argv, &syscall.ProcAttr{
		Dir:   spec.Dir,
		Env:   Setenv(s.Env, slices.Concat(launch.env, spec.Env)...),
		Files: fds[:],
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal},
	})
	runtime.KeepAlive(spec.Files)
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", path, err)
	}
	return &Process{Pid: pid}, nil
}
