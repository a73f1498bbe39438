//go:build unix

package cli

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/termux/service"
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

// open loads the settings, and makes or checks the state folder.
func (a *app) open(args []string, flags ...string) (*owner.Owner, error) {
	cfg, err := a.settings(args, flags...)
	if err != nil {
		return nil, err
	}
	inst, err := instance.Open(cfg, a.host, a.warn)
	return a.ownerOf(inst), err
}

func (a *app) ownerOf(inst *instance.Instance) *owner.Owner {
	if a.remote != nil {
		return &owner.Owner{Instance: inst, Client: a.remote.Client, Peer: a.remote.Peer}
	}
	return &owner.Owner{Instance: inst, Peer: "phone"}
}

// locate finds the state folder for the commands that watch or stop a daemon, which must work
// whatever is wrong with the settings. It makes nothing, and args must be empty.
func (a *app) locate(args []string) (*owner.Owner, error) {
	if _, err := parse(args, 0, nil); err != nil {
		return nil, err
	}
	cfg, err := a.settings(nil)
	if errors.Is(err, errNoHome) {
		return nil, err
	}
	if err != nil {
		a.warn(err)
		cfg = config.OnlyStateDir(a.sources(nil))
	}
	return a.ownerOf(instance.New(cfg, a.host, a.warn)), nil
}

// locateFor is locate for a command that takes one id beside its flags. Without the id, missing is the error.
func (a *app) locateFor(args []string, missing usageError, define func(*flag.FlagSet)) (o *owner.Owner, id string, err error) {
	ids, err := parse(args, 1, define)
	if err != nil {
		return o, "", err
	}
	if len(ids) == 0 || ids[0] == "" {
		return o, "", missing
	}
	o, err = a.locate(nil)
	return o, ids[0], err
}

// openAsDaemon opens the state folder with the settings that the daemon has. If that is the service, it does not see
// a token or a certificate from our environment.
func (a *app) openAsDaemon() (*owner.Owner, error) {
	o, err := a.open(nil)
	if err != nil || len(service.FromEnvironment(o.Config)) == 0 {
		return o, err
	}
	daemon, _ := o.Daemon()
	if status, _ := a.newService().Status(); status.State != service.Running || status.Pid != daemon.Pid {
		return o, nil
	}
	asService := *a
	asService.env = proc.Setenv(a.env, service.FromEnvironment(o.Config)...)
	return asService.open(nil)
}

func (a *app) spawner() proc.Spawner { return instance.Spawner(a.host) }

func (a *app) zone() *time.Location { return a.host.Zone(a.spawner()) }
