//go:build unix

// Package instance is one termux-mcp on this device: its settings, its state folder, and the parts that are made from
// the two. The daemon and the owner's commands build them here, so that both see the same history, log and secrets.
package instance

import (
	"crypto/tls"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/policy/guard"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/api"
	"termux-mcp/session"
)

// HandOverVar carries a daemon's open files across its restart. Commands do not inherit it.
const HandOverVar = "TERMUX_MCP_HANDOVER"

// Instance is safe for concurrent use. Its functions make their part on the first call.
type Instance struct {
	*config.Config
	State   state.Dir
	Machine termux.Host
	Warn    func(error)
	Audit   *audit.Log
	Spawner func() proc.Spawner
	Files   func() *fileops.Engine

	gallery *api.Gallery // nil until Files is called
}

// New touches no file, so it also suits a state folder that does not exist.
func New(cfg *config.Config, machine termux.Host, warn func(error)) *Instance {
	i := &Instance{Config: cfg, State: state.Dir(cfg.StateDir), Machine: machine, Warn: warn}
	i.Spawner = sync.OnceValue(func() proc.Spawner { return Spawner(machine) })
	i.Files = sync.OnceValue(i.openFiles)
	i.Audit = &audit.Log{Path: i.State.AuditLog(), Warn: warn, Secret: func() string {
		token, _ := i.Token() // A token that cannot be read lets nobody in, so it needs no masking.
		return token
	}}
	return i
}

// Open is New, and makes or checks the state folder.
func Open(cfg *config.Config, machine termux.Host, warn func(error)) (*Instance, error) {
	_, err := state.Open(cfg.StateDir)
	return New(cfg, machine, warn), err
}

// Spawner starts programs, which do not get the token.
func Spawner(machine termux.Host) proc.Spawner { return machine.Spawner(config.TokenVar, HandOverVar) }

func (i *Instance) openFiles() *fileops.Engine {
	files := fileops.New(fileops.Options{
		UndoDir: i.State.Undo(), UndoBytes: int64(i.UndoBytes), TrashFor: i.TrashFor(), LegacyEncoding: string(i.LegacyEncoding),
	})
	files.OnWarning(i.Warn)
	i.gallery = &api.Gallery{Client: i.API(), Shared: i.Machine.SharedStorage()}
	files.History().OnChange(i.gallery.Changed)
	return files
}

// AwaitScans returns once Android's galleries have been told of the changes made through Files.
func (i *Instance) AwaitScans() {
	if i.gallery != nil {
		i.gallery.Wait()
	}
}

// TrashFor is how long deleted files are kept.
func (i *Instance) TrashFor() time.Duration { return time.Duration(i.TrashDays) * 24 * time.Hour }

// API makes a client of Termux:API.
func (i *Instance) API() *api.Client {
	return api.New(api.Options{Spawner: i.Spawner(), Wait: time.Duration(i.Wait), Play: i.Machine.Play(), PhotoDir: i.State.Photos()})
}

// Guard makes the guard, whether or not ALLOW_DANGEROUS is on.
func (i *Instance) Guard() *guard.Guard {
	return guard.New(guard.Options{Home: i.Machine.Home, Prefix: i.Machine.Prefix, Env: i.Spawner().Env})
}

// Token is the owner's own: the one in the settings, or else the stored one.
func (i *Instance) Token() (string, error) {
	if i.AuthToken != "" {
		return string(i.AuthToken), nil
	}
	return i.State.Token()
}

// Certificate is the one in the settings, or else the self-signed one.
func (i *Instance) Certificate() (tls.Certificate, error) {
	if i.TLSCert == "" {
		return i.State.Certificate()
	}
	cert, err := tls.LoadX509KeyPair(i.TLSCert, i.TLSKey)
	if err != nil {
		err = i.Bad("MCP_TLS_CERT", fmt.Sprintf("cannot load it with MCP_TLS_KEY=%s: %v", i.TLSKey, err))
	}
	return cert, err
}

// PrivatePaths are those that no token with folders may reach. The settings file is named beside its folder, since it
// may be a link into the owner's dotfiles. This program is named since a client that replaced it would gain everything.
func (i *Instance) PrivatePaths() []string {
	paths := []string{i.StateDir, filepath.Dir(i.File), i.File, i.Machine.Self, i.TLSCert, i.TLSKey}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// CheckShell finds the shell, and checks the folder that commands start in.
func (i *Instance) CheckShell(spawner proc.Spawner) (proc.Shell, error) {
	if err := session.CheckDir(i.Cwd); err != nil {
		return proc.Shell{}, i.Bad("TERMINAL_CWD", err.Error())
	}
	shell, err := spawner.FindShell(i.Shell, i.Entry("MCP_SHELL").Source != config.FromDefault)
	if err != nil {
		return shell, i.Bad("MCP_SHELL", err.Error())
	}
	return shell, nil
}

// Daemon is the running daemon, or else the one that the settings would start.
func (i *Instance) Daemon() (daemon state.Daemon, running bool) {
	daemons := slices.DeleteFunc(i.State.Daemons(), func(one state.Daemon) bool { return one.Port == 0 })
	if len(daemons) == 0 {
		return state.Daemon{Host: string(i.Host), Port: int(i.Port), TLSOnly: bool(i.TLSOnly), NoAuth: bool(i.NoAuth)}, false
	}
	configured := slices.IndexFunc(daemons, func(one state.Daemon) bool { return one.Port == int(i.Port) })
	return daemons[max(configured, 0)], true
}
