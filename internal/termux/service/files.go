// Package service runs the daemon under termux-services, which is runit.
package service

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/config"
)

const (
	name = "termux-mcp"
	// marker tells our scripts from ones that the user wrote.
	marker = "# `termux-mcp service install` writes this file, and replaces any edits.\n"
)

// Layout is where things are, which is all that the scripts depend on.
type Layout struct {
	Prefix, Home string
	Program      string   // the termux-mcp binary
	Env          []string // KEY=value pairs that lead to the programs, the settings file and the state folder
}

func (l Layout) dir() string      { return filepath.Join(l.Prefix, "var/service", name) }
func (l Layout) svlogger() string { return filepath.Join(l.Prefix, "share/termux-services/svlogger") }
func (l Layout) starter() string  { return filepath.Join(l.Prefix, "etc/profile.d/start-services.sh") }

// Log is the file with the daemon's latest output.
func (l Layout) Log() string { return filepath.Join(l.Prefix, "var/log/sv", name, "current") }

// BootScript is what Termux:Boot runs.
func (l Layout) BootScript() string { return filepath.Join(l.Home, ".termux/boot", name) }

// script puts a shebang before lines. It is absolute because termux-exec is not loaded at boot.
func (l Layout) script(lines ...string) []byte {
	shell := filepath.Join(l.Prefix, "bin/sh")
	if strings.ContainsAny(shell, " \t\n") {
		shell = "/bin/sh" // a shebang has no quoting
	}
	return []byte("#!" + shell + "\n" + marker + strings.Join(lines, "\n") + "\n")
}

func (l Layout) run() []byte {
	exports := "export"
	for _, pair := range append([]string{"PREFIX=" + l.Prefix, "HOME=" + l.Home}, l.Env...) {
		key, value, _ := strings.Cut(pair, "=")
		exports += " " + key + "=" + quote.Shell(value)
	}
	program := quote.Shell(l.Program)
	return l.script(
		"exec 2>&1",
		"# Settings come from the settings file, not from whichever shell started runit.",
		"unset "+strings.Join(config.Variables(), " "),
		exports,
		"if [ ! -x "+program+" ]; then",
		"\techo 'termux-mcp is gone from where the service expects it'",
		"\texec sv down \"$PWD\"",
		"fi",
		"# Without the lock Android suspends the CPU and Wi-Fi when the screen is off.",
		"(termux-wake-lock >/dev/null 2>&1 &)",
		`cd "$HOME" && exec `+program+" serve",
	)
}

// WriteFiles writes the service's scripts into dir. A package ships the same ones.
func (l Layout) WriteFiles(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "log"), 0o700); err != nil {
		return err
	}
	for path, text := range map[string][]byte{
		"run": l.run(),
		"finish": l.script(
			"# runit would retry a failed start every second, on a battery.",
			`[ "$1" -le 0 ] || exec sleep 5`,
		),
		"log/run": l.script(
			"export LOGDIR="+quote.Shell(filepath.Join(l.Prefix, "var/log")),
			"exec "+quote.Shell(l.svlogger()),
		),
	} {
		if err := atomicfile.WriteFile(filepath.Join(dir, path), text, 0o700); err != nil {
			return err
		}
	}
	return nil
}

func (l Layout) writeBootScript() error {
	if err := os.MkdirAll(filepath.Dir(l.BootScript()), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteFile(l.BootScript(), l.script(
		"export PREFIX="+quote.Shell(l.Prefix),
		"# The lock comes first, or the phone may sleep before runit has started anything.",
		fmt.Sprintf("[ -e %s ] || termux-wake-lock", quote.Shell(filepath.Join(l.dir(), "down"))),
		". "+quote.Shell(l.starter()),
	), 0o700)
}

// foreign reports whether path holds a script that someone else wrote.
func foreign(path string) bool {
	text, err := os.ReadFile(path)
	return err == nil && !strings.Contains(string(text), marker)
}

// FromEnvironment names the settings that come from the environment, which the service does not get.
// The state folder is not among them, as the run script names it.
func FromEnvironment(cfg *config.Config) (names []string) {
	for _, entry := range cfg.Entries {
		if entry.Source == config.FromEnvironment && entry.Name != "MCP_STATE_DIR" {
			names = append(names, entry.Name)
		}
	}
	return names
}

// EnvFor is what the service needs to find the same programs, settings file and state folder
// as a process with this environment. Otherwise it would have the PATH of whichever shell started runit,
// from before that read its start-up files.
func (l Layout) EnvFor(cfg *config.Config, ours []string) []string {
	path := filepath.SplitList(proc.Getenv(ours, "PATH"))
	if bin := filepath.Join(l.Prefix, "bin"); !slices.Contains(path, bin) {
		path = append(path, bin) // the run script itself needs Termux's programs
	}
	env := []string{"PATH=" + strings.Join(path, ":")}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		if value := proc.Getenv(ours, name); filepath.IsAbs(value) {
			env = append(env, name+"="+value)
		}
	}
	// A relative path would mean another folder to the service, which starts at home.
	entry := cfg.Entry("MCP_STATE_DIR")
	if entry.Source == config.FromEnvironment || !filepath.IsAbs(entry.Value) && !strings.HasPrefix(entry.Value, "~") {
		env = append(env, entry.Name+"="+cfg.StateDir)
	}
	return env
}
