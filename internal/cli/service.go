//go:build unix

package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/config"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux/service"
)

const (
	serviceStopped = "The service is stopped until `termux-mcp service start`."
	serviceRemoved = "The service and its boot script are removed. The token, the settings and the log stay.\n" +
		"All of Termux shares one wake lock; `termux-wake-unlock` releases it."
)

func serviceCommand() command {
	return command{
		name: "service", usage: "ACTION", summary: "keep the daemon running under termux-services",
		details: `  install  set it up, with a boot script, and start it
  remove   stop and delete it; the token stays
  start    start it, now and whenever Termux starts
  stop     stop it and its commands, until the next start
  restart  apply new settings or a new version; commands run on
  status   exit 0 if it is running

The service reads the settings file, not the environment.`,
		run: (*app).service,
	}
}

func (a *app) newService() service.Service {
	return service.Service{Layout: a.serviceLayout(), Spawner: a.spawner()}
}

func (a *app) serviceLayout() service.Layout {
	return service.Layout{Prefix: a.host.Prefix, Home: a.host.Home, Program: a.host.Self}
}

// serviceOn is the service, for which a daemon is ready once it is listed in dir.
func (a *app) serviceOn(dir state.Dir) service.Service {
	s := a.newService()
	s.Ready = func(pid int) bool {
		_, listed := daemonWithPid(dir.Daemons(), pid)
		return listed
	}
	return s
}

// serviceDaemons lists those that runit has started. Android kills the oldest processes first, so one may have outlived runit.
func serviceDaemons(dir state.Dir) []state.Daemon {
	return slices.DeleteFunc(dir.Daemons(), func(daemon state.Daemon) bool {
		launch, _ := daemon.Launch()
		return !launch.Service
	})
}

func (a *app) service(args []string) error {
	words, err := parse(args, 1, nil)
	if err != nil {
		return err
	}
	switch action := strings.Join(words, ""); action {
	case "install", "start", "restart":
		return a.startService(action)
	case "stop", "remove":
		return a.endService(action)
	case "status":
		return a.serviceStatus(a.newService())
	}
	return usageError("service takes one of install, remove, start, stop, restart and status")
}

// stopService has runit stop its daemon, and then ends any that runit no longer knows.
func (a *app) stopService(d device, stop func() error) error {
	err := stop()
	for _, orphan := range serviceDaemons(d.state) {
		err = errors.Join(err, a.owner(d).Terminate(orphan))
	}
	return err
}

func (a *app) endService(action string) error {
	d, err := a.locate(nil)
	if err != nil {
		return err
	}
	s, line := a.newService(), serviceStopped
	stop := s.Stop
	if action == "remove" {
		stop = func() error {
			found, err := s.Remove()
			if line = serviceRemoved; !found {
				line = "The service is not installed."
			}
			return err
		}
	}
	if err := a.stopService(d, stop); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, line)
	for _, daemon := range d.state.Daemons() {
		fmt.Fprintf(a.stdout, "Process %d still serves, outside the service. `termux-mcp stop` stops it.\n", daemon.Pid)
	}
	a.endLeftCommands(d)
	return nil
}

func (a *app) startService(action string) error {
	if err := a.newService().Available(); err != nil {
		return err
	}
	// A bad setting is better met here, before a working daemon is stopped.
	cfg, err := a.settings(nil)
	if err != nil {
		return err
	}
	announced := func(pid int) (state.Daemon, bool) { return daemonWithPid(state.Dir(cfg.StateDir).Daemons(), pid) }
	s := a.serviceOn(state.Dir(cfg.StateDir))
	if action == "install" {
		s.Env = a.serviceEnv(cfg)
		if err := s.Install(); err != nil {
			return err
		}
	}
	if names := service.Unseen(cfg); len(names) > 0 {
		a.warn(fmt.Errorf("the service does not see your environment, which sets %s\n"+
			"Put that in %s and run `termux-mcp service restart`", strings.Join(names, ", "), cfg.File))
	}
	status, _ := s.Settled()
	old, running := announced(status.Pid)
	launch, leavesCommands := old.Launch()
	if action != "start" && running && !leavesCommands {
		fmt.Fprintf(a.stdout, "Version %s ends its commands when it restarts. From this version on, they run on.\n", old.Version)
	}
	if action == "restart" && leavesCommands {
		if err := a.checkProgram(cfg.StateDir, launch); err != nil {
			return err
		}
	}
	switch {
	case action == "start":
		status, err = s.Start()
	case leavesCommands:
		status, err = s.Restart(service.Leave)
	default:
		status, err = s.Restart(service.Terminate)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "The service is running as process %d.\n", status.Pid)
	if daemon, ok := announced(status.Pid); ok {
		a.printAddresses(daemon)
	}
	if action == "install" {
		fmt.Fprintln(a.stdout, "Its commands get this shell's PATH. After changing that, install the service again.")
		if !a.host.Play() {
			fmt.Fprintln(a.stdout, "To start it at boot, install the Termux:Boot app and open it once.")
		}
		fmt.Fprintln(a.stdout, "`termux-mcp connect` sets up a client; `termux-mcp doctor` checks the phone.")
	}
	return nil
}

// serviceEnv is what the service needs to find the same programs, settings file and state folder as we do.
// Otherwise it would have the PATH of whichever shell started runit, from before that read its start-up files.
func (a *app) serviceEnv(cfg *config.Config) []string {
	path := filepath.SplitList(proc.Getenv(a.env, "PATH"))
	if bin := filepath.Join(a.host.Prefix, "bin"); !slices.Contains(path, bin) {
		path = append(path, bin) // the run script itself needs Termux's programs
	}
	env := []string{"PATH=" + strings.Join(path, ":")}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		if value := proc.Getenv(a.env, name); filepath.IsAbs(value) {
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

func (a *app) serviceStatus(s service.Service) error {
	status, err := s.Status()
	if err != nil {
		return err
	}
	log := quote.Terminal(s.Log())
	switch status.State {
	case service.Running:
		fmt.Fprintf(a.stdout, "The service is running as process %d.\nIts log is %s\n", status.Pid, log)
		return nil
	case service.Failing:
		return fmt.Errorf("the service is %s. Its log, %s, ends:\n%s", status.State, log, s.LastWords())
	case service.Starting:
		return errors.New("the service is about to start")
	}
	if d, err := a.quietly().locate(nil); err == nil {
		if orphans := serviceDaemons(d.state); len(orphans) > 0 {
			return fmt.Errorf("process %d serves, but termux-services was killed, so nothing would start it again\n"+
				"`termux-mcp service start` mends that, and its commands run on", orphans[0].Pid)
		}
	}
	return fmt.Errorf("the service is %s\nStart it with `termux-mcp service start`", status.State)
}
