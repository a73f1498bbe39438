//go:build unix

package cli

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/config"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/state"
)

func configCommand() command {
	return command{
		name: "config", usage: "[set NAME VALUE]", summary: "print the settings, or change one",
		details: `A flag beats the environment, which beats the settings
file, ~/.config/termux-mcp/env, of KEY=value lines.
"set" checks the value and writes it to that file.
An empty value brings back the default.

Example: termux-mcp config set MCP_PORT 9000`,
		run: (*app).config,
	}
}

func (a *app) config(args []string) error {
	if len(args) > 0 && args[0] == "set" {
		return a.setConfig(args[1:])
	}
	cfg, err := a.settings(args, "host", "port", "no-auth", "toolsets")
	if err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, "# settings file:", a.path(cfg.File))
	width := 32
	if columns := a.columns(); columns > 0 && columns < 80 {
		width = 0
	}
	for _, entry := range cfg.Entries {
		source := entry.Source
		if entry.Name == "MCP_SHELL" && source == config.FromDefault {
			entry.Value = "" // It is the shell that would be used without bash.
		}
		if entry.Value == "" {
			source += ": " + entry.Default
		}
		a.say("%-*s # %s", width, quote.Terminal(entry.Name+"="+entry.Value), quote.Terminal(source))
	}
	return nil
}

// setConfig takes no flags, as a value may start with a dash.
func (a *app) setConfig(words []string) error {
	if len(words) == 1 {
		words = strings.SplitN(words[0], "=", 2)
	}
	if slices.Equal(words, []string{"-h"}) || slices.Equal(words, []string{"--help"}) {
		return flag.ErrHelp
	}
	if len(words) != 2 {
		return usageError("config set takes a name and one value; put a value with spaces in quotes")
	}
	name, src := strings.ToUpper(words[0]), a.sources(nil)
	if !filepath.IsAbs(src.File()) {
		return config.Error("HOME is not set, so there is no settings file")
	}
	alone, value, err := config.Check(src, name, words[1])
	if err == nil && value != "" && (name == "MCP_SHELL" || name == "TERMINAL_CWD") {
		_, err = instance.New(alone, a.host, a.warn).CheckShell(a.spawner())
	}
	if err != nil {
		return err
	}
	daemons := state.Dir(config.OnlyStateDir(src).StateDir).Daemons()
	if name == "MCP_STATE_DIR" && len(daemons) > 0 {
		return errors.New("a running daemon could not be found in another state folder\nRun `termux-mcp stop` first")
	}
	if err := config.Set(src.File(), name, value); err != nil {
		return err
	}
	if value == "" {
		a.say("%s is unset in %s", name, a.path(src.File()))
	} else {
		a.say("%s is set in %s", name, a.path(src.File()))
	}
	cfg, err := config.Load(src)
	if err != nil {
		a.warn(fmt.Errorf("the daemon cannot start until this is mended too: %w", err))
		return nil
	}
	if cfg.Entry(name).Source == config.FromEnvironment {
		a.warn(fmt.Errorf("this shell's environment sets %s too, and wins for a daemon started here", name))
	}
	for _, daemon := range daemons {
		a.say("%s", quote.Terminal(effectOn(daemon, name)))
	}
	return nil
}

// effectOn says what a setting that has just been written means for a running daemon.
func effectOn(daemon state.Daemon, name string) string {
	launch, known := daemon.Launch()
	changed, err := launch.Settings.Changed()
	switch {
	case known && err != nil:
		return fmt.Sprintf("Process %d would not start again: %v", daemon.Pid, err)
	case launch.Settings.Sources.Flags[name] != "" || launch.Settings.Env[name] != "":
		return fmt.Sprintf("Process %d has %s from a flag or its environment, which wins, also after a restart.", daemon.Pid, name)
	case !known || len(changed) > 0:
		return "A restart is due: termux-mcp restart"
	}
	return "The daemon already runs with these settings."
}
