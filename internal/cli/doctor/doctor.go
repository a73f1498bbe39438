// Package doctor checks the set-up, and gives the fix for whatever is wrong. It repairs nothing.
package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/config"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/service"
	"termux-mcp/session"
)

// checkTimeout is the longest that one check waits for another program.
const checkTimeout = 8 * time.Second

// Level is how much a finding matters.
type Level string

// The levels.
const (
	OK   Level = "ok"
	Note Level = "note" // something that an app cannot find out, or that was not checked
	Warn Level = "warn" // the daemon works, but a feature does not, or it may not last
	Fail Level = "FAIL" // clients cannot work
)

// Finding is the result of one check.
type Finding struct {
	Level            Level
	Topic, Text, Fix string
}

// Doctor is what the checks look at.
type Doctor struct {
	Host          termux.Host
	Spawner       proc.Spawner
	Service       service.Service
	Listen        func(host string, port int) (net.Listener, error) // as the daemon does
	Version       string
	Config        *config.Config // nil where a setting is bad
	ConfigErr     error
	TrashSize     func(context.Context) (int64, error)
	WhyUnrecorded func() error  // why a daemon that started here could not undo commands
	Report        func(Finding) // called as each check ends, since some take seconds

	active config.Settings // those of the running daemon, if there is one
}

// Run makes every check that applies to this machine.
func (d Doctor) Run(ctx context.Context) {
	if d.Config == nil {
		d.Report(Finding{Fail, "settings", d.ConfigErr.Error(), "correct it; termux-mcp config then shows every setting"})
		d.shell(ctx, d.Host.Shell(), false)
		d.Report(Finding{Note, "daemon", "the token, the port and the daemon are not checked while a setting is bad", ""})
	} else {
		d.active = d.Config.Settings
		d.settings()
		d.shell(ctx, d.Config.Shell, d.Config.Entry("MCP_SHELL").Source != config.FromDefault)
		token := d.token()
		d.stateFolder(ctx)
		d.undo()
		d = d.daemons(ctx, token)
	}
	if d.Host.Prefix == "" {
		d.Report(Finding{Note, "Termux", "this is not Termux, so the service, wake lock, storage and process limit are not checked", ""})
	} else {
		d.phone(ctx)
	}
	d.tools(ctx)
}

// fail reports an error. If fix is empty, the error's second line, which holds its hint, is shown as the fix.
func (d Doctor) fail(topic string, err error, fix string) {
	text, hint, _ := strings.Cut(err.Error(), "\n")
	d.Report(Finding{Fail, topic, text, cmp.Or(fix, hint)})
}

// howToSet is the command that gives a setting a value. It first unsets a variable that would override it.
func (d Doctor) howToSet(name, value string) string {
	command := "termux-mcp config set " + name + " " + quote.Shell(value)
	if d.Config.Entry(name).Source == config.FromEnvironment {
		command = "unset " + name + "; " + command
	}
	return command
}

// howToUnset says how to take a setting back to its default.
func (d Doctor) howToUnset(name string) string {
	if source := d.Config.Entry(name).Source; source != config.FromEnvironment {
		return "remove " + name + " from " + source
	}
	return "unset " + name
}

func (d Doctor) settings() {
	cfg := d.Config
	info, err := os.Stat(cfg.File)
	for _, warning := range cfg.Warnings {
		d.Report(Finding{Warn, "settings", warning, "correct or remove that line; termux-mcp config lists every setting"})
	}
	switch {
	case err != nil:
		d.Report(Finding{OK, "settings", "valid; there is no " + cfg.File, ""})
	case strings.HasPrefix(cfg.Entry(config.TokenVar).Source, cfg.File) && info.Mode().Perm()&0o044 != 0 && d.Host.Prefix == "":
		d.Report(Finding{Warn, "settings", cfg.File + " holds the token, and other users can read it",
			"chmod 600 " + quote.Shell(cfg.File)})
	case len(cfg.Warnings) == 0:
		d.Report(Finding{OK, "settings", "valid, with " + cfg.File, ""})
	}
	if err := session.CheckDir(cfg.Cwd); err != nil {
		d.fail("settings", cfg.Bad("TERMINAL_CWD", err.Error()), "mkdir -p "+quote.Shell(cfg.Cwd))
	}
	if cfg.TLSCert != "" {
		if _, err := tls.LoadX509KeyPair(cfg.TLSCert, cfg.TLSKey); err != nil {
			fix := "name a PEM certificate and its key, or " + d.howToUnset("MCP_TLS_CERT") + " and " + d.howToUnset("MCP_TLS_KEY")
			d.fail("settings", cfg.Bad("MCP_TLS_CERT", err.Error()), fix)
		}
	}
}

// shell tries the shell that a daemon started from here would use.
func (d Doctor) shell(ctx context.Context, name string, chosen bool) {
	shell, err := d.Spawner.FindShell(name, chosen)
	if err == nil {
		name, err = shell.Path, d.runProbe(ctx, shell)
	}
	fix := "set MCP_SHELL to a working shell"
	switch {
	case err == nil:
		d.Report(Finding{OK, "shell", name + " runs commands", ""})
		return
	case chosen:
		fix = d.howToUnset("MCP_SHELL")
	case d.Host.Prefix != "":
		fix = "pkg reinstall bash dash termux-exec"
	}
	d.fail("shell", fmt.Errorf("cannot run commands with %s: %w", name, err), fix)
}

func (d Doctor) runProbe(ctx context.Context, shell proc.Shell) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	out, err := d.Spawner.Run(ctx, "", shell.Args(probe)...)
	if err == nil && !readProbe(string(out.Stdout)).ran {
		return fmt.Errorf("starting sh from it gave exit code %d and %.200q", out.Exit.Code, append(out.Stdout, out.Stderr...))
	}
	return err
}
