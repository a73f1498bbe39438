// Package doctor checks the set-up, and gives the fix for whatever is wrong. It repairs nothing.
package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/config"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/service"
	"termux-mcp/session"
)

// patience is the longest that one check waits for another program.
const patience = 8 * time.Second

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
	Host      termux.Host
	Spawner   proc.Spawner
	Service   service.Service
	Listen    func(host string, port int) (net.Listener, error) // as the daemon does
	Version   string
	Config    *config.Config // nil where a setting is bad
	ConfigErr error
	Report    func(Finding) // called as each check ends, since some take seconds
}

// Run makes every check that applies to this machine.
func (d Doctor) Run(ctx context.Context) {
	if d.Config == nil {
		d.Report(Finding{Fail, "settings", d.ConfigErr.Error(), "correct it; termux-mcp config then shows every setting"})
		d.shell(ctx, d.Host.Shell())
		d.Report(Finding{Note, "daemon", "the token, the port and the daemon are not checked while a setting is bad", ""})
	} else {
		d.settings()
		d.shell(ctx, d.Config.Shell)
		d.daemons(ctx, d.token())
	}
	if d.Host.Prefix == "" {
		d.Report(Finding{Note, "Termux", "this is not Termux, so the service, wake lock, storage, Termux:API and process limit are not checked", ""})
		return
	}
	d.phone(ctx)
}

// fail reports an error. Ours put a hint on a second line, which serves where there is no fix.
func (d Doctor) fail(topic string, err error, fix string) {
	text, hint, _ := strings.Cut(err.Error(), "\n")
	d.Report(Finding{Fail, topic, text, cmp.Or(fix, hint)})
}

// put is the command that gives a setting a value, where the present one can be overridden.
func (d Doctor) put(name, value string) string {
	file := quote.Shell(d.Config.File)
	command := fmt.Sprintf(`printf '\n%%s\n' %s >> %s`, quote.Shell(name+"="+value), file)
	if _, err := os.Stat(d.Config.File); err != nil {
		command = fmt.Sprintf("mkdir -p %s && echo %s >> %s", quote.Shell(filepath.Dir(d.Config.File)), quote.Shell(name+"="+value), file)
	}
	if d.Config.Entry(name).Source == "environment" {
		command = "unset " + name + "; " + command
	}
	return command
}

// drop says how to take a setting back to its default.
func (d Doctor) drop(name string) string {
	if source := d.Config.Entry(name).Source; source != "environment" {
		return "remove " + name + " from " + source
	}
	return "unset " + name
}

func (d Doctor) settings() {
	cfg := d.Config
	info, err := os.Stat(cfg.File)
	switch {
	case err != nil:
		d.Report(Finding{OK, "settings", "valid; there is no " + cfg.File, ""})
	case strings.HasPrefix(cfg.Entry(config.TokenVar).Source, cfg.File) && info.Mode().Perm()&0o044 != 0 && d.Host.Prefix == "":
		d.Report(Finding{Warn, "settings", cfg.File + " holds the token, and other users can read it", "chmod 600 " + quote.Shell(cfg.File)})
	default:
		d.Report(Finding{OK, "settings", "valid, with " + cfg.File, ""})
	}
	if err := session.CheckDir(cfg.Cwd); err != nil {
		d.fail("settings", cfg.Bad("TERMINAL_CWD", err.Error()), "mkdir -p "+quote.Shell(cfg.Cwd))
	}
	if cfg.TLSCert != "" {
		if _, err := tls.LoadX509KeyPair(cfg.TLSCert, cfg.TLSKey); err != nil {
			d.fail("settings", cfg.Bad("MCP_TLS_CERT", err.Error()), "name a PEM certificate and its key, or "+d.drop("MCP_TLS_CERT")+" and "+d.drop("MCP_TLS_KEY"))
		}
	}
}

func (d Doctor) shell(ctx context.Context, shell string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out, err := d.Spawner.Run(ctx, "", shell, "-c", "echo ok")
	if err == nil && !strings.Contains(string(out.Stdout), "ok") {
		err = fmt.Errorf("`echo ok` gave exit code %d and %.200q", out.Exit.Code, append(out.Stdout, out.Stderr...))
	}
	fix := "set MCP_SHELL to a working shell"
	switch {
	case err == nil:
		d.Report(Finding{OK, "shell", shell + " runs commands", ""})
		return
	case shell != d.Host.Shell():
		fix = d.drop("MCP_SHELL")
	case d.Host.Prefix != "":
		fix = "pkg reinstall dash"
	}
	d.fail("shell", fmt.Errorf("cannot run commands with %s: %w", shell, err), fix)
}

// token checks the state folder and the token, and returns the token if there is one.
func (d Doctor) token() string {
	cfg := d.Config
	token, source := string(cfg.AuthToken), "from "+cfg.Entry(config.TokenVar).Source
	if _, err := os.Stat(cfg.StateDir); errors.Is(err, fs.ErrNotExist) {
		if err := canMake(cfg.StateDir); err != nil {
			d.fail("state", err, d.put("MCP_STATE_DIR", "~/.termux-mcp"))
			return token
		}
		if token == "" {
			source = "will be generated on first use"
		}
	} else if dir, err := state.Open(cfg.StateDir); err != nil {
		d.fail("state", err, "")
		return token
	} else if token == "" && !cfg.NoAuth {
		source = "stored in " + cfg.StateDir
		if token, err = dir.Token(); err != nil {
			d.fail("token", err, "termux-mcp token rotate")
			return ""
		}
	}
	if cfg.NoAuth {
		d.Report(Finding{Warn, "token", "off, so anyone who reaches the port can run commands", d.drop("MCP_NO_AUTH")})
	} else {
		d.Report(Finding{OK, "token", source, ""})
	}
	return token
}

// canMake judges by the nearest folder that exists, so that nothing is made.
func canMake(path string) error {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		switch err := syscall.Access(dir, unix.W_OK); {
		case err == nil:
			return nil
		case !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir):
			return fmt.Errorf("the state folder %s cannot be made in %s: %w", path, dir, err)
		}
	}
}
