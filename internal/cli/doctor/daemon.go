package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
)

const restart = "termux-mcp restart"

// daemons checks each running daemon. It returns the Doctor with the last one's PATH, preload and tools in place of
// this shell's, since those are what a client gets.
func (d Doctor) daemons(ctx context.Context, token string) Doctor {
	daemons := state.Dir(d.Config.StateDir).Daemons()
	if len(daemons) == 0 {
		d.freePort()
		d.Report(Finding{Fail, "daemon", "not running", d.Service.StartCommand()})
	}
	asDaemon := d
	for _, daemon := range daemons {
		if daemon.Port == 0 {
			d.Report(Finding{Warn, "daemon", "it runs, but has not recorded its port; the disk may be full",
				"free some space, then restart it"})
			continue
		}
		d.daemonPort(daemon)
		if seen := d.daemon(ctx, daemon, token); seen.ran {
			asDaemon.Spawner.Env = proc.Setenv(asDaemon.Spawner.Env, "LD_PRELOAD="+seen.preload)
		}
		if launch, known := d.launch(daemon); known {
			asDaemon.Spawner.Env = proc.Setenv(asDaemon.Spawner.Env, "PATH="+launch.Path)
			asDaemon.adopt(launch.Settings)
		}
	}
	return asDaemon
}

// adopt takes the settings that later checks depend on from a running daemon.
func (d *Doctor) adopt(theirs config.Snapshot) {
	for _, entry := range theirs.Entries {
		switch value := []byte(entry.Value); entry.Name { // the daemon has checked the values
		case "MCP_TOOLSETS":
			_ = d.active.Toolsets.UnmarshalText(value)
		case "MCP_MAX_RUNNING":
			_ = d.active.MaxRunning.UnmarshalText(value)
		case "ANDROID_SERIAL":
			d.active.Serial = entry.Value
		}
	}
}

// howToStartAgain says how to start this very daemon from this shell. A restart would keep its own flags and environment.
func (d Doctor) howToStartAgain(daemon state.Daemon) string {
	if status, _ := d.Service.Status(); status.Pid == daemon.Pid {
		return "termux-mcp service install"
	}
	return "termux-mcp stop; termux-mcp serve"
}

func (d Doctor) freePort() {
	cfg := d.Config
	address := net.JoinHostPort(string(cfg.Host), strconv.Itoa(int(cfg.Port)))
	listener, err := d.Listen(string(cfg.Host), int(cfg.Port))
	other := "8089"
	if cfg.Port == 8089 {
		other = "8090"
	}
	switch {
	case err == nil:
		listener.Close()
		d.Report(Finding{OK, "port", address + " is free", ""})
	case errors.Is(err, syscall.EADDRINUSE):
		const holder = " is in use by another program, or by a daemon with another state folder"
		d.Report(Finding{Fail, "port", address + holder, d.howToSet("MCP_PORT", other)})
	case errors.Is(err, syscall.EACCES):
		d.fail("port", err, d.howToSet("MCP_PORT", other))
	default:
		d.fail("port", err, d.howToSet("MCP_HOST", "0.0.0.0"))
	}
}

func (d Doctor) daemonPort(daemon state.Daemon) {
	var hosts []string
	for _, address := range termux.Reachable(daemon.Host) {
		hosts = append(hosts, address.Host+" ("+address.Kind+")")
	}
	text := fmt.Sprintf("%d, on %s", daemon.Port, strings.Join(hosts, ", "))
	want := int(d.Config.Port)
	if want != 0 && want != daemon.Port && d.Config.Entry("MCP_PORT").Source == config.FromEnvironment {
		d.Report(Finding{Warn, "port", fmt.Sprintf("%s, but MCP_PORT is %d in this shell", text, want),
			d.howToSet("MCP_PORT", strconv.Itoa(want))})
	} else {
		d.Report(Finding{OK, "port", text, ""})
	}
}

func (d Doctor) daemon(ctx context.Context, daemon state.Daemon, token string) probeResult {
	who := fmt.Sprintf("process %d", daemon.Pid)
	if daemon.Version != d.Version {
		d.Report(Finding{Warn, "daemon", who + " is version " + daemon.Version + ", and this is " + d.Version, restart})
	}
	if daemon.NoAuth && !bool(d.Config.NoAuth) {
		d.Report(Finding{Warn, "daemon", who + " asks for no token, so anyone who reaches the port can run commands", d.howToStartAgain(daemon)})
	}
	here := termux.Reachable(daemon.Host)[0]
	if here.Kind != termux.Local {
		d.Report(Finding{Note, "daemon", who + " does not listen on loopback, so it was not called", "termux-mcp connect curl"})
		return probeResult{}
	}
	seen, err := call(ctx, here.URL("http", daemon.Port), token, !state.Dir(d.Config.StateDir).Locked())
	switch {
	case seen.ran:
		d.Report(Finding{OK, "daemon", strings.TrimSuffix(who+" ran a command through MCP, in "+seen.shell, ", in "), ""})
	case err == nil:
		d.Report(Finding{OK, "daemon", who + " listed its tools", ""})
	case errors.Is(err, errRefused) && d.Config.Entry(config.TokenVar).Source == config.FromEnvironment:
		d.Report(Finding{Fail, "daemon", who + ": " + err.Error(), d.howToUnset(config.TokenVar)})
	default:
		d.Report(Finding{Fail, "daemon", who + ": " + err.Error(), d.howToStartAgain(daemon)})
	}
	return seen
}

// launch compares how a daemon was started with the settings file as it is now, and with this shell's PATH.
func (d Doctor) launch(daemon state.Daemon) (launch state.Launch, known bool) {
	who := fmt.Sprintf("process %d", daemon.Pid)
	launch, known = daemon.Launch()
	if !known {
		d.Report(Finding{Warn, "settings", who + " has not recorded its settings, so a restart may be due", restart})
		return launch, false
	}
	switch changed, err := launch.Settings.Changed(); {
	case err != nil:
		d.Report(Finding{Warn, "settings", who + " would not start again: " + err.Error(), "correct " + launch.Settings.Sources.File()})
	case len(changed) > 0:
		d.Report(Finding{Warn, "settings", "a restart is due: " + who + " still has the old " + strings.Join(changed, ", "), restart})
	}
	var missing []string
	for _, dir := range filepath.SplitList(proc.Getenv(d.Spawner.Env, "PATH")) {
		if _, err := os.Stat(dir); err == nil && !slices.Contains(slices.Concat(filepath.SplitList(launch.Path), missing), dir) {
			missing = append(missing, dir)
		}
	}
	if len(missing) > 0 {
		d.Report(Finding{Warn, "PATH", "commands of " + who + " do not find the programs in " + strings.Join(missing, ", "),
			d.howToStartAgain(daemon)})
	}
	return launch, true
}
