//go:build unix

package cli

import (
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/policy/guard"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux/api"
)

const errNoHome = config.Error("HOME is not set, so there is no place for the token\nSet HOME or MCP_STATE_DIR.")

func (a *app) sources(flags map[string]string) config.Sources {
	cwd, err := os.Getwd()
	if err != nil {
		cwd = a.host.Home
	}
	return config.Sources{
		Flags: flags, Getenv: func(name string) string { return proc.Getenv(a.env, name) },
		Home: a.host.Home, Cwd: cwd, Shell: a.host.Shell(), Android: a.host.Android,
	}
}

// settings loads the settings. Each name in flags, such as "port", is taken from args
// and stands for its MCP_ variable.
func (a *app) settings(args []string, flags ...string) (*config.Config, error) {
	given := map[string]string{}
	_, err := parse(args, 0, func(set *flag.FlagSet) {
		for _, name := range flags {
			note := func(value string) error {
				given["MCP_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))] = value
				return nil
			}
			if name == "no-auth" {
				set.BoolFunc(name, "", note)
			} else {
				set.Func(name, "", note)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(a.sources(given))
	if err != nil {
		return nil, err
	}
	if dir := cfg.Entry("MCP_STATE_DIR"); dir.Source == config.FromDefault && !filepath.IsAbs(dir.Value) {
		return nil, errNoHome
	}
	for _, warning := range cfg.Warnings {
		a.warn(config.Error(warning))
	}
	return cfg, nil
}

// device is the settings and the opened state folder.
type device struct {
	*config.Config
	state          state.Dir
	token          func() (string, error)
	program        string   // the path of this program
	heldSessionDir *os.File // the lock that a daemon has kept across a restart, if any
}

// open loads the settings, and makes or checks the state folder.
func (a *app) open(args []string, flags ...string) (device, error) {
	cfg, err := a.settings(args, flags...)
	if err != nil {
		return device{}, err
	}
	return a.openDevice(cfg)
}

func (a *app) openDevice(cfg *config.Config) (device, error) {
	_, err := state.Open(cfg.StateDir)
	return a.newDevice(cfg), err
}

func (a *app) newDevice(cfg *config.Config) device {
	d := device{Config: cfg, state: state.Dir(cfg.StateDir), program: a.host.Self}
	d.token = d.state.Token
	if cfg.AuthToken != "" {
		d.token = func() (string, error) { return string(cfg.AuthToken), nil }
	}
	return d
}

// locate finds the state folder for the commands that watch or stop a daemon, which must work
// whatever is wrong with the settings. It makes nothing, and args must be empty.
func (a *app) locate(args []string) (device, error) {
	if _, err := parse(args, 0, nil); err != nil {
		return device{}, err
	}
	cfg, err := a.settings(nil)
	if errors.Is(err, errNoHome) {
		return device{}, err
	}
	if err != nil {
		a.warn(err)
		cfg = config.OnlyStateDir(a.sources(nil))
	}
	return a.newDevice(cfg), nil
}

// locateFor is locate for a command that takes one id beside its flags. Without the id, missing is the error.
func (a *app) locateFor(args []string, missing usageError, define func(*flag.FlagSet)) (d device, id string, err error) {
	ids, err := parse(args, 1, define)
	if err != nil {
		return d, "", err
	}
	if len(ids) == 0 || ids[0] == "" {
		return d, "", missing
	}
	d, err = a.locate(nil)
	return d, ids[0], err
}

// privatePaths are those that no token with folders may reach. The settings file is named
// beside its folder, since it may be a link into the owner's dotfiles. So is this program,
// since a client that replaced it would gain everything.
func (d device) privatePaths() []string {
	paths := []string{d.StateDir, filepath.Dir(d.File), d.File}
	if d.program != "" {
		paths = append(paths, d.program)
	}
	if d.TLSCert != "" {
		paths = append(paths, d.TLSCert, d.TLSKey)
	}
	return paths
}

// identify finds the client of a named token.
func (d device) identify(token string) (policy.Client, bool) {
	c, found := d.state.Identify(token)
	return policy.Client{Name: c.Name, Folders: c.Folders, ReadOnly: c.ReadOnly}, found
}

func (d device) certificate() (tls.Certificate, error) {
	if d.TLSCert == "" {
		return d.state.Certificate()
	}
	cert, err := tls.LoadX509KeyPair(d.TLSCert, d.TLSKey)
	if err != nil {
		err = d.Bad("MCP_TLS_CERT", fmt.Sprintf("cannot load it with MCP_TLS_KEY=%s: %v", d.TLSKey, err))
	}
	return cert, err
}

// spawner starts commands, which do not get the token.
func (a *app) spawner() proc.Spawner { return a.host.Spawner(config.TokenVar, handOverVar) }

func (a *app) newGuard(s proc.Spawner) *guard.Guard {
	return guard.New(guard.Options{Home: a.host.Home, Prefix: a.host.Prefix, Env: s.Env})
}

func (a *app) auditLog(d device) *audit.Log {
	return &audit.Log{Path: d.state.AuditLog(), Warn: a.warn, Secret: func() string {
		token, _ := d.token() // a token that cannot be read lets nobody in, so it needs no masking
		return token
	}}
}

func (a *app) newAPI(d device, s proc.Spawner) *api.Client {
	return api.New(api.Options{Spawner: s, Wait: time.Duration(d.Wait), Play: a.host.Play(), PhotoDir: d.state.Photos()})
}
