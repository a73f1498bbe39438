// Package termux knows the phone: whether this is one, what commands need there, and its addresses.
// Two of the three Android builds report GOOS=linux, so everything is detected at run time.
package termux

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
)

const standardPrefix = "/data/data/com.termux/files/usr"

// Host is the machine that we run on.
type Host struct {
	Android bool
	Prefix  string // Termux's /usr; empty outside Termux
	Version string // Termux's, if it says
	Home    string
	Tmp     string
	Sdcard  string // where Android has shared storage
	Linker  string // the system linker, if we were started through it and so must start others
	Self    string // this program
	env     []string
}

// Detect looks at the machine. exe is what Executable returns. It returns the arguments
// without the one that the system linker adds.
func Detect(env, args []string, exe string) (Host, []string) {
	get := func(name string) string { return proc.Getenv(env, name) }
	h := Host{Self: exe, Version: get("TERMUX_VERSION"), Home: get("HOME"), Tmp: get("TMPDIR"), Sdcard: "/sdcard", env: env}
	// PREFIX alone proves nothing, as build scripts set it everywhere.
	switch prefix := cmp.Or(get("PREFIX"), get("TERMUX__PREFIX")); {
	case isDir(prefix) && (h.Version != "" || strings.Contains(prefix, "/com.termux/")):
		h.Prefix = filepath.Clean(prefix)
	case prefix == "" && strings.HasPrefix(exe, filepath.Dir(standardPrefix)+"/"):
		h.Prefix = standardPrefix
	}
	h.Android = h.Prefix != "" || runtime.GOOS == "android" || get("ANDROID_ROOT") != "" && get("ANDROID_DATA") != ""
	if h.Prefix != "" {
		h.Home = cmp.Or(h.Home, filepath.Join(filepath.Dir(h.Prefix), "home"))
		h.Tmp = cmp.Or(h.Tmp, filepath.Join(h.Prefix, "tmp")) // Android has no /tmp that an app may use
	}
	h.Tmp = cmp.Or(h.Tmp, "/tmp")

	if name := filepath.Base(exe); name == "linker" || name == "linker64" {
		h.Linker, h.Self = exe, get("TERMUX_EXEC__PROC_SELF_EXE")
		// The linker tells only libc to skip our path. Play's own Go has removed it already,
		// and no subcommand starts with a slash.
		if len(args) > 0 && filepath.IsAbs(args[0]) {
			h.Self, args = args[0], args[1:]
		}
	}
	return h, args
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Play reports whether this is the Google Play build of Termux.
func (h Host) Play() bool { return strings.HasPrefix(h.Version, "googleplay") }

// Shell is the default shell. Android's /bin/sh is not Termux's.
func (h Host) Shell() string { return h.Prefix + "/bin/sh" }

// Spawner starts programs with what Termux's login would have given them, which a service
// started at boot lacks, and without the named variables.
func (h Host) Spawner(without ...string) proc.Spawner {
	s := proc.Spawner{Env: proc.Setenv(h.env, without...), Prefix: h.Prefix, Linker: h.Linker}
	if h.Prefix == "" {
		return s
	}
	path := cmp.Or(proc.Getenv(s.Env, "PATH"), h.Prefix+"/bin")
	s.Env = proc.Setenv(s.Env, "PREFIX="+h.Prefix, "HOME="+h.Home, "TMPDIR="+h.Tmp, "PATH="+path)
	if proc.Getenv(s.Env, "LD_PRELOAD") != "" {
		return s
	}
	// termux-exec makes `#!/usr/bin/env` scripts work. On some devices it crashes the first exec,
	// so try one: a builtin would prove nothing.
	for _, library := range h.ExecLibraries() {
		with := s
		with.Env = proc.Setenv(s.Env, "LD_PRELOAD="+library)
		if _, ok := outputOf(context.Background(), with, h.Shell(), "-c", `"$0" -c :`, h.Shell()); ok {
			return with
		}
	}
	return s
}

// ExecLibraries lists the builds of termux-exec that are installed, the newest kind first.
func (h Host) ExecLibraries() []string {
	var found []string
	for _, name := range []string{"libtermux-exec-ld-preload.so", "libtermux-exec.so"} {
		library := filepath.Join(h.Prefix, "lib", name)
		if _, err := os.Stat(library); err == nil {
			found = append(found, library)
		}
	}
	return found
}

// outputOf runs a quick helper program, and returns what it printed if it succeeded.
func outputOf(ctx context.Context, s proc.Spawner, argv ...string) (string, bool) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	out, err := s.Run(ctx, "", argv...)
	if err != nil || out.Exit.Code != 0 {
		return "", false
	}
	return strings.TrimSpace(string(out.Stdout)), true
}

// Property reads an Android system property. It is empty where there is none.
func Property(ctx context.Context, s proc.Spawner, name string) string {
	getprop, err := s.LookPath("getprop")
	if err != nil {
		getprop = "/system/bin/getprop"
	}
	value, _ := outputOf(ctx, s, getprop, name)
	return value
}
